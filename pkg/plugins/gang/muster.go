package gang

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"coppice.dev/coppice/pkg/podgang"
)

// gang is the queue's state for one gang.
type gang struct {
	key podgang.Key
	place
	index int   // in the heap of due gangs or of retries, if it is in one
	round int   // of its retry
	line  *line // if it did not fit

	// What the informers last showed.
	roster         *podgang.Roster // nil if problem is set
	problem        error
	pending, bound []*corev1.Pod // those that are ours to place, and those on nodes
	live           bool          // some pod has not ended
	base           podgang.Key
	foreign        bool // it belongs to another scheduler
	managed        bool // a controller will make its pods again
	mustered, ran  bool

	plan         *plan // until its last member is seen bound, or has been turned back
	hold         *hold
	since        time.Time // when it could first have been planned
	readySince   time.Time // as since, but for its minimum only, and kept until that is bound
	partialSince time.Time
	score        *float64
	waitState
	setbacks

	releasing atomic.Bool // see releaseDevices
	timer     *time.Timer
	reminder  time.Time
}

// waitState is what a gang keeps from one failed search to the next.
type waitState struct {
	wakeOn       stimulus
	why          verdict
	note         string    // why preempting did not help
	refreshAt    time.Time // when why is next brought up to date
	search       longSearch
	waitingSince time.Time // pods bound after this overtook it
	claimAgain   time.Time
	stalls       int // claims that ran out of patience
}

func (q *queue) gang(key podgang.Key) *gang {
	g := q.gangs[key]
	if g == nil {
		q.arrivals++
		g = &gang{key: key, place: place{arrival: q.arrivals}}
		q.gangs[key] = g
	}
	return g
}

// catchUp reads the inbox and moves each gang that it concerns to its next stage.
func (q *queue) catchUp(ctx context.Context) {
	changed := q.read(ctx, q.inbox.take())
	if len(changed) == 0 {
		return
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
	q.pruneDoomed()
	// Staging a gang can end its plan, which its followers need to know.
	for _, g := range slices.SortedFunc(maps.Keys(changed.Union(related)), basesFirst) {
		q.stage(ctx, g)
	}
}

// read acts on news, and returns the gangs that must be looked at again.
func (q *queue) read(ctx context.Context, news news) sets.Set[*gang] {
	if news.cluster || news.budgets {
		q.stale, q.untried = true, max(q.untried, anyEvent)
	}
	if news.classes {
		q.untried = nodesChanged
	}
	if news.budgets {
		q.wakeLoners(ctx)
	}
	changed := sets.New[*gang]()
	for _, key := range slices.SortedFunc(maps.Keys(news.gangs), byName) {
		changed.Insert(q.gang(key))
	}
	if news.everything {
		changed.Insert(slices.Collect(maps.Values(q.gangs))...)
	}
	if news.devices || len(news.failures) > 0 {
		q.lookAgain()
	}
	if news.devices {
		changed.Insert(q.gated.UnsortedList()...)
	}
	for _, f := range news.failures {
		if t := q.tickets[f.pod]; t != nil {
			changed.Insert(t.plan.gang)
			q.fail(ctx, t, f.status)
		}
	}
	for _, a := range news.answers {
		if g := q.gangs[a.gang]; g != nil && g.search.cancel != nil {
			g.search.hear(a)
			changed.Insert(g)
		}
	}
	for _, pod := range news.spared {
		delete(q.doomed, pod.UID)
		if key, ok := q.dir.gangOf(pod); ok {
			changed.Insert(q.gang(key))
		}
	}
	for _, pod := range news.relisted {
		for _, pg := range q.dir.listing(pod) {
			changed.Insert(q.gang(keyOf(podgang.SourcePodGang, pg)))
		}
		if pod = q.dir.current(pod); pod != nil && q.isOurs(pod) && pod.Spec.NodeName == "" && !q.isMember(pod) {
			q.pods.Update(ctx, pod, pod) // adds it unless it is there
		}
	}
	return changed
}

func byName(a, b podgang.Key) int {
	return cmp.Or(cmp.Compare(len(a.Name), len(b.Name)), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Namespace, b.Namespace))
}

func basesFirst(a, b *gang) int { return cmp.Compare(len(a.base.Name), len(b.base.Name)) }

// muster reads a gang's spec and pods afresh.
func (q *queue) muster(ctx context.Context, g *gang) {
	pods, evicting := q.undoomed(q.dir.podsOf(g.key))
	only := func(keep func(*corev1.Pod) bool) []*corev1.Pod {
		return slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool { return !keep(pod) })
	}
	if len(pods) > 0 {
		g.foreign = !slices.ContainsFunc(pods, q.isOurs)
	} else if named := q.dir.schedulerNamedBy(g.key); named != "" {
		g.foreign = q.profiles[named] == nil
	}
	were := g.bound
	g.bound, g.live, g.managed = only(isBound), anyLive(pods), q.dir.managed(g.key)

	releasing := q.releaseDevices(ctx, g, pods)
	spec, err := q.dir.specOf(g.key, pods)
	g.roster, g.problem = nil, err
	var base podgang.Key
	if err != nil {
		g.pending = only(func(pod *corev1.Pod) bool { return pod.Spec.NodeName == "" && q.isOurs(pod) })
	} else {
		g.roster = podgang.NewRoster(spec, pods, func(pod *corev1.Pod) string {
			if evicting {
				return "other pods of its gang are being evicted"
			}
			if slices.Contains(releasing, pod) {
				return "its devices from an earlier plan are being released"
			}
			return q.gate(ctx, pod)
		})
		g.pending = g.roster.Pending()
		if spec.Base != "" {
			base = podgang.Key{Source: g.key.Source, Namespace: g.key.Namespace, Name: spec.Base}
		}
	}
	q.follow(g, base)
	if q.gated.Delete(g); g.roster != nil && g.roster.Gated() && !g.foreign {
		q.gated.Insert(g)
	}
	if len(g.pending) > 0 && (g.roster == nil || !g.roster.Whole()) && g.plan == nil {
		q.stirred = time.Now()
	}

	firstLook := !g.mustered && g.roster != nil
	if firstLook {
		g.mustered = true
		were = only(func(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" && pod.DeletionTimestamp != nil })
		q.recallNominations(ctx, g)
	}
	g.ran = g.hasRun(firstLook, were)
	q.holdLostSlots(ctx, g, were)
}

// gate says why a pending pod cannot be placed yet. Scheduling gates and claims
// that do not exist yet are both PreEnqueue's business.
func (q *queue) gate(ctx context.Context, pod *corev1.Pod) string {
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
	return g.roster != nil && !g.roster.Whole() && len(g.bound) == 0
}
