package podgang

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Finished reports whether a pod has done work that was meant to end. A server
// can exit 0 too, as when its node shuts down, but it is then lost like any other.
func Finished(pod *corev1.Pod) bool {
	return hasSucceeded(pod) && pod.Spec.RestartPolicy != corev1.RestartPolicyAlways
}

func hasSucceeded(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodSucceeded }

// finishedInThisRun tells which of a gang's succeeded pods count toward its
// minimum. A PodGroup or a label outlives the work that uses it, so each run must
// reach the minimum without the pods of the last.
//
// The present run is that of the owners that still have a pod to run. Another
// owner's pods are part of it if they were placed after it was submitted, or
// ended after it was placed.
func finishedInThisRun(members []*corev1.Pod) func(*corev1.Pod) bool {
	if !slices.ContainsFunc(members, Finished) {
		return Finished
	}
	owners := map[string]run{}
	for _, pod := range members {
		_, owner := ownerOf(pod)
		owners[owner] = owners[owner].join(runOf(pod))
	}
	var present run
	for _, r := range owners {
		if r.live {
			present = present.join(r)
		}
	}
	return func(pod *corev1.Pod) bool {
		_, owner := ownerOf(pod)
		r := owners[owner]
		// Times are in seconds. A run that has not started gets no benefit of the doubt.
		return Finished(pod) && (r.live || r.placed.After(present.submitted) || present.started && !r.ended.Before(present.placed))
	}
}

// run is when some pods were first created and bound, and last heard of.
type run struct {
	submitted, placed, ended time.Time
	started, live            bool
}

func runOf(pod *corev1.Pod) run {
	r := run{submitted: pod.CreationTimestamp.Time, started: pod.Spec.NodeName != "", live: !hasSucceeded(pod)}
	if r.started {
		r.placed = r.submitted
	}
	for _, c := range pod.Status.Conditions {
		if r.ended = later(r.ended, c.LastTransitionTime.Time); r.started && c.Type == corev1.PodScheduled {
			r.placed = c.LastTransitionTime.Time
		}
	}
	return r
}

func (r run) join(other run) run {
	return run{
		submitted: earlier(r.submitted, other.submitted), placed: earlier(r.placed, other.placed), ended: later(r.ended, other.ended),
		started: r.started || other.started, live: r.live || other.live,
	}
}

// earlier takes the zero time for none.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
