package gang

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	corehelpers "k8s.io/component-helpers/scheduling/corev1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"coppice.dev/coppice/internal/scheduler/placement"
	"coppice.dev/coppice/internal/scheduler/planner"
)

// Claims other than the first in line may together hold one node in this many.
const claimShare = 4

// claim keeps a gang from being overtaken for ever. If it has waited long, and
// would fit but for pods that were placed after it began to wait, it claims the
// room that the fewest of them stand in, and that room is not given out again as
// they finish. Nobody is evicted.
//
// Pods that were there before are left out of account, so a gang that is only
// waiting behind long-running work claims nothing and blocks nobody. If a claim
// sees no pod leave, it ends, its blockers count as long-running, and the gang's
// next claim is twice as patient.
func (q *queue) claim(ctx context.Context, g *gang, req planner.Request) {
	now := time.Now()
	if g.waitingSince.IsZero() {
		g.waitingSince = now
	}
	if g.hold != nil || now.Sub(g.waitingSince) < q.args.ClaimAfter.Duration || now.Before(g.claimAgain) {
		return
	}
	defer func() { g.claimAgain = time.Now().Add(restFactor * time.Since(now)) }()

	c := q.newCensus()
	for pod, request := range q.planner.Residents(q.dir.exists) {
		if !q.boundAfter(pod, g.waitingSince) || corehelpers.PodPriority(pod) > g.priority {
			continue
		}
		if key, ok := q.dir.gangOf(pod); !ok || key != g.key && key != g.base {
			c.Groups = append(c.Groups, placement.VictimGroup{Pods: []placement.Resident{c.resident(pod, request)}})
		}
	}
	if len(c.Groups) == 0 {
		return
	}
	found := q.planner.Preempt(ctx, req, c.Occupancy, c.pods)
	if found.Outcome != placement.Placed || len(found.Victims) == 0 {
		return
	}

	ahead, nodes := 0, map[string]bool{}
	for _, holder := range q.holdersAgainst(g, g.place) {
		if holder.hold.purpose == forClaim {
			ahead++
			for _, room := range holder.hold.rooms {
				nodes[room.Node] = true
			}
		}
	}
	for _, a := range found.Assignments {
		nodes[a.Node] = true
	}
	if ahead == 0 || len(nodes)*claimShare <= q.planner.Nodes() {
		q.holdPlaces(ctx, g, forClaim, found.Assignments, c.podsOf(found.Victims))
	}
}

func (q *queue) boundAfter(pod *corev1.Pod, moment time.Time) bool {
	// Binding leaves a condition. A pod that the API server has on a node without one was made there.
	if len(pod.Status.Conditions) == 0 && !pod.CreationTimestamp.After(moment) {
		if latest := q.dir.current(pod); latest != nil && latest.Spec.NodeName != "" && len(latest.Status.Conditions) == 0 {
			return false
		}
	}
	return boundAt(pod).After(moment)
}

// boundAt returns when a pod was bound, to the second. One that is being bound has no record yet.
func boundAt(pod *corev1.Pod) time.Time {
	if _, c := podutil.GetPodCondition(&pod.Status, corev1.PodScheduled); c != nil && c.Status == corev1.ConditionTrue {
		return c.LastTransitionTime.Time
	}
	if pod.Status.StartTime != nil {
		return pod.Status.StartTime.Time
	}
	return time.Now()
}

func claimNote(h *hold) string {
	return fmt.Sprintf("; it has waited long, so room is being kept for it as other pods finish (%d to go)", len(h.blockers))
}
