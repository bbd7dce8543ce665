package gang

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"coppice.dev/coppice/pkg/podgang"
)

// gatherTime is how long a gang that has its minimum waits for the other pods
// that it and its scaled gangs have declared, so as to choose a domain for all.
const gatherTime = 2 * time.Second

// stage decides what a gang is waiting for, and queues it if that is only room.
func (q *queue) stage(ctx context.Context, g *gang) {
	q.due.remove(g)
	q.leaveLine(g)
	q.timePlacement(g)
	if g.plan != nil {
		q.release(ctx, g.plan)
	}
	if g.plan != nil {
		q.report(g, verdict{})
		return
	}

	q.expireHold(ctx, g)
	q.releaseIfPartial(ctx, g)

	why := q.obstacle(g)
	if why.reason != "" || len(g.pending) == 0 {
		g.search.stop()
		g.since, g.readySince, g.waitState = time.Time{}, time.Time{}, waitState{}
		q.report(g, why)
		if isAbsent(g.problem) && !g.live {
			q.forget(g)
		}
		return
	}

	q.rank(g)
	if g.since.IsZero() {
		g.since = time.Now()
	}
	if g.need == needSurplus {
		q.report(g, verdict{})
	} else if g.readySince.IsZero() {
		g.readySince = time.Now()
	}
	switch {
	case time.Now().Before(g.notBefore):
		q.report(g, g.lastSetback)
		q.remind(g, g.notBefore)
	case g.fresh() && q.gathering(g) && time.Since(g.since) < gatherTime:
		q.remind(g, g.since.Add(gatherTime))
	default:
		q.makeDue(g)
	}
}

// obstacle returns what keeps a gang from being planned, if anything does.
func (q *queue) obstacle(g *gang) verdict {
	switch {
	case isAbsent(g.problem):
		return verdict{reason: reasonWaitingForPods, message: g.problem.Error(), passing: true}
	case g.problem != nil:
		return verdict{reason: reasonInvalidGang, message: g.problem.Error()}
	case g.roster.Short() != "":
		return verdict{reason: reasonWaitingForPods, message: g.roster.Short(), passing: true}
	case !q.mayFollow(g):
		return verdict{reason: reasonWaitingForBase, message: fmt.Sprintf("its base gang, %s, must be placed first", g.base.Name), passing: true}
	default:
		return verdict{}
	}
}

// mayFollow reports whether a gang's base, if it has one, is bound or about to be.
// A gang that has started no longer waits for it.
func (q *queue) mayFollow(g *gang) bool {
	if g.base.Name == "" || !g.fresh() {
		return true
	}
	base := q.gangs[g.base]
	return base != nil && base.roster != nil && (base.roster.Whole() || base.plan != nil && !base.plan.aborted)
}

// gathering reports whether pods that bear on a gang's domain are still to come.
func (q *queue) gathering(g *gang) bool {
	for follower := range q.followers[g.key] {
		if follower.fresh() && follower.roster.Short() != "" && sharesDomain(g) {
			return true
		}
	}
	return g.roster.Unseen > 0
}

// sharesDomain reports whether where a gang goes bears on where its family does.
// It does through the root's constraint, and may through a claim on an NVLink domain.
func sharesDomain(g *gang) bool {
	hasClaims := func(pod *corev1.Pod) bool { return len(pod.Spec.ResourceClaims) > 0 }
	return g.roster != nil && (g.roster.Root.Required != "" || g.roster.Root.Preferred != "" || slices.ContainsFunc(g.pending, hasClaims))
}

func (q *queue) rank(g *gang) {
	elder := g
	if base := q.gangs[g.base]; base != nil && base.roster != nil {
		elder = base
	}
	g.priority, g.created, g.family = g.roster.Priority, elder.roster.Created, elder.arrival
	switch {
	case g.roster.Whole():
		g.need = needSurplus
	case g.fresh() && (g.hold == nil || g.hold.purpose != forRepair):
		g.need = needMinimum
	default:
		g.need = needRepair
	}
}

// remind has a gang looked at again by a time. Each look renews the reminders that still matter.
func (q *queue) remind(g *gang, at time.Time) {
	wait := time.Until(at)
	if g.reminder.Before(at) && time.Until(g.reminder) > 0 {
		return
	}
	if g.timer != nil {
		g.timer.Stop()
	}
	key := g.key
	g.reminder, g.timer = at, time.AfterFunc(wait, func() { q.inbox.touch(key) })
}

func (q *queue) forget(g *gang) {
	if g.timer != nil {
		g.timer.Stop()
	}
	delete(q.gangs, g.key)
	q.reporter.forget(g.key)
}

func (q *queue) report(g *gang, why verdict) {
	if g.foreign {
		q.reporter.forget(g.key)
		return
	}
	r := report{verdict: why, pods: g.pending, score: g.score}
	if g.roster != nil {
		r.whole, r.strays, r.remark = g.roster.Whole(), g.roster.Strays, g.roster.Remark
	}
	// Other sources outlive their pods, but a PodGang that has none is waiting for them.
	r.pending = !r.whole && (g.live || g.key.Source == podgang.SourcePodGang)
	if g.hold != nil && g.hold.purpose == forPreemption {
		r.nominations = g.hold.nominations
	}
	q.reporter.set(g.key, r)
}
