package gang

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"coppice.dev/coppice/internal/scheduler/placement"
)

// After a plan or a bind fails, the gang waits twice as long each time.
const (
	firstBackoff = 100 * time.Millisecond
	maxBackoff   = 10 * time.Second
)

// plan is a placement on its way to being bound. It is given out, then released,
// and can be aborted until its members bind. It ends when its last ticket does.
type plan struct {
	gang     *gang
	tickets  []*ticket
	barrier  *barrier // nil for surplus pods, which do not need each other
	repair   *hold    // what the gang held for lost pods, and holds again if the plan is aborted
	given    int      // how many have been given to the scheduler
	open     int      // how many have not ended
	released bool
	aborted  bool
	troubled bool // some member failed
}

// ticket is one member's part in a plan. It ends when the pod is seen bound or
// gone, or when the scheduler has let go of it after a failure.
type ticket struct {
	plan      *plan
	pod       *corev1.Pod
	node      string
	permitted bool // it passed its cycle, and waits in Permit
}

// setbacks are what a gang remembers of failed plans.
type setbacks struct {
	failures    int
	notBefore   time.Time
	lastSetback verdict
	avoid       sets.Set[string]
}

func (q *queue) begin(ctx context.Context, g *gang, assignments []placement.Assignment) {
	byName := make(map[string]*corev1.Pod, len(g.pending))
	for _, pod := range g.pending {
		byName[pod.Name] = pod
	}
	p := &plan{gang: g, open: len(assignments)}
	if g.need != needSurplus {
		p.barrier = newBarrier(len(assignments))
	}
	for _, a := range assignments {
		t := &ticket{plan: p, pod: byName[a.Pod], node: a.Node}
		p.tickets, q.tickets[t.pod.UID] = append(p.tickets, t), t
	}
	if g.hold != nil && g.hold.purpose == forRepair {
		p.repair = g.hold
	}
	q.dropHold(ctx, g)
	g.search.stop()
	g.plan, g.since, g.waitState, q.current = p, time.Time{}, waitState{}, p
}

// nextMember returns the next pod of the current plan, or nil once it has none.
func (q *queue) nextMember(ctx context.Context) *framework.QueuedPodInfo {
	p := q.current
	if p == nil {
		return nil
	}
	// The scheduler skips some pods without calling that a failure.
	if p.given > 0 && !p.tickets[p.given-1].permitted {
		q.fail(ctx, p.tickets[p.given-1], fwk.NewStatus(fwk.Unschedulable, "the scheduler skipped it"))
		q.inbox.touch(p.gang.key)
		return nil
	}
	if p.given == len(p.tickets) {
		q.current = nil
		q.release(ctx, p)
		q.stageFollowers(ctx, p.gang)
		return nil
	}

	t := p.tickets[p.given]
	p.given++
	q.plugin.Direct(t.pod.UID, t.node)
	info, _ := framework.NewPodInfo(t.pod) // as in the pod queue, bad selectors are the filters' business
	now := time.Now()
	return &framework.QueuedPodInfo{PodInfo: info, QueueingParams: framework.QueueingParams{
		Timestamp: now, InitialAttemptTimestamp: &now, Attempts: 1, PendingPlugins: sets.New(Name),
	}}
}

// isPlanned reports whether a pod came from nextMember and not from the pod queue.
func isPlanned(info *framework.QueuedPodInfo) bool { return info.PendingPlugins.Has(Name) }

func (q *queue) stageFollowers(ctx context.Context, base *gang) {
	for follower := range q.followers[base.key] {
		if follower.fresh() {
			q.stage(ctx, follower)
		}
	}
}

// release lets a plan's members bind, once all are in Permit. A scaled gang is
// planned straight after its base, but binds only when the base has.
func (q *queue) release(ctx context.Context, p *plan) {
	if p.released || p.aborted || p == q.current {
		return
	}
	g := p.gang
	if !q.mayFollow(g) {
		q.abort(ctx, p, "its base gang was not bound")
		return
	}
	if base := q.gangs[g.base]; base != nil && g.fresh() && !base.roster.Whole() {
		return
	}
	p.released = true
	for _, t := range p.tickets {
		if waiting := q.waitingPod(t); waiting != nil {
			waiting.Allow(Name)
		}
	}
}

