package gang

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"coppice.dev/coppice/pkg/podgang"
)

// gatherTime is how long a gang that has its minimum waits for the other pods
// that it and its scaled gangs have declared, so as to choose a domain for all.
const gatherTime = 2 * time.Second

// gang is the queue's state for one gang.
type gang struct {
	key podgang.Key
	place
	index int // in the due heap, if it is there

	pending []*corev1.Pod    // those that are ours to place
	foreign bool             // it belongs to another scheduler
	taken   sets.Set[string] // the pods taken out of the pod queue
	roster  *podgang.Roster  // nil if problem is set
	problem error
	base    podgang.Key

	plan   *plan     // until its last member is seen bound, or has been turned back
	since  time.Time // when it could first have been planned
	wakeOn stimulus  // while it is waiting
	timer  *time.Timer
	score  *float64
	setbacks
}

func (q *queue) gang(key podgang.Key) *gang {
	g := q.gangs[key]
	if g == nil {
		q.arrivals++
		g = &gang{key: key, place: place{arrival: q.arrivals}, taken: sets.New[string]()}
		q.gangs[key] = g
	}
	return g
}

// catchUp reads the inbox and moves each gang that it concerns to its next stage.
func (q *queue) catchUp(ctx context.Context) {
	news := q.inbox.take()
	if news.cluster {
		q.stale, q.pending = true, max(q.pending, anyEvent)
	}
	if news.levels {
		q.pending = nodesChanged
	}
	if len(news.gangs) == 0 && len(news.failures) == 0 && !news.claims {
		return
	}

	changed := sets.New[*gang]()
	for _, key := range slices.SortedFunc(maps.Keys(news.gangs), byName) {
		changed.Insert(q.gang(key))
	}
	if news.claims {
		changed.Insert(q.held.UnsortedList()...)
	}
	for _, f := range news.failures {
		if t := q.tickets[f.pod]; t != nil {
			changed.Insert(t.plan.gang)
			q.fail(ctx, t, f.status)
		}
	}

	related := sets.New[*gang]()
	for g := range changed {
		q.muster(ctx, g)
		q.settle(ctx, g)
		if base := q.gangs[g.base]; base != nil && base.fresh() {
			related.Insert(base)
		}
		for follower := range q.followers[g.key] {
			if len(follower.pending) > 0 {
				related.Insert(follower)
			}
		}
	}
	// Staging a gang can end its plan, which its followers need to know.
	for _, g := range slices.SortedFunc(maps.Keys(changed.Union(related)), basesFirst) {
		q.stage(ctx, g)
	}
}

func byName(a, b podgang.Key) int {
	return cmp.Or(cmp.Compare(len(a.Name), len(b.Name)), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Namespace, b.Namespace))
}

func basesFirst(a, b *gang) int { return cmp.Compare(len(a.base.Name), len(b.base.Name)) }

// muster reads a gang's spec and pods afresh.
func (q *queue) muster(ctx context.Context, g *gang) {
	pods := q.dir.podsOf(g.key)
	present := len(pods)
	ours := func(pod *corev1.Pod) bool { return q.profiles[pod.Spec.SchedulerName] != nil }
	g.foreign = !slices.ContainsFunc(pods, ours) && (present > 0 || q.dir.meantForOthers(g.key, q.profiles))
	q.giveBack(ctx, g, pods)

	spec, err := q.dir.specOf(g.key, pods)
	g.roster, g.problem, g.pending = nil, err, nil
	base := podgang.Key{}
	if err != nil {
		g.pending = slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" || !ours(pod) })
	} else {
		g.roster = podgang.Muster(spec, pods, func(pod *corev1.Pod) string { return q.hold(ctx, pod) })
		g.pending = g.roster.Pending()
		if spec.Base != "" {
			base = g.key
			base.Name = spec.Base
		}
	}
	q.follow(g, base)
	if q.held.Delete(g); g.roster != nil && g.roster.Held() && !g.foreign {
		q.held.Insert(g)
	}
	if len(g.pending) > 0 && (g.roster == nil || !g.roster.Whole()) && g.plan == nil {
		q.stirred = time.Now()
	}
}

// hold says why a pending pod cannot be placed yet. Scheduling gates and claims
// that do not exist yet are both PreEnqueue's business.
func (q *queue) hold(ctx context.Context, pod *corev1.Pod) string {
	profile := q.profiles[pod.Spec.SchedulerName]
	if profile == nil {
		return "its schedulerName is " + pod.Spec.SchedulerName
	}
	for _, plugin := range profile.PreEnqueuePlugins() {
		if status := plugin.PreEnqueue(ctx, pod); !status.IsSuccess() {
			return cmp.Or(status.Message(), plugin.Name()+" holds it back")
		}
	}
	return ""
}

// giveBack returns to the pod queue the pending pods that have left a gang.
func (q *queue) giveBack(ctx context.Context, g *gang, members []*corev1.Pod) {
	left := g.taken.Clone()
	for _, pod := range members {
		left.Delete(pod.Name)
	}
	for name := range left {
		g.taken.Delete(name)
		if pod := q.dir.pod(g.key.Namespace, name); pod != nil && pod.Spec.NodeName == "" && q.profiles[pod.Spec.SchedulerName] != nil {
			q.pods.Update(ctx, pod, pod) // adds it unless it is there
		}
	}
}

func (q *queue) follow(g *gang, base podgang.Key) {
	if q.followers[g.base].Delete(g); len(q.followers[g.base]) == 0 {
		delete(q.followers, g.base)
	}
	if g.base = base; base.Name != "" {
		if q.followers[base] == nil {
			q.followers[base] = sets.New[*gang]()
		}
		q.followers[base].Insert(g)
	}
}

// fresh reports whether a gang is short of its minimum and has no member on a node.
func (g *gang) fresh() bool {
	return g.roster != nil && !g.roster.Whole() && len(g.roster.Bound()) == 0
}

// stage decides what a gang is waiting for, and queues it if that is only room.
func (q *queue) stage(ctx context.Context, g *gang) {
	q.due.remove(g)
	q.waiting.Delete(g)
	if g.plan != nil {
		q.release(ctx, g.plan)
	}
	if g.plan != nil {
		q.report(g, verdict{})
		return
	}

	why := q.obstacle(g)
	if why.reason != "" || len(g.pending) == 0 {
		g.since = time.Time{}
		q.report(g, why)
		if isAbsent(g.problem) && len(q.dir.podsOf(g.key)) == 0 {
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
		if sharesDomain(g) && follower.fresh() && follower.roster.Short() != "" {
			return true
		}
	}
	return g.roster.Unseen > 0
}

func sharesDomain(base *gang) bool {
	return base.roster != nil && (base.roster.Root.Required != "" || base.roster.Root.Preferred != "")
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
	case g.fresh():
		g.need = needMinimum
	default:
		g.need = needRepair
	}
}

// remind has a gang looked at again at a time, in place of any earlier reminder.
func (q *queue) remind(g *gang, at time.Time) {
	if g.timer == nil {
		g.timer = time.AfterFunc(time.Until(at), func() { q.inbox.touch(g.key) })
		return
	}
	g.timer.Reset(time.Until(at))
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
		r.whole, r.strays = g.roster.Whole(), g.roster.Strays
	}
	q.reporter.set(g.key, r)
}
