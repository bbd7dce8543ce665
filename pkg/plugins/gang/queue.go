package gang

import (
	"container/heap"
	"context"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	corehelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/scheduler"
	schedqueue "k8s.io/kubernetes/pkg/scheduler/backend/queue"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"coppice.dev/coppice/pkg/plugins/topologypack"
	"coppice.dev/coppice/pkg/podgang"
	"coppice.dev/coppice/pkg/topology"
)

const (
	// Gangs arrive, and room is freed, a pod at a time. Surplus pods wait for a lull
	// in both, or they would take each piece before a minimum had enough to use.
	lull           = 500 * time.Millisecond
	maxWaitForLull = 3 * time.Second

	// After a plan fails, waiting gangs rest for a multiple of the time that it
	// took, so that retrying them cannot crowd out gangs that fit.
	restFactor = 8
	maxRest    = 5 * time.Second
)

// queue decides what the scheduler does next.
type queue struct {
	pods     schedqueue.SchedulingQueue
	profiles map[string]framework.Framework
	packer   *topologypack.Plugin
	dir      *directory
	reporter *reporter
	inbox    *inbox
	started  bool

	gangs     map[podgang.Key]*gang
	followers map[podgang.Key]sets.Set[*gang] // by base
	arrivals  int
	due       dueGangs
	waiting   sets.Set[*gang] // those that did not fit
	held      sets.Set[*gang] // those with pods that another plugin holds back

	current *plan // the one whose members are being given out
	tickets map[types.UID]*ticket
	loner   *framework.QueuedPodInfo // a pod in no gang, waiting for gangs that outrank it

	stale     bool     // the packer needs a Sync
	pending   stimulus // what waiting gangs have not been tried against
	restUntil time.Time
	stirred   time.Time // when room or a new gang last appeared
	alarm     *time.Timer
}

func newQueue(sched *scheduler.Scheduler, profiles map[string]framework.Framework, packer *topologypack.Plugin, dir *directory, reporter *reporter) *queue {
	q := &queue{
		pods: sched.SchedulingQueue, profiles: profiles, packer: packer, dir: dir, reporter: reporter,
		inbox: newInbox(sched.SchedulingQueue, slices.Min(slices.Collect(maps.Keys(profiles)))),
		gangs: map[podgang.Key]*gang{}, followers: map[podgang.Key]sets.Set[*gang]{}, tickets: map[types.UID]*ticket{},
		waiting: sets.New[*gang](), held: sets.New[*gang](), stale: true,
	}
	q.alarm = time.AfterFunc(time.Hour, q.inbox.ring)
	return q
}

// next returns the pod for the scheduler's next cycle, planning gangs until there is one.
func (q *queue) next(ctx context.Context) (framework.QueuedEntityInfo, error) {
	// Only the leader gets here, so a standby collects no news and writes nothing.
	if !q.started {
		if err := q.dir.subscribe(ctx, q.inbox, q.reporter.recheck); err != nil {
			return nil, err
		}
		q.reporter.start(ctx)
		q.started = true
	}
	q.packer.Direct("", "")
	defer func() { q.stale = true }()

	for noPods := false; ctx.Err() == nil; {
		q.catchUp(ctx)
		if member := q.nextMember(ctx); member != nil {
			return member, nil
		}
		q.dropLonerIfMember()

		g := q.head(ctx)
		switch {
		case g != nil && (noPods || q.loner != nil && g.outranks(q.loner)):
			noPods = false
			q.try(ctx, g)
		case q.loner != nil:
			loner := q.loner
			q.loner = nil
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
				q.loner = info
			}
		}
	}
	return nil, nil //nolint:nilnil // This is how the pod queue says that it is closed.
}

// dropLonerIfMember takes a member out of the pod queue for good. Its gang
// knows of it from the informer.
func (q *queue) dropLonerIfMember() {
	if q.loner == nil || q.profiles[q.loner.Pod.Spec.SchedulerName] == nil || q.loner.Pod.Spec.NodeName != "" {
		return
	}
	if key, ok := q.dir.gangOf(q.loner.Pod); ok {
		if q.gangs[key] == nil {
			q.inbox.touch(key) // so that it is forgotten again if the pod is already gone
		}
		q.gang(key).taken.Insert(q.loner.Pod.Name)
		q.pods.DeleteNominatedPodIfExists(q.loner.Pod)
		q.pods.Done(q.loner.Pod.UID)
		q.loner = nil
	}
}

// head returns the gang to plan next, if any is due.
func (q *queue) head(ctx context.Context) *gang {
	if len(q.due.gangs) == 0 && len(q.waiting) == 0 {
		return nil
	}
	if q.stale {
		change, err := q.packer.Sync(ctx)
		if err != nil {
			utilruntime.HandleErrorWithContext(ctx, err, "Could not look at the cluster")
			q.alarm.Reset(time.Second)
			return nil
		}
		q.stale = false
		if change != topology.NoGain {
			q.pending, q.stirred = max(q.pending, stimulusOf(change)), time.Now()
		}
	}
	q.wake()

	g := q.due.first()
	if g == nil || g.need != needSurplus || q.due.minimums > 0 || q.loner != nil && g.outranks(q.loner) {
		return g
	}
	// Only surplus pods are due, and nothing of lower priority could get ahead of them.
	if wait := min(time.Until(q.stirred.Add(lull)), time.Until(g.since.Add(maxWaitForLull))); wait > 0 {
		q.alarm.Reset(wait)
		return nil
	}
	return g
}

// wake makes the waiting gangs due that a change may have helped. They do not
// rest if that would let a lesser gang or pod take the room.
func (q *queue) wake() {
	if q.pending == noStimulus {
		return
	}
	if wait := time.Until(q.restUntil); wait > 0 && !q.threatened() {
		q.alarm.Reset(wait)
		return
	}
	for g := range q.waiting {
		if g.wakeOn <= q.pending {
			q.waiting.Delete(g)
			q.makeDue(g)
		}
	}
	q.pending = noStimulus
}

func (q *queue) threatened() bool {
	first := q.due.first()
	if first == nil && q.loner == nil {
		return false
	}
	for g := range q.waiting {
		if g.wakeOn > q.pending {
			continue
		}
		if first != nil && g.place.class(first.place) < 0 || q.loner != nil && g.priority > corehelpers.PodPriority(q.loner.Pod) {
			return true
		}
	}
	return false
}

func (q *queue) rest(spent time.Duration) {
	now := time.Now()
	q.restUntil = now.Add(min(max(q.restUntil.Sub(now), 0)+restFactor*spent, maxRest))
}

func (q *queue) makeDue(g *gang) {
	if g.since.IsZero() {
		g.since = time.Now()
	}
	heap.Push(&q.due, g)
}

// stimulus is a kind of change. Each wakes the gangs that the ones before it do.
type stimulus int

const (
	noStimulus stimulus = iota
	anyEvent
	roomFreed
	nodesChanged
)

func stimulusOf(change topology.Change) stimulus {
	if change == topology.Reshaped {
		return nodesChanged
	}
	return roomFreed
}