// abort turns back every member of a plan, unless they have begun to bind.
func (q *queue) abort(ctx context.Context, p *plan, why string) {
	if p.aborted || p.released && (p.barrier == nil || !p.barrier.fail(why)) {
		return
	}
	p.aborted = true
	if q.current == p {
		q.current = nil
	}
	q.setBack(ctx, p, reasonPlanAborted, why)
	if p.repair != nil {
		q.holdForRepair(ctx, p.gang, p.repair)
	}
	for _, t := range p.tickets {
		if !t.permitted {
			q.end(t)
		} else if waiting := q.waitingPod(t); waiting != nil {
			waiting.Reject(Name, why)
		} else if provisioning := q.handle.GetPodInPreBind(t.pod.UID); provisioning != nil {
			provisioning.CancelPod(why)
		}
	}
}

func (q *queue) waitingPod(t *ticket) fwk.WaitingPod {
	return q.profiles[t.pod.Spec.SchedulerName].GetWaitingPod(t.pod.UID)
}

// fail deals with a member that the scheduler has let go of.
func (q *queue) fail(ctx context.Context, t *ticket, status *fwk.Status) {
	p, why := t.plan, fmt.Sprintf("%s failed on %s: %s", t.pod.Name, t.node, status.Message())
	if !p.aborted {
		// The plan passed the filters, so something unforeseen may be wrong with the node.
		p.gang.avoid = p.gang.avoid.Clone().Insert(t.node)
	}
	if q.abort(ctx, p, why); !p.aborted {
		q.setBack(ctx, p, reasonBindFailed, why)
		q.holdForRepair(ctx, p.gang, q.slot(t.pod, t.node, time.Now()))
	}
	q.end(t)
}

func (q *queue) setBack(ctx context.Context, p *plan, reason, message string) {
	if p.troubled {
		return
	}
	p.troubled = true
	q.metrics.failedPlans.WithLabelValues(reason).Inc()
	g := p.gang
	g.notBefore = time.Now().Add(min(firstBackoff<<min(g.failures, 10), maxBackoff))
	g.failures++
	g.lastSetback = verdict{reason: reason, message: message, passing: true}
	klog.FromContext(ctx).Info("A gang's plan failed", "gang", g.key, "reason", reason, "message", message)
}

// settle ends the tickets of pods that are no longer pending members.
func (q *queue) settle(ctx context.Context, g *gang) {
	p := g.plan
	if p == nil {
		return
	}
	pending, bound := uidsOf(g.pending), uidsOf(g.bound)
	if g.roster == nil {
		q.abort(ctx, p, g.problem.Error())
	}
	for _, t := range slices.DeleteFunc(slices.Clone(p.tickets), func(t *ticket) bool { return pending.Has(t.pod.UID) }) {
		latest := q.dir.current(t.pod)
		if !p.released || latest == nil || latest.Spec.NodeName == "" {
			q.abort(ctx, p, t.pod.Name+" was deleted, or left the gang")
		}
		// One that is lost while it binds is never among the gang's bound pods, to be missed there.
		if lost := latest == nil || latest.DeletionTimestamp != nil; lost && !p.aborted && q.tickets[t.pod.UID] == t && !bound.Has(t.pod.UID) {
			q.holdLostSlot(ctx, g, t.pod, t.node)
		}
		q.end(t)
	}
}

func (q *queue) end(t *ticket) {
	if q.tickets[t.pod.UID] != t {
		return
	}
	delete(q.tickets, t.pod.UID)
	p := t.plan
	if p.open--; p.open == 0 {
		p.gang.plan = nil
		if !p.troubled {
			p.gang.setbacks = setbacks{}
		}
	}
}
