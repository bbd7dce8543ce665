package gang

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/utils/ptr"

	"coppice.dev/coppice/internal/scheduler/placement"
	"coppice.dev/coppice/internal/scheduler/planner"
	"coppice.dev/coppice/pkg/podgang"
)

// attempt is the outcome of trying to preempt.
type attempt struct {
	// assignments is where the pods will fit once the leavers have gone. It is empty if they will not.
	assignments []placement.Assignment
	leavers     []*corev1.Pod
	// note says what stood in the way, if that is worth telling.
	note string
	// retry is set if the outcome may change without any room being freed.
	retry bool
}

// preempt evicts pods of lower priority, but only once it has a placement for
// the whole request in their room. It counts on pods that are already leaving,
// so trying again evicts nobody more.
func (q *queue) preempt(ctx context.Context, req planner.Request) attempt {
	roster := req.Roster
	if !q.mayPreempt(roster) {
		return attempt{}
	}
	c := q.below(roster.Priority)
	found := q.planner.Preempt(ctx, req, c.Occupancy, c.pods)
	if found.Outcome != placement.Placed {
		return attempt{retry: found.Budget != "", note: budgetNote(roster.Key, found.Budget)}
	}

	victims := sets.New(found.Victims...)
	e := eviction{reason: corev1.PodReasonPreemptionByScheduler, why: "to make room for a workload of higher priority", entire: sets.New[podgang.Key]()}
	for _, tenant := range c.Groups {
		if !slices.ContainsFunc(tenant.Pods, func(pod placement.Resident) bool { return !victims.Has(pod.Name) }) {
			if key, ok := q.dir.gangOf(c.pods[tenant.Pods[0].Name]); ok {
				e.entire.Insert(key)
			}
		}
	}
	e.pods = c.podsOf(found.Victims)
	q.evict(ctx, e)
	if len(e.pods) == 0 && len(blockersOf(found.Assignments, c.leaving)) == 0 {
		return attempt{} // it was not for want of room that it failed
	}
	return attempt{assignments: found.Assignments, leavers: slices.Concat(e.pods, c.leaving)}
}

func (q *queue) mayPreempt(roster *podgang.Roster) bool {
	never := func(pod *corev1.Pod) bool { return ptr.Deref(pod.Spec.PreemptionPolicy, "") == corev1.PreemptNever }
	// A nominated pod's victims may have gone, and left only their devices to wait for.
	nominated := func(pod *corev1.Pod) bool { return pod.Status.NominatedNodeName != "" }
	return (q.planner.HasBelow(roster.Priority) || slices.ContainsFunc(roster.Pending(), nominated)) && !slices.ContainsFunc(roster.Pending(), never)
}

// budgetNote ends a gang's message, if a disruption budget stood in its way.
func budgetNote(reader podgang.Key, budget string) string {
	namespace, name, ok := strings.Cut(budget, "/")
	if !ok {
		return ""
	}
	return "; preempting would make room, but " + nameFor(reader, "PodDisruptionBudget", namespace, name) + " forbids it"
}

// nameFor names an object to a gang's owners, unless it is another tenant's.
func nameFor(reader podgang.Key, kind, namespace, name string) string {
	if namespace != reader.Namespace {
		return "a " + kind + " in another namespace"
	}
	return kind + " " + name
}

// preemptForLoner preempts for a pod in no gang, as a gang of one, so that its
// victims too are whole gangs or spare pods. The pod queue keeps its room.
func (q *queue) preemptForLoner(ctx context.Context, pod *corev1.Pod) (*fwk.PostFilterResult, *fwk.Status) {
	q.plugin.Rest()
	if len(q.holdersAgainst(nil, placeOf(pod))) > 0 {
		q.stopped[string(pod.UID)] = pod
	}
	if !q.sync(ctx) {
		return nil, fwk.NewStatus(fwk.Unschedulable)
	}
	q.catchUp(ctx)
	// Catching up may have ended holds, or begun some.
	holders := q.holdersAgainst(nil, placeOf(pod))

	limited, cancel := context.WithTimeout(ctx, searchTime)
	defer cancel()
	a := q.preempt(limited, planner.Request{Roster: podgang.Alone(pod), Levels: q.dir.levels(""), Held: roomsOf(holders), Steps: q.steps(1)})
	if a.retry || len(holders) > 0 {
		q.stopped[string(pod.UID)] = pod
	}
	if len(a.assignments) == 0 {
		return framework.NewPostFilterResultWithNominatedNode(""), fwk.NewStatus(fwk.Unschedulable, strings.TrimPrefix(a.note, "; "))
	}
	return framework.NewPostFilterResultWithNominatedNode(a.assignments[0].Node), fwk.NewStatus(fwk.Success)
}

// recallNominations takes up, after a restart, the hold that a gang's pods record.
func (q *queue) recallNominations(ctx context.Context, g *gang) {
	h := &hold{purpose: forPreemption, priority: g.roster.Priority, until: time.Now().Add(overdue), nominations: map[string]string{}}
	for _, pod := range g.pending {
		if node := pod.Status.NominatedNodeName; node != "" {
			h.rooms, h.nominations[pod.Name] = append(h.rooms, q.planner.RoomOf(pod, node)), node
		}
	}
	if len(h.rooms) > 0 {
		q.setHold(ctx, g, h)
	}
}

func preempting(g *gang) verdict {
	return verdict{reason: reasonPreempting, message: fmt.Sprintf("room is being made for %s; pods still to leave it: %d", g.key.Name, len(g.hold.blockers))}
}
