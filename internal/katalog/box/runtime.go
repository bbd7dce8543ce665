package box

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"
	"k8s.io/klog/v2"

	"coppice.dev/coppice/internal/dag"
	"coppice.dev/coppice/internal/katalog/kinds"
	"coppice.dev/coppice/internal/katalog/oncop"
	"coppice.dev/coppice/internal/katalog/spec"
	"coppice.dev/coppice/internal/katalog/typed"
	"coppice.dev/coppice/internal/manager/report"
)

// stopGrace is how long users' code that ignores its context can hold up the others' end.
// Twice that is within the margin by which a lost lease outlasts its leader's notice.
const stopGrace = 2 * time.Second

// A Runtime is the boxes of one process.
type Runtime struct {
	// Boxes are each after those that it depends on.
	Boxes []*Box

	server *rest.Config
	kinds  *kinds.Registry
	remote *oncop.Client
	// shared are the workers of the operators with queue.shared.
	shared        *semaphore.Weighted
	sharedWorkers int

	broadcaster record.EventBroadcaster
	sink        record.EventSink
	recorder    record.EventRecorder
}

// New builds a box for each enabled operator, and calls its registered functions.
func New(server *rest.Config, set *spec.Set, code typed.Registry) (*Runtime, error) {
	server = rest.CopyConfig(server)
	server.ContentType, server.AcceptContentTypes = runtime.ContentTypeJSON, runtime.ContentTypeJSON
	registry, kindsErr := kinds.New(server)
	core, coreErr := corev1client.NewForConfig(server)
	if err := errors.Join(kindsErr, coreErr); err != nil {
		return nil, fmt.Errorf("build API clients: %w", err)
	}
	r := &Runtime{
		server: server, kinds: registry, remote: oncop.NewClient(),
		// A busy resource's Reconciled events must not use up the allowance of its warnings.
		broadcaster: record.NewBroadcaster(record.WithCorrelatorOptions(record.CorrelatorOptions{
			LRUCacheSize: report.RememberedEvents,
			SpamKeyFunc:  func(event *corev1.Event) string { return string(event.InvolvedObject.UID) + event.Reason },
		})),
		sink: &corev1client.EventSinkImpl{Interface: core.Events(metav1.NamespaceAll)},
	}
	r.recorder = r.broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: "coppice"})

	for _, operator := range set.Operators {
		b, err := newBox(r, operator, code)
		if err != nil {
			return nil, err
		}
		if r.Boxes = append(r.Boxes, b); operator.Queue.Shared {
			r.sharedWorkers = max(r.sharedWorkers, b.mostWorkers())
		}
	}
	r.shared = semaphore.NewWeighted(int64(r.sharedWorkers))
	for _, b := range r.Boxes {
		if err := b.connect(); err != nil {
			return nil, fmt.Errorf("operator %s: %w", b.Spec.Name, err)
		}
	}
	return r, nil
}

// box returns nil for an operator that is disabled.
func (r *Runtime) box(name string) *Box {
	if i := slices.IndexFunc(r.Boxes, func(b *Box) bool { return b.Spec.Name == name }); i >= 0 {
		return r.Boxes[i]
	}
	return nil
}

// RunCaches keeps the caches current until ctx ends. A standby runs it too.
func (r *Runtime) RunCaches(ctx context.Context) { r.kinds.Run(ctx) }

// Run runs the operators until ctx ends, and then stops each before those that it depends on.
func (r *Runtime) Run(ctx context.Context) error {
	r.broadcaster.StartRecordingToSink(r.sink)
	defer r.broadcaster.Shutdown()
	life, stopAll := context.WithCancel(context.WithoutCancel(ctx))
	defer stopAll()

	var running sync.WaitGroup
	stops := map[*Box]func(){}
	for _, b := range r.Boxes {
		own, cancel := context.WithCancel(life)
		stopped := make(chan struct{})
		running.Go(func() {
			defer close(stopped)
			b.run(own)
		})
		stops[b] = func() { cancel(); <-stopped }
	}

	<-ctx.Done()
	for _, b := range r.Boxes {
		b.retire()
	}
	impatient := time.AfterFunc(stopGrace, stopAll)
	defer impatient.Stop()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		// It fails only when its patience ends, and then all have been told to stop.
		_ = dag.Walk(life, r.Boxes, func(b *Box) []*Box { return b.dependents }, len(r.Boxes), func(_ context.Context, b *Box) error {
			stops[b]()
			return nil
		})
		running.Wait()
	}()
	select {
	case <-ended:
	case <-time.After(2 * stopGrace):
		klog.FromContext(ctx).Error(nil, "Leaving behind a hook or reconciler that ignores its context")
	}
	return nil
}
