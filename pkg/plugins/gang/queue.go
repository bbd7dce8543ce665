package gang

import (
	"container/heap"
	"context"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	schedcache "k8s.io/kubernetes/pkg/scheduler/backend/cache"
	schedqueue "k8s.io/kubernetes/pkg/scheduler/backend/queue"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"coppice.dev/coppice/internal/scheduler/planner"
	"coppice.dev/coppice/pkg/plugins/topologypack"
	"coppice.dev/coppice/pkg/podgang"
	"coppice.dev/coppice/pkg/topology"
)

const (
	// Gangs arrive, and room is freed, a pod at a time. Surplus pods wait for a lull
	// in both, or they would take each piece before a minimum had enough to use.
	lull           = 500 * time.Millisecond
	maxWaitForLull = 3 * time.Second
)

// queue decides what the scheduler does next.
type queue struct {
	args     Args
	lifetime context.Context // It bounds the work that cycles leave running.
	handle   fwk.Handle
	profiles map[string]framework.Framework // those that use the plugin
	pods     schedqueue.SchedulingQueue
	cache    schedcache.Cache
	plugin   *topologypack.Plugin
	planner  *planner.Planner
	side     sidePlanner
	dir      *directory
	reporter *reporter
	inbox    *inbox
	metrics  *metrics

	gangs     map[podgang.Key]*gang
	followers map[podgang.Key]sets.Set[*gang] // by base
	arrivals  int
	due       dueGangs
	lines     map[string]*line // those that did not fit, by wish
	retries   dueGangs         // those of them that may fit now
	asleep    sets.Set[*line]  // at least those whose first is not among the retries
	gated     sets.Set[*gang]  // those with pods that another plugin holds back
	holders   sets.Set[*gang]  // those for which room is held

	current *plan // the one whose members are being given out
	tickets map[types.UID]*ticket
	doomed  map[types.UID]*corev1.Pod // being evicted
	loner   *framework.QueuedPodInfo  // a pod in no gang, waiting for gangs that outrank it
	stopped map[string]*corev1.Pod    // see wakeLoners

	stale      bool     // the planner needs a Sync
	untried    stimulus // what waiting gangs have not been tried against
	keenest    stimulus // no line is woken by less
	rounds     int      // of retries
	roundBegan time.Time
	restUntil  time.Time
	refreshes  *rate.Limiter
	stirred    time.Time // when room or a new gang last appeared
	alarm      *time.Timer

	passingSince time.Time // see shareTurn
}

func (q *queue) initState() {
	q.gangs, q.followers = map[podgang.Key]*gang{}, map[podgang.Key]sets.Set[*gang]{}
	q.lines, q.refreshes = map[string]*line{}, rate.NewLimiter(refreshRate, refreshBurst)
	q.asleep, q.gated, q.holders = sets.New[*line](), sets.New[*gang](), sets.New[*gang]()
	q.tickets, q.doomed, q.stopped = map[types.UID]*ticket{}, map[types.UID]*corev1.Pod{}, map[string]*corev1.Pod{}
}

// start begins the queue's work. Only the leader's scheduler asks for a pod, so
// a standby collects no news, writes nothing and publishes no metrics.
func (q *queue) start(ctx context.Context) error {
	if err := q.awaitPredecessor(ctx); err != nil {
		return err
	}
	q.initState()
	q.stale, q.alarm = true, time.AfterFunc(time.Hour, q.inbox.ring)

	q.inbox.open.Store(true)
	if err := q.dir.subscribe(ctx, q.inbox, q.reporter.recheck); err != nil {
		return err
	}
	// A PodGang may have let go of pods while nobody was listening.
	q.inbox.post(func(n *news) { n.relisted = append(n.relisted, q.dir.pods.all()...) })
	q.reporter.start(ctx)
	q.metrics.publish(ctx)
	q.finishEvictions(ctx)
	return nil
}

