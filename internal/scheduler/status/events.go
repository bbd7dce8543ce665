package status

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	"k8s.io/klog/v2"

	"coppice.dev/coppice/internal/scheduler/directory"
	"coppice.dev/coppice/pkg/podgang"
)

// An event for each bound pod is a third of all the writes of a burst. So its events wait
// until it ends, or for maxHold.
const (
	maxHold = 30 * time.Second
	// Beyond this many, events are written at once, so that none is lost.
	maxHeldEvents = 20_000
	// While catching up, they leave room for the binds that may start at any moment.
	catchUpInterval = 2 * time.Millisecond
)

// announcer holds back the Scheduled events of all profiles.
type announcer struct {
	burst *burst
	held  chan heldEvent
}

type heldEvent struct {
	write func()
	due   time.Time
}

func newAnnouncer(ctx context.Context, burst *burst) *announcer {
	a := &announcer{burst: burst, held: make(chan heldEvent, maxHeldEvents)}
	go a.run(ctx)
	return a
}

func (a *announcer) announce(write func()) {
	if a.burst.bound(); a.burst.remaining() > 0 {
		select {
		case a.held <- heldEvent{write, time.Now().Add(maxHold)}:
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
			for wait := catchUpInterval; wait > 0; wait = min(a.burst.remaining(), time.Until(event.due)) {
				time.Sleep(wait)
			}
			event.write()
		}
	}
}

// Recorder returns one that holds back Scheduled events in a burst.
func (r *Reporter) Recorder(recorder events.EventRecorderLogger) events.EventRecorderLogger {
	return heldRecorder{recorder, r.announcer}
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
	if !isPod || reason != string(podgang.Scheduled) {
		r.EventRecorderLogger.Eventf(regarding, related, kind, reason, action, note, args...)
		return
	}
	// A reference is far smaller to hold than the pod.
	subject, text := directory.Reference(corev1.SchemeGroupVersion.WithKind("Pod"), pod), fmt.Sprintf(note, args...)
	r.announcer.announce(func() { r.EventRecorderLogger.Eventf(subject, related, kind, reason, action, "%s", text) })
}
