package gang

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"coppice.dev/coppice/internal/scheduler/placement"
	"coppice.dev/coppice/internal/scheduler/planner"
)

// purpose is why room is held.
type purpose string

const (
	forRepair     purpose = "to replace a lost pod"
	forPreemption purpose = "after preempting"
	forClaim      purpose = "after a long wait"
)

// hold keeps room for a gang that has no plan yet from gangs and pods of no
// higher priority. A gang has at most one, and it always has an end.
type hold struct {
	purpose  purpose
	priority int32
	rooms    []planner.Room
	until    time.Time
	// blockers are the pods that must leave before the room is free.
	blockers []*corev1.Pod
	vacated  time.Time // when those of a repair were seen to have
	// nominations has the node meant for each pod, by name.
	nominations map[string]string
}

func (q *queue) setHold(ctx context.Context, g *gang, h *hold) {
	q.dropHold(ctx, g)
	g.hold = h
	q.holders.Insert(g)
	q.remind(g, h.until)
	klog.FromContext(ctx).V(1).Info("Holding room for a gang", "gang", g.key, "purpose", h.purpose, "pods", len(h.rooms))
}

// holdPlaces holds the room of a placement that some of the leavers still occupy.
func (q *queue) holdPlaces(ctx context.Context, g *gang, why purpose, assignments []placement.Assignment, leavers []*corev1.Pod) {
	h := &hold{purpose: why, priority: g.priority, nominations: map[string]string{}, blockers: blockersOf(assignments, leavers)}
	for _, a := range assignments {
		h.nominations[a.Pod] = a.Node
	}
	for _, pod := range g.pending {
		if node, ok := h.nominations[pod.Name]; ok {
			h.rooms = append(h.rooms, q.planner.RoomOf(pod, node))
		}
	}
	h.until = time.Now().Add(q.patience(g, h))
	q.setHold(ctx, g, h)
}

func blockersOf(assignments []placement.Assignment, leavers []*corev1.Pod) []*corev1.Pod {
	nodes := map[string]bool{}
	for _, a := range assignments {
		nodes[a.Node] = true
	}
	return slices.DeleteFunc(slices.Clone(leavers), func(pod *corev1.Pod) bool { return !nodes[pod.Spec.NodeName] })
}

// patience is how long a hold waits for the next of its blockers to leave.
func (q *queue) patience(g *gang, h *hold) time.Duration {
	if h.purpose == forClaim {
		return 2 * q.args.ClaimAfter.Duration << min(g.stalls, 16)
	}
	var grace time.Duration
	for _, pod := range h.blockers {
		if seconds := pod.Spec.TerminationGracePeriodSeconds; seconds != nil {
			grace = max(grace, time.Duration(min(*seconds, maxGraceSeconds))*time.Second)
		}
	}
	return grace + overdue
}

// draining reports whether a gang's hold is still waiting for pods to leave.
// If they all have and the gang does not fit, the hold is of no more use.
func (q *queue) draining(ctx context.Context, g *gang) bool {
	h := g.hold
	if h == nil || h.purpose == forRepair {
		return false
	}
	before := len(h.blockers)
	h.blockers = slices.DeleteFunc(h.blockers, func(pod *corev1.Pod) bool { return !q.dir.exists(pod) && !q.planner.HoldsDevices(pod) })
	if len(h.blockers) == 0 {
		q.dropHold(ctx, g)
		return false
	}
	if len(h.blockers) < before {
		h.until = time.Now().Add(q.patience(g, h))
	}
	return true
}

// expireHold ends a hold whose time is up, or that its gang no longer needs.
func (q *queue) expireHold(ctx context.Context, g *gang) {
	h := g.hold
	switch {
	case h == nil:
	case g.roster == nil, h.purpose != forRepair && (len(g.pending) == 0 || g.roster.Short() != ""):
		q.dropHold(ctx, g)
	case h.purpose == forRepair && (g.roster.Whole() && !q.awaitsReplacement(g) || g.fresh() && !g.managed):
		q.dropHold(ctx, g)
	case time.Now().Before(h.until):
		q.remind(g, h.until)
	default:
		if h.purpose == forClaim {
			g.stalls, g.waitingSince = g.stalls+1, time.Now()
		}
		q.dropHold(ctx, g)
	}
}

func (q *queue) dropHold(ctx context.Context, g *gang) {
	if g.hold == nil {
		return
	}
	g.hold = nil
	q.holders.Delete(g)
	q.untried = max(q.untried, roomFreed)
	q.wakeLoners(ctx)
}

// holdersAgainst returns the gangs whose holds a gang or pod must respect. A
// claim only keeps a place in the queue, so it binds only those behind it.
func (q *queue) holdersAgainst(self *gang, p place) []*gang {
	var holders []*gang
	for g := range q.holders {
		if g != self && g.hold.priority >= p.priority && (g.hold.purpose != forClaim || g.compare(p) < 0) {
			holders = append(holders, g)
		}
	}
	slices.SortFunc(holders, func(a, b *gang) int { return a.arrival - b.arrival })
	return holders
}

func roomsOf(holders []*gang) []planner.Room {
	var rooms []planner.Room
	for _, g := range holders {
		rooms = append(rooms, g.hold.rooms...)
	}
	return rooms
}

// divert keeps a pod in no gang out of held room.
func (q *queue) divert(ctx context.Context, pod *corev1.Pod) {
	if holders := q.holdersAgainst(nil, placeOf(pod)); len(holders) > 0 && (!q.stale || q.sync(ctx)) {
		q.plugin.Divert(pod.UID, q.planner.Crowded(pod, roomsOf(holders)))
	}
}

// wakeLoners retries the pods in no gang that were stopped by something that the pod queue cannot see end.
func (q *queue) wakeLoners(ctx context.Context) {
	if len(q.stopped) > 0 {
		q.pods.Activate(klog.FromContext(ctx), q.stopped)
		clear(q.stopped)
	}
}
