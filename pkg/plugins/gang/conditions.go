package gang

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	schedulingv1beta1 "k8s.io/api/scheduling/v1beta1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"
	nativeac "k8s.io/client-go/applyconfigurations/scheduling/v1beta1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"

	scheduling "coppice.dev/coppice/pkg/apis/scheduler/v1alpha1"
	schedulingac "coppice.dev/coppice/pkg/client/applyconfiguration/scheduler/v1alpha1"
	"coppice.dev/coppice/pkg/podgang"
)

// maxMessage is the most that an event can hold.
const maxMessage = 1000

var applyOptions = metav1.ApplyOptions{FieldManager: "coppice-scheduler", Force: true}

// write is a change to an object's status.
type write struct {
	rewording  bool // only the message changes
	confirming bool // it says that a gang is placed, and nothing says otherwise
	do         func(context.Context) error
}

// gangWrite returns the change that a gang's own object needs, or nil.
func (r *reporter) gangWrite(key podgang.Key, want report) *write {
	if !want.whole && want.reason == "" {
		return nil
	}
	switch key.Source {
	case podgang.SourcePodGang:
		return r.podGangWrite(r.dir.podGang(key), want)
	case podgang.SourceNativePodGroup:
		return r.nativeWrite(r.dir.nativePodGroups.get(key.Namespace, key.Name), want)
	default:
		return r.eventWrite(key, want)
	}
}

// conditionFor returns the condition to apply over the present ones, and
// whether that changes anything.
func conditionFor(kind string, obj metav1.Object, present []metav1.Condition, want report) (_ *metav1ac.ConditionApplyConfiguration, changed bool) {
	c := metav1.Condition{Type: kind, ObservedGeneration: obj.GetGeneration(), Status: metav1.ConditionFalse, Reason: want.reason, Message: clip(want.message)}
	if want.whole {
		c.Status, c.Reason, c.Message = metav1.ConditionTrue, reasonScheduled, "every role has its minimum of pods on nodes"
	}
	if want.remark != "" {
		c.Message = clip(c.Message + "; " + want.remark)
	}
	next := slices.Clone(present)
	changed = meta.SetStatusCondition(&next, c)
	return metav1ac.Condition().WithType(c.Type).WithStatus(c.Status).WithReason(c.Reason).WithMessage(c.Message).
		WithObservedGeneration(c.ObservedGeneration).WithLastTransitionTime(meta.FindStatusCondition(next, kind).LastTransitionTime), changed
}

// conditionWrite applies a condition in place of old, with an event if it brings a new reason to wait.
func (r *reporter) conditionWrite(subject *corev1.ObjectReference, old *metav1.Condition, c *metav1ac.ConditionApplyConfiguration, apply func(context.Context) error) *write {
	waiting, newReason := *c.Status == metav1.ConditionFalse, old == nil || old.Reason != *c.Reason
	return &write{
		rewording:  waiting && !newReason && old.ObservedGeneration == *c.ObservedGeneration,
		confirming: !waiting && old == nil,
		do: func(ctx context.Context) error {
			err := apply(ctx)
			if err == nil && waiting && newReason {
				r.warn(subject, *c.Reason, *c.Message)
			}
			return err
		},
	}
}

func (r *reporter) warn(subject runtime.Object, reason, message string) {
	r.handle.EventRecorder().Eventf(subject, nil, corev1.EventTypeWarning, reason, "Scheduling", "%s", message)
}

func (r *reporter) podGangWrite(pg *scheduling.PodGang, want report) *write {
	if pg == nil {
		return nil
	}
	c, changed := conditionFor(scheduling.ConditionScheduled, pg, pg.Status.Conditions, want)
	status := schedulingac.PodGangStatus().WithConditions(c)
	if status.PlacementScore = pg.Status.PlacementScore; want.whole && want.score != nil {
		status.PlacementScore = want.score
	}
	if !changed && ptr.Equal(status.PlacementScore, pg.Status.PlacementScore) {
		return nil
	}
	subject, old := reference(scheduling.SchemeGroupVersion.WithKind("PodGang"), pg), meta.FindStatusCondition(pg.Status.Conditions, *c.Type)
	return r.conditionWrite(subject, old, c, func(ctx context.Context) error {
		_, err := r.client.SchedulerV1alpha1().PodGangs(pg.Namespace).ApplyStatus(ctx, schedulingac.PodGang(pg.Name, pg.Namespace).WithUID(pg.UID).WithStatus(status), applyOptions)
		return err
	})
}