// next returns the pod for the scheduler's next cycle, planning gangs until there is one.
func (q *queue) next(ctx context.Context) (framework.QueuedEntityInfo, error) {
	if !q.inbox.open.Load() {
		if err := q.start(ctx); err != nil {
			return nil, err
		}
	}
	q.plugin.Rest()
	defer q.lookAgain()

	for noPods := false; ctx.Err() == nil; {
		q.catchUp(ctx)
		if member := q.nextMember(ctx); member != nil {
			return member, nil
		}
		q.dropLonerIfMember()

		g := q.head(ctx)
		switch {
		case g != nil && (noPods || q.loner != nil && g.compare(placeOf(q.loner.Pod)) < 0):
			noPods = false
			q.try(ctx, g)
		case q.loner != nil:
			loner := q.loner
			q.loner = nil
			q.divert(ctx, loner.Pod)
			return loner, nil
		default:
			if g != nil {
				q.inbox.ring()
			}
			entity, err := q.pods.Pop(klog.FromContext(ctx))
			info, isPod := entity.(*framework.QueuedPodInfo)
			if !isPod {
				return entity, err
			}
			if noPods = q.inbox.answer(info.Pod); !noPods {
				q.admit(ctx, info)
			}
		}
	}
	return nil, nil // This is how the pod queue says that it is closed.
}

// admit makes a pod the loner. One that has failed before was woken by a change that may help
// gangs too, so it counts as arriving once they have heard of that, and not at its last failure.
func (q *queue) admit(ctx context.Context, info *framework.QueuedPodInfo) {
	if info.Attempts > 1 {
		q.stale = true
		q.notice(ctx)
		info.Timestamp = time.Now()
	}
	q.loner = info
}

// isMember reports whether a pod is waiting to be placed with a gang. Any goroutine may ask.
func (q *queue) isMember(pod *corev1.Pod) bool {
	if !q.isOurs(pod) || pod.Spec.NodeName != "" {
		return false
	}
	_, ok := q.dir.gangOf(pod)
	return ok
}

func (q *queue) isOurs(pod *corev1.Pod) bool { return q.profiles[pod.Spec.SchedulerName] != nil }

// dropLonerIfMember takes out of the pod queue a pod that a PodGang listed after it was added.
func (q *queue) dropLonerIfMember() {
	if q.loner != nil && q.isMember(q.loner.Pod) {
		q.pods.DeleteNominatedPodIfExists(q.loner.Pod)
		q.pods.Done(q.loner.Pod.UID)
		q.loner = nil
	}
}

// lookAgain notes that a cycle is about to change the cluster.
func (q *queue) lookAgain() {
	q.stale = true
	q.planner.DevicesChanged()
}

// sync shows the planner the cluster as it is, and reports whether it could.
func (q *queue) sync(ctx context.Context) bool {
	change, err := q.planner.Sync(ctx)
	if err != nil {
		utilruntime.HandleErrorWithContext(ctx, err, "Could not look at the cluster")
		q.alarm.Reset(time.Second)
		return false
	}
	q.stale = false
	if change != topology.NoGain {
		q.untried, q.stirred = max(q.untried, stimulusOf(change)), time.Now()
	}
	return true
}

// notice wakes the gangs that the latest changes may help, and reports whether any can be planned.
func (q *queue) notice(ctx context.Context) bool {
	if len(q.due.gangs) == 0 && len(q.lines) == 0 {
		return false
	}
	if q.stale {
		if !q.sync(ctx) {
			return false
		}
		q.catchUp(ctx) // with any gang that lost the room just seen
	}
	q.wake()
	return true
}

// head returns the gang to plan next, if any is due.
func (q *queue) head(ctx context.Context) *gang {
	if !q.notice(ctx) {
		return nil
	}
	g := q.mostPressing()
	if g == nil || g.need != needSurplus || q.due.minimums+q.retries.minimums > 0 || q.loner != nil && g.compare(placeOf(q.loner.Pod)) < 0 {
		return g
	}
	// Only surplus pods are due, and nothing of lower priority could get ahead of them.
	if wait := min(time.Until(q.stirred.Add(lull)), time.Until(g.since.Add(maxWaitForLull))); wait > 0 {
		q.alarm.Reset(wait)
		return nil
	}
	return g
}

func (q *queue) makeDue(g *gang) {
	if g.since.IsZero() {
		g.since = time.Now()
	}
	q.leaveLine(g)
	g.round = 0
	heap.Push(&q.due, g)
}
