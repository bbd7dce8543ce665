package view

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	grove "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
	scheduling "coppice.dev/coppice/pkg/apis/scheduler/v1alpha1"
	"coppice.dev/coppice/pkg/podgang"
)

var noon = time.Date(2026, time.January, 1, 12, 0, 0, 0, time.UTC)

func gpus(n int64) corev1.ResourceList {
	return corev1.ResourceList{"nvidia.com/gpu": *resource.NewQuantity(n, resource.DecimalSI)}
}

// node is ready and has 8 GPUs. Labels are KEY=VALUE.
func node(name string, labels ...string) *corev1.Node {
	n := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{}}}
	n.Status.Allocatable = gpus(8)
	n.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	for _, label := range labels {
		key, value, _ := strings.Cut(label, "=")
		n.Labels[key] = value
	}
	return n
}

type podWrapper struct{ *corev1.Pod }

func pod(name string) podWrapper {
	return podWrapper{&corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Namespace: "ns", Name: name, UID: types.UID(name), CreationTimestamp: metav1.NewTime(noon),
		Labels: map[string]string{}, Annotations: map[string]string{},
	}}}
}

func (p podWrapper) with(edit func(*corev1.Pod)) podWrapper {
	edit(p.Pod)
	return p
}

func (p podWrapper) label(key, value string) podWrapper {
	return p.with(func(p *corev1.Pod) { p.Labels[key] = value })
}

func (p podWrapper) annotate(key, value string) podWrapper {
	return p.with(func(p *corev1.Pod) { p.Annotations[key] = value })
}

func (p podWrapper) in(podGang string) podWrapper { return p.label(grove.LabelPodGang, podGang) }

func (p podWrapper) of(kind, owner, size string) podWrapper {
	p.OwnerReferences = []metav1.OwnerReference{{Kind: kind, Name: owner, UID: "uid", Controller: new(true)}}
	return p.annotate(podgang.AnnotationSize, size)
}

func (p podWrapper) gpus(n int64) podWrapper {
	p.Spec.Containers = []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: gpus(n)}}}
	return p
}

func (p podWrapper) on(host string) podWrapper {
	return p.with(func(p *corev1.Pod) { p.Spec.NodeName = host })
}

func (p podWrapper) readyOn(host string) podWrapper {
	p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	return p.on(host)
}

func (p podWrapper) told(message string) podWrapper {
	p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: message}}
	return p
}

func (p podWrapper) recorded(record podgang.Record) podWrapper {
	p = p.told("for people")
	p.Status.Conditions = append(p.Status.Conditions, record.Condition())
	return p
}

func (p podWrapper) lacks(reason podgang.Reason, sentence string) podWrapper {
	return p.recorded(podgang.Record{Reason: reason, Sentence: sentence})
}

func summaries(pods ...podWrapper) (all []Pod) {
	for _, p := range pods {
		all = append(all, SummarizePod(p.Pod))
	}
	return all
}

// podGang has one role, of two pods.
func podGang(name string, edits ...func(*scheduling.PodGang)) PodGang {
	pg := &scheduling.PodGang{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name, CreationTimestamp: metav1.NewTime(noon)}}
	pg.Spec.PodGroups = []scheduling.PodGroup{{Name: "worker", MinReplicas: 2}}
	for _, edit := range edits {
		edit(pg)
	}
	return SummarizePodGang(pg)
}

func scheduled(status metav1.ConditionStatus, reason, message string) func(*scheduling.PodGang) {
	return func(pg *scheduling.PodGang) {
		pg.Status.Conditions = []metav1.Condition{{Type: scheduling.ConditionScheduled, Status: status, Reason: reason, Message: message}}
	}
}