// nativeWrite sets the one condition of Kubernetes' own PodGroup, which stays True once it has been.
func (r *reporter) nativeWrite(pg *schedulingv1beta1.PodGroup, want report) *write {
	if pg == nil || meta.IsStatusConditionTrue(pg.Status.Conditions, schedulingv1beta1.PodGroupInitiallyScheduled) {
		return nil
	}
	c, changed := conditionFor(schedulingv1beta1.PodGroupInitiallyScheduled, pg, pg.Status.Conditions, want)
	if !changed {
		return nil
	}
	subject, old := reference(schedulingv1beta1.SchemeGroupVersion.WithKind("PodGroup"), pg), meta.FindStatusCondition(pg.Status.Conditions, *c.Type)
	return r.conditionWrite(subject, old, c, func(ctx context.Context) error {
		_, err := r.handle.ClientSet().SchedulingV1beta1().PodGroups(pg.Namespace).ApplyStatus(ctx,
			nativeac.PodGroup(pg.Name, pg.Namespace).WithUID(pg.UID).WithStatus(nativeac.PodGroupStatus().WithConditions(c)), applyOptions)
		return err
	})
}

// eventWrite tells each new reason to whatever stands for a gang that has no conditions.
func (r *reporter) eventWrite(key podgang.Key, want report) *write {
	if want.whole || len(want.pods) == 0 {
		return nil
	}
	subject := r.dir.standIn(key, want.pods[0])
	if subject == nil || want.told == (told{subject.UID, want.reason}) {
		return nil
	}
	return &write{do: func(context.Context) error {
		r.warn(subject, want.reason, clip(want.message))
		r.mu.Lock()
		defer r.mu.Unlock()
		if latest, ok := r.reports[key]; ok {
			latest.told = told{subject.UID, want.reason}
			r.reports[key] = latest
		}
		return nil
	}}
}

// podWrite returns the change that a waiting member's PodScheduled condition
// needs, or nil. Its reason is always Unschedulable, which autoscalers look
// for, so ours goes at the front of the message.
func (r *reporter) podWrite(s subject, want report) *write {
	pod := r.dir.pods.get(s.gang.Namespace, s.pod)
	if pod == nil || pod.Spec.NodeName != "" || len(pod.Spec.SchedulingGates) > 0 {
		return nil
	}
	same := func(other *corev1.Pod) bool { return other.UID == pod.UID }
	reason, message := want.reason, want.message
	switch {
	case slices.ContainsFunc(want.strays, same):
		reason, message = reasonInvalidGang, fmt.Sprintf("%s %s has no role for this pod; set its label grove.io/podclique to the name of a podgroup", s.gang.Source, s.gang.Name)
	case reason == "" || !slices.ContainsFunc(want.pods, same):
		return nil
	case want.whole:
		message = "the gang has its minimum, and this pod is beyond it; " + message
	}
	message = clip(reason + ": " + message)

	condition := corev1ac.PodCondition().WithType(corev1.PodScheduled).WithStatus(corev1.ConditionFalse).
		WithReason(corev1.PodReasonUnschedulable).WithMessage(message).WithObservedGeneration(pod.Generation)
	_, old := podutil.GetPodCondition(&pod.Status, corev1.PodScheduled)
	status, nominated := corev1ac.PodStatus(), want.nominations[pod.Name]
	if nominated != pod.Status.NominatedNodeName {
		status.WithNominatedNodeName(nominated)
	}
	if old == nil {
		condition.WithLastTransitionTime(metav1.Now())
	} else if old.Message == message && status.NominatedNodeName == nil {
		return nil
	}
	newReason := old == nil || !strings.HasPrefix(old.Message, reason+":")
	return &write{
		rewording: !newReason && status.NominatedNodeName == nil,
		do: func(ctx context.Context) error {
			// The version keeps a late write from landing on a pod that has been bound.
			patch, err := json.Marshal(corev1ac.Pod(pod.Name, pod.Namespace).WithResourceVersion(pod.ResourceVersion).
				WithStatus(status.WithConditions(condition)))
			if err != nil {
				return fmt.Errorf("encoding a condition: %w", err)
			}
			_, err = r.handle.ClientSet().CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status")
			if err == nil && newReason {
				r.warn(pod, "FailedScheduling", message)
			}
			return err
		},
	}
}

func clip(message string) string {
	if len(message) <= maxMessage {
		return message
	}
	return strings.ToValidUTF8(message[:maxMessage], "") + "…"
}
