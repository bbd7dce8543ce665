package roster

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Patience is how long a pod may lack a node, or run without being Ready, before
// that is worth a word. A slow start is declared with a startup probe, and is none.
const Patience = 10 * time.Second

// ordinaryWaits are the reasons for which a healthy container is not running yet.
var ordinaryWaits = []string{"", "ContainerCreating", "PodInitializing"}

// Trouble is something that keeps a pod from becoming Ready.
type Trouble struct {
	// What completes a sentence that begins with the pod. It quotes no message,
	// because a container's own words can hold secrets.
	What string
	// From is when it stops being normal. It is zero if it never was.
	From time.Time
}

func troubleOf(pod *corev1.Pod, state State) *Trouble {
	switch {
	case state == Ready || state == Succeeded:
		return nil
	case state == Failed || state == Lost:
		return &Trouble{What: "has failed"}
	case pod.Spec.NodeName == "":
		return &Trouble{"has no node", pod.CreationTimestamp.Add(Patience)}
	}
	since := pod.CreationTimestamp.Time
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if waiting := container.State.Waiting; waiting != nil && !slices.Contains(ordinaryWaits, waiting.Reason) {
			return &Trouble{What: "cannot run container " + container.Name + ": " + waiting.Reason}
		}
		if running := container.State.Running; running != nil && running.StartedAt.After(since) {
			since = running.StartedAt.Time
		}
	}
	if state == Unhealthy {
		return &Trouble{"has started but is not Ready", since.Add(Patience)}
	}
	return nil
}

// Troubled reports whether a live pod's trouble has lasted beyond what is normal.
func (p *Pod) Troubled(now time.Time) bool {
	return p.DeletionTimestamp == nil && p.Trouble != nil && !now.Before(p.Trouble.From)
}

// Stranded reports whether that trouble is the lack of a node.
func (p *Pod) Stranded(now time.Time) bool { return !p.Bound && p.Troubled(now) }
