package observer

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// member is a pod as last seen, with its past.
type member struct {
	*corev1.Pod
	seat    seat // zero for a pod in no gang
	created time.Time
	// createdIn and boundIn are positions in the history.
	createdIn, boundIn int
}

func ours(pod *corev1.Pod) bool { return pod.Spec.SchedulerName == "coppice" }

func ended(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded
}

func live(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil && !ended(pod) }

func placed(pod *corev1.Pod) bool { return live(pod) && pod.Spec.NodeName != "" }

func running(pod *corev1.Pod) bool { return placed(pod) && pod.Status.Phase == corev1.PodRunning }

func healthy(pod *corev1.Pod) bool { return placed(pod) && condition(pod, corev1.PodReady) != nil }

// condition returns a pod's condition if it is true.
func condition(pod *corev1.Pod, kind corev1.PodConditionType) *corev1.PodCondition {
	for _, c := range pod.Status.Conditions {
		if c.Type == kind && c.Status == corev1.ConditionTrue {
			return &c
		}
	}
	return nil
}

func gpusOf(pod *corev1.Pod) (n int64) {
	for _, container := range pod.Spec.Containers {
		n += container.Resources.Limits.Name(gpu, "").Value()
	}
	return n
}
