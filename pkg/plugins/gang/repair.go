package gang

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"coppice.dev/coppice/internal/scheduler/planner"
)

// A replacement goes to its group's domain because the planner ties each group
// to its bound members. What is here keeps room for it there, and lets go of a
// gang that cannot be completed.

// holdLostSlots keeps the room of the members that a gang has just lost.
// were is its bound pods as last seen.
func (q *queue) holdLostSlots(ctx context.Context, g *gang, were []*corev1.Pod) {
	still := uidsOf(g.bound)
	for _, pod := range were {
		if !still.Has(pod.UID) {
			q.holdLostSlot(ctx, g, pod, pod.Spec.NodeName)
		}
	}
}

// holdLostSlot keeps the room of a member that was on a node, or on its way there.
func (q *queue) holdLostSlot(ctx context.Context, g *gang, pod *corev1.Pod, node string) {
	if g.foreign || g.roster == nil || q.doomed[pod.UID] != nil || evictionMark(pod) != nil {
		return
	}
	gone := time.Now()
	if latest := q.dir.current(pod); latest != nil && latest.DeletionTimestamp != nil {
		gone = latest.DeletionTimestamp.Time // the end of its grace period
	}
	slot := q.slot(pod, node, gone)
	slot.blockers = []*corev1.Pod{pod}
	q.holdForRepair(ctx, g, slot)
}

func uidsOf(pods []*corev1.Pod) sets.Set[types.UID] {
	uids := sets.New[types.UID]()
	for _, pod := range pods {
		uids.Insert(pod.UID)
	}
	return uids
}

// replacementTime is how long a gang that has its minimum may take to show that it has not just shrunk.
const replacementTime = 2 * time.Second

// awaitsReplacement reports whether a gang that has its minimum may still want its lost pods' room.
func (q *queue) awaitsReplacement(g *gang) bool {
	h := g.hold
	switch {
	case len(h.blockers) == 0 || slices.ContainsFunc(h.blockers, q.dir.hasFinished):
		return false
	case len(g.pending) > 0 || slices.ContainsFunc(h.blockers, q.dir.exists):
		return true
	case h.vacated.IsZero():
		h.vacated = time.Now()
	}
	deadline := h.vacated.Add(replacementTime)
	q.remind(g, deadline)
	return time.Now().Before(deadline)
}

// slot is a hold on one pod's room.
func (q *queue) slot(pod *corev1.Pod, node string, from time.Time) *hold {
	return &hold{
		purpose: forRepair, priority: placeOf(pod).priority,
		rooms: []planner.Room{q.planner.RoomOf(pod, node)}, until: from.Add(q.args.HoldLostSlotFor.Duration),
	}
}

// holdForRepair adds to the room that a gang holds, unless that has another purpose.
func (q *queue) holdForRepair(ctx context.Context, g *gang, more *hold) {
	switch h := g.hold; {
	case h == nil:
		q.setHold(ctx, g, more)
	case h.purpose == forRepair:
		h.rooms = append(h.rooms, more.rooms...)
		if len(more.blockers) > 0 {
			h.blockers, h.vacated = append(h.blockers, more.blockers...), time.Time{}
		}
		if more.until.After(h.until) {
			h.until = more.until
		}
	}
}

// restartTime is how long ago a binding may have been cut short by the last leader's end.
const restartTime = 5 * time.Minute

// hasRun reports whether a gang has had its minimum running since it was last empty.
// were is as for holdLostSlots.
func (g *gang) hasRun(firstLook bool, were []*corev1.Pod) bool {
	switch {
	case len(g.bound) == 0:
		return false
	case g.ran || g.roster == nil:
		return g.ran
	case g.roster.Whole():
		return g.roster.Running()
	case !firstLook:
		return false
	}
	// We were not watching, and to be wrong one way would evict running work. So
	// it has run unless everything says that its binding was cut short: that was
	// just now, it has lost no pod, and those that it lacks were there at the time.
	latest := boundAt(slices.MaxFunc(g.bound, func(a, b *corev1.Pod) int { return boundAt(a).Compare(boundAt(b)) }))
	return time.Since(latest) > restartTime || len(were) > 0 || len(g.pending) == 0 ||
		slices.ContainsFunc(g.pending, func(pod *corev1.Pod) bool { return pod.CreationTimestamp.After(latest) })
}

// releaseIfPartial evicts the bound members of a gang that never ran and has
// been short of its minimum for too long. They are holding GPUs for nothing, and
// their replacements can be placed afresh, anywhere. A gang that did run has
// work to lose, so that decision is left to its owner.
func (q *queue) releaseIfPartial(ctx context.Context, g *gang) {
	if g.foreign || g.roster == nil || g.roster.Whole() || g.ran || len(g.bound) == 0 || g.hold != nil && g.hold.purpose == forPreemption {
		g.partialSince = time.Time{}
		return
	}
	if g.partialSince.IsZero() {
		g.partialSince = time.Now()
	}
	if deadline := g.partialSince.Add(q.args.ReleasePartialAfter.Duration); time.Now().Before(deadline) {
		q.remind(g, deadline)
		return
	}
	q.dropHold(ctx, g)
	q.evict(ctx, eviction{
		pods: g.bound, entire: sets.New(g.key), reason: "GangIncomplete",
		why: fmt.Sprintf("because the rest of the gang could not be bound within %v", q.args.ReleasePartialAfter.Duration),
	})
}
