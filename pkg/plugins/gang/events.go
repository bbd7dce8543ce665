package gang

import (
	"context"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// An event for each bound pod is a third of all that a burst of pods costs the API
// server. So the events beyond a burst's first few wait until it pauses, or for maxHold.
const (
	promptEvents = 32
	bindingPause = 500 * time.Millisecond
	maxHold      = 30 * time.Second
	// Beyond this many, events are written at once, so that none is lost.
	maxHeldEvents = 20_000
	// While catching up, they leave room for the binds that may start at any moment.
	catchUpInterval = 2 * time.Millisecond
)

// announcer holds back the Scheduled events of all profiles.
type announcer struct {
	held chan heldEvent

	mu sync.Mutex
	// pauseAt is when the burst is over if no other pod is bound, and burst how many were.
	pauseAt time.Time
	burst   int
}

type heldEvent struct {
	write func()
	due   time.Time
}

func newAnnouncer(ctx context.Context) *announcer {
	a := &announcer{held: make(chan heldEvent, maxHeldEvents)}
	go a.run(ctx)
	return a
}

func (a *announcer) announce(write func()) {
	now := time.Now()
	a.mu.Lock()
	if now.After(a.pauseAt) {
		a.burst = 0
	}
	a.pauseAt, a.burst = now.Add(bindingPause), a.burst+1
	prompt := a.burst <= promptEvents
	a.mu.Unlock()

	if !prompt {
		select {
		case a.held <- heldEvent{write, now.Add(maxHold)}:
			return
		default:
		}
	}
	write()
}

func (a *announcer) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case event := <-a.held:
			for wait := catchUpInterval; wait > 0; wait = min(a.untilPause(), time.Until(event.due)) {
				time.Sleep(wait)
			}
			event.write()
		}
	}
}

func (a *announcer) untilPause() time.Duration {
	a.mu.Lock()
	defer a.mu.Unlock()
	return time.Until(a.pauseAt)
}

// announcing is a profile whose Scheduled events go through an announcer.
type announcing struct {
	framework.Framework
	announcer *announcer
}

func (p announcing) EventRecorder() events.EventRecorderLogger {
	return heldRecorder{p.Framework.EventRecorder(), p.announcer}
}

type heldRecorder struct {
	events.EventRecorderLogger
	announcer *announcer
}

func (r heldRecorder) WithLogger(logger klog.Logger) events.EventRecorderLogger {
	return heldRecorder{r.EventRecorderLogger.WithLogger(logger), r.announcer}
}

func (r heldRecorder) Eventf(regarding, related runtime.Object, kind, reason, action, note string, args ...any) {
	pod, isPod := regarding.(*corev1.Pod)
	if !isPod || reason != reasonScheduled {
		r.EventRecorderLogger.Eventf(regarding, related, kind, reason, action, note, args...)
		return
	}
	// A reference is far smaller to hold than the pod.
	subject, text := reference(corev1.SchemeGroupVersion.WithKind("Pod"), pod), fmt.Sprintf(note, args...)
	r.announcer.announce(func() { r.EventRecorderLogger.Eventf(subject, related, kind, reason, action, "%s", text) })
}
