package gang

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/client-go/util/workqueue"
	fwk "k8s.io/kube-scheduler/framework"

	"coppice.dev/coppice/internal/kube/fairqueue"
	"coppice.dev/coppice/pkg/client/clientset/versioned"
	"coppice.dev/coppice/pkg/podgang"
)

// The reasons that are not the planner's.
const (
	reasonScheduled      = "Scheduled"
	reasonWaitingForPods = "WaitingForPods"
	reasonWaitingForBase = "WaitingForBaseGang"
	reasonInvalidGang    = "InvalidGang"
	reasonPreempting     = "Preempting"
	reasonReserved       = "Reserved"
	reasonPlanAborted    = "PlanAborted"
	reasonBindFailed     = "BindFailed"
)

// passingTime is how long a passing state must last to be worth a write.
const passingTime = time.Second

// In a burst, the news that a gang is placed waits for up to maxQuiet, unless the gang says
// otherwise, and pods' explanations are written burstInterval apart.
const (
	maxQuiet      = 10 * time.Second
	burstInterval = 250 * time.Millisecond
)

// verdict is why a gang's pending pods wait. It is empty while they do not.
type verdict struct {
	reason, message string
	passing         bool // every gang is like this for a moment
}

// report is what should be on a gang and its pods.
type report struct {
	verdict
	remark       string
	whole        bool
	pending      bool // it wants a minimum that it lacks
	pendingSince time.Time
	wholeSince   time.Time
	score        *float64
	pods, strays []*corev1.Pod
	nominations  map[string]string // by pod name
	due          time.Time
	told         told
}

// told is the latest event on a gang's stand-in.
type told struct {
	subject types.UID
	reason  string
}

// subject is a gang, or with a name one of its pods.
type subject struct {
	gang podgang.Key
	pod  string
}

// lane is a queue of writes with a rate of its own, in which namespaces take turns.
type lane struct {
	workqueue.TypedRateLimitingInterface[subject]
	rate flowcontrol.RateLimiter
}

// reporter writes reports in the background, where they differ from what is there.
type reporter struct {
	handle fwk.Handle
	client versioned.Interface
	dir    *directory

	// Binding must not queue behind explanations. So pods hear of a new reason more
	// slowly than gangs do, and new numbers under the same reason go slowest of all.
	gangs, pods, rewordings lane
	burst                   burst

	mu      sync.Mutex
	reports map[podgang.Key]report
}

func newReporter(handle fwk.Handle, client versioned.Interface, dir *directory) *reporter {
	newLane := func(rate flowcontrol.RateLimiter) lane {
		return lane{fairqueue.New(func(s subject) string { return s.gang.Namespace }, 20*time.Millisecond, time.Minute), rate}
	}
	return &reporter{
		handle: handle, client: client, dir: dir, reports: map[podgang.Key]report{},
		gangs:      newLane(flowcontrol.NewFakeAlwaysRateLimiter()),
		pods:       newLane(flowcontrol.NewTokenBucketRateLimiter(20, 1000)),
		rewordings: newLane(flowcontrol.NewTokenBucketRateLimiter(5, 200)),
	}
}

func (r *reporter) start(ctx context.Context) {
	for _, l := range []*lane{&r.gangs, &r.gangs, &r.pods, &r.rewordings} {
		go r.work(ctx, l)
		context.AfterFunc(ctx, l.ShutDown)
	}
}

func (r *reporter) set(key podgang.Key, next report) {
	r.mu.Lock()
	last, known := r.reports[key]
	if next.passing {
		next.due = last.due
		if last.reason != next.reason {
			next.due = time.Now().Add(passingTime)
		}
	}
	if next.reason != "" {
		next.told = last.told
	}
	if next.pendingSince = last.pendingSince; next.pending && !last.pending {
		next.pendingSince = time.Now()
	}
	if next.wholeSince = last.wholeSince; next.whole && !last.whole {
		next.wholeSince = time.Now()
	}
	r.reports[key] = next
	r.mu.Unlock()

	if known && last.verdict == next.verdict && last.remark == next.remark && last.whole == next.whole &&
		slices.Equal(last.pods, next.pods) && slices.Equal(last.strays, next.strays) && maps.Equal(last.nominations, next.nominations) {
		return
	}
	r.gangs.AddAfter(subject{gang: key}, time.Until(next.due))
	for _, pod := range next.strays {
		r.pods.Add(subject{key, pod.Name})
	}
	if next.reason != "" {
		// Nominations are how a restart finds the room that victims have left, so they do not wait.
		l := &r.pods
		if !maps.Equal(last.nominations, next.nominations) {
			l = &r.gangs
		}
		for _, pod := range next.pods {
			l.AddAfter(subject{key, pod.Name}, time.Until(next.due))
		}
	}
}

func (r *reporter) recheck(key podgang.Key) { r.gangs.Add(subject{gang: key}) }

func (r *reporter) forget(key podgang.Key) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.reports, key)
}

func (r *reporter) work(ctx context.Context, l *lane) {
	for {
		s, closed := l.Get()
		if closed {
			return
		}
		if err := r.sync(ctx, l, s); err == nil || apierrors.IsNotFound(err) || ctx.Err() != nil {
			l.Forget(s)
		} else {
			if !apierrors.IsConflict(err) {
				utilruntime.HandleErrorWithContext(ctx, err, "Could not report on a gang; will try again", "gang", s.gang, "pod", s.pod)
			}
			l.AddRateLimited(s)
		}
		l.Done(s)
	}
}

func (r *reporter) sync(ctx context.Context, l *lane, s subject) error {
	r.mu.Lock()
	want, ok := r.reports[s.gang]
	r.mu.Unlock()
	if !ok {
		return nil
	}
	if wait := time.Until(want.due); wait > 0 {
		l.AddAfter(s, wait)
		return nil
	}

	var w *write
	if s.pod == "" {
		w = r.gangWrite(s.gang, want)
	} else {
		w = r.podWrite(s, want)
	}
	switch {
	case w == nil:
		return nil
	case w.rewording && l != &r.rewordings:
		r.rewordings.Add(s)
		return nil
	}
	if wait := min(r.burst.remaining(), time.Until(want.wholeSince.Add(maxQuiet))); w.confirming && wait > 0 {
		l.AddAfter(s, wait)
		return nil
	}
	if err := w.do(ctx); err != nil {
		return err
	}
	if l != &r.gangs {
		time.Sleep(min(r.burst.remaining(), burstInterval))
	}
	return l.rate.Wait(ctx)
}
