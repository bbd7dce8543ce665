package gang

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"

	scheduling "coppice.dev/coppice/pkg/apis/scheduler/v1alpha1"
	schedulingac "coppice.dev/coppice/pkg/client/applyconfiguration/scheduler/v1alpha1"
	"coppice.dev/coppice/pkg/podgang"
)

const (
	fieldManager = "coppice-scheduler"
	// maxMessage is the most that an event can hold.
	maxMessage = 1000
)

// write is a change to an object's status.
type write struct {
	rewording bool // only the message changes
	do        func(context.Context) error
}

// gangWrite returns the change that a PodGang's Scheduled condition needs, or nil.
func (r *reporter) gangWrite(key podgang.Key, want report) *write {
	pg := r.dir.podGang(key)
	if pg == nil || !want.whole && want.reason == "" {
		return nil
	}
	condition := metav1.Condition{
		Type: scheduling.ConditionScheduled, ObservedGeneration: pg.Generation,
		Status: metav1.ConditionFalse, Reason: want.reason, Message: clip(want.message),
	}
	score := pg.Status.PlacementScore
	if want.whole {
		condition.Status, condition.Reason, condition.Message = metav1.ConditionTrue, reasonScheduled, "every role has its minimum of pods on nodes"
		if want.score != nil {
			score = want.score
		}
	}
	old := meta.FindStatusCondition(pg.Status.Conditions, condition.Type)
	conditions := slices.Clone(pg.Status.Conditions)
	if !meta.SetStatusCondition(&conditions, condition) && ptr.Equal(score, pg.Status.PlacementScore) {
		return nil
	}

	status := schedulingac.PodGangStatus().WithConditions(metav1ac.Condition().
		WithType(condition.Type).WithStatus(condition.Status).WithReason(condition.Reason).WithMessage(condition.Message).
		WithObservedGeneration(pg.Generation).WithLastTransitionTime(meta.FindStatusCondition(conditions, condition.Type).LastTransitionTime))
	status.PlacementScore = score
	newReason := old == nil || old.Reason != condition.Reason
	return &write{
		rewording: !newReason && !want.whole && old.ObservedGeneration == pg.Generation,
		do: func(ctx context.Context) error {
			_, err := r.client.SchedulerV1alpha1().PodGangs(pg.Namespace).ApplyStatus(ctx,
				schedulingac.PodGang(pg.Name, pg.Namespace).WithUID(pg.UID).WithStatus(status), metav1.ApplyOptions{FieldManager: fieldManager, Force: true})
			if err == nil && newReason && !want.whole {
				r.handle.EventRecorder().Eventf(&corev1.ObjectReference{
					APIVersion: scheduling.SchemeGroupVersion.String(), Kind: "PodGang", Namespace: pg.Namespace, Name: pg.Name, UID: pg.UID,
				}, nil, corev1.EventTypeWarning, condition.Reason, "Scheduling", "%s", condition.Message)
			}
			return err
		},
	}
}

// podWrite returns the change that a waiting member's PodScheduled condition
// needs, or nil. Its reason is always Unschedulable, which autoscalers look
// for, so ours goes at the front of the message.
func (r *reporter) podWrite(s subject, want report) *write {
	pod := r.dir.pod(s.gang.Namespace, s.pod)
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
	if old == nil {
		condition.WithLastTransitionTime(metav1.Now())
	} else if old.Message == message {
		return nil
	}
	newReason := old == nil || !strings.HasPrefix(old.Message, reason+":")
	return &write{
		rewording: !newReason,
		do: func(ctx context.Context) error {
			// The version keeps a late write from landing on a pod that has been bound.
			patch, err := json.Marshal(corev1ac.Pod(pod.Name, pod.Namespace).WithResourceVersion(pod.ResourceVersion).
				WithStatus(corev1ac.PodStatus().WithConditions(condition)))
			if err != nil {
				return fmt.Errorf("encoding a condition: %w", err)
			}
			_, err = r.handle.ClientSet().CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status")
			if err == nil && newReason {
				r.handle.EventRecorder().Eventf(pod, nil, corev1.EventTypeWarning, "FailedScheduling", "Scheduling", "%s", message)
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
