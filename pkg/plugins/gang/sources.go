package gang

import (
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	coscheduling "sigs.k8s.io/scheduler-plugins/apis/scheduling/v1alpha1"

	grove "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
	scheduling "coppice.dev/coppice/pkg/apis/scheduler/v1alpha1"
	"coppice.dev/coppice/pkg/podgang"
)

var leaderWorkerSets = schema.GroupVersion{Group: "leaderworkerset.x-k8s.io", Version: "v1"}

// leaderWorkerSet is the little of a LeaderWorkerSet that its pods do not show.
type leaderWorkerSet struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		StartupPolicy string `json:"startupPolicy"`
	} `json:"spec"`
}

// errAbsent means that pods name a gang whose object does not exist, or that
// nothing is left of a gang.
var errAbsent = errors.New("does not exist")

func isAbsent(err error) bool { return errors.Is(err, errAbsent) }

// specOf reads a gang from whatever describes it. Only a PodGang is of interest
// without pods: nothing else says which scheduler it is meant for.
func (d *directory) specOf(key podgang.Key, pods []*corev1.Pod) (*podgang.Gang, error) {
	switch {
	case key.Source == podgang.SourcePodGang:
		if pg := d.podGang(key); pg != nil {
			return podgang.FromPodGang(pg, pods)
		}
	case !anyLive(pods):
	case key.Source == podgang.SourcePodGroup:
		if pg := d.podGroups.get(key.Namespace, key.Name); pg != nil {
			return podgang.FromPodGroup(pg, pods, d.levels)
		}
	case key.Source == podgang.SourceNativePodGroup:
		if pg := d.nativePodGroups.get(key.Namespace, key.Name); pg != nil {
			return podgang.FromNativePodGroup(pg, pods, d.levels)
		}
	case key.Source == podgang.SourceLeaderWorkerSet:
		set := d.leaderWorkerSets.get(key.Namespace, podgang.LeaderWorkerSetOf(pods[0]))
		return podgang.FromLeaderWorkerSet(key, pods, set != nil && set.Spec.StartupPolicy == "LeaderReady", d.levels)
	default:
		return podgang.FromAnnotations(key, pods, d.levels)
	}
	return nil, fmt.Errorf("%s %s %w", key.Source, key.Name, errAbsent)
}

func anyLive(pods []*corev1.Pod) bool {
	for _, pod := range pods {
		if pod.Status.Phase != corev1.PodSucceeded {
			return true
		}
	}
	return false
}

func (d *directory) podGang(key podgang.Key) *scheduling.PodGang {
	if key.Source != podgang.SourcePodGang {
		return nil
	}
	return d.podGangs.get(key.Namespace, key.Name)
}

// schedulerNamedBy returns the scheduler that a gang says it is meant for, or "".
func (d *directory) schedulerNamedBy(key podgang.Key) string {
	if pg := d.podGang(key); pg != nil {
		return pg.Labels[grove.LabelSchedulerName]
	}
	return ""
}

// managed reports whether a controller stands behind a gang, to make its pods again if all are lost.
func (d *directory) managed(key podgang.Key) bool {
	pg := d.podGang(key)
	return pg != nil && pg.DeletionTimestamp == nil && metav1.GetControllerOfNoCopy(pg) != nil
}

// standIn returns the object on which people would look for news of a gang that
// has no conditions to carry it, or nil. pod is one of its members.
func (d *directory) standIn(key podgang.Key, pod *corev1.Pod) *corev1.ObjectReference {
	if key.Source == podgang.SourcePodGroup {
		if pg := d.podGroups.get(key.Namespace, key.Name); pg != nil {
			return reference(coscheduling.SchemeGroupVersion.WithKind("PodGroup"), pg)
		}
	}
	if set := d.leaderWorkerSets.get(key.Namespace, podgang.LeaderWorkerSetOf(pod)); set != nil {
		return reference(leaderWorkerSets.WithKind("LeaderWorkerSet"), set)
	}
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return nil
	}
	if rs := d.replicaSets.get(key.Namespace, owner.Name); rs != nil && rs.UID == owner.UID && metav1.GetControllerOfNoCopy(rs) != nil {
		owner = metav1.GetControllerOfNoCopy(rs)
	}
	return &corev1.ObjectReference{APIVersion: owner.APIVersion, Kind: owner.Kind, Namespace: key.Namespace, Name: owner.Name, UID: owner.UID}
}

func reference(kind schema.GroupVersionKind, obj metav1.Object) *corev1.ObjectReference {
	return &corev1.ObjectReference{APIVersion: kind.GroupVersion().String(), Kind: kind.Kind, Namespace: obj.GetNamespace(), Name: obj.GetName(), UID: obj.GetUID()}
}

// remains reduces a succeeded pod to what says which gang and which run it was in.
func remains(pod *corev1.Pod) *corev1.Pod {
	kept := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, ResourceVersion: pod.ResourceVersion,
			CreationTimestamp: pod.CreationTimestamp, DeletionTimestamp: pod.DeletionTimestamp, OwnerReferences: pod.OwnerReferences,
		},
		Spec:   corev1.PodSpec{NodeName: pod.Spec.NodeName, SchedulerName: pod.Spec.SchedulerName, RestartPolicy: pod.Spec.RestartPolicy},
		Status: corev1.PodStatus{Phase: corev1.PodSucceeded, Conditions: pod.Status.Conditions},
	}
	if _, named := podgang.NamedBy(pod); named {
		kept.Labels, kept.Annotations, kept.Spec.SchedulingGroup = pod.Labels, pod.Annotations, pod.Spec.SchedulingGroup
	}
	return kept
}
