package operator

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"

	"coppice.dev/coppice/internal/kube/fairqueue"
)

const (
	firstRetry   = 10 * time.Millisecond
	slowestRetry = 30 * time.Second
	// ownerRetry caps the back-off while the API server has yet to learn an owner's kind.
	ownerRetry = 2 * time.Second
)

// A Reconciler moves whatever key stands for towards its desired state. It
// returns errors rather than logging them.
type Reconciler[K comparable] func(ctx context.Context, key K) (Result, error)

// Result says when a key needs attention even if no event arrives.
type Result struct {
	// RequeueAfter is ignored unless positive.
	RequeueAfter time.Duration
}

// OrAfter returns a result that is due after wait at the latest, if that is positive.
func (r Result) OrAfter(wait time.Duration) Result {
	if wait > 0 && (r.RequeueAfter <= 0 || wait < r.RequeueAfter) {
		r.RequeueAfter = wait
	}
	return r
}

// Options configure an Operator.
type Options struct {
	// Name identifies the operator in logs, metrics and health reports.
	Name string
	// Workers is the initial size of the pool, at least 1.
	Workers int
	// StartAfter, if not nil, delays the operator until it is closed.
	StartAfter <-chan struct{}
	// FirstRetry and SlowestRetry bound the back-off of a key that fails. Zero means 10 ms and 30 s.
	FirstRetry, SlowestRetry time.Duration
	// OnChange, if not nil, is called after each reconcile and change of State. It must not block.
	OnChange func()
	// Subject is what the health routes show as the operator's resources, if it has any.
	Subject Subject
}

// A Subject is the kind that an operator's keys stand for, or are parts of.
type Subject struct {
	Kind  schema.GroupVersionKind
	Store cache.Store
}

// An Operator feeds keys of type K to a Reconciler.
type Operator[K comparable] struct {
	options   Options
	reconcile Reconciler[K]
	queue     workqueue.TypedRateLimitingInterface[K]
	sources   []source
	pool      *pool
	*monitor

	// expected maps a K to the *expectations that its last reconcile left.
	expected sync.Map
}

// New returns an operator that does nothing until Run is called.
func New[K comparable](options Options, reconcile Reconciler[K]) *Operator[K] {
	o := &Operator[K]{
		options:   options,
		reconcile: reconcile,
		queue:     fairqueue.New(namespaceOf[K], cmp.Or(options.FirstRetry, firstRetry), cmp.Or(options.SlowestRetry, slowestRetry)),
		pool:      newPool(options.Workers),
	}
	o.monitor = newMonitor(options, o.queue.Len, o.pool)
	return o
}

// Enqueue asks for key to be reconciled. Repeated requests are merged.
func (o *Operator[K]) Enqueue(key K) { o.queue.Add(key) }

// Resize changes the number of workers, at any time. Running reconciles finish.
func (o *Operator[K]) Resize(workers int) { o.pool.resize(workers) }

// SetPaused stops or resumes the taking of keys. The queue goes on filling, and running reconciles finish.
func (o *Operator[K]) SetPaused(paused bool) { o.pool.setPaused(paused) }

// Subject returns the one in the options.
func (o *Operator[K]) Subject() Subject { return o.options.Subject }

// Run works until ctx ends and the running reconciles have returned. It may be
// called once.
func (o *Operator[K]) Run(ctx context.Context) error {
	ctx = klog.NewContext(ctx, klog.FromContext(ctx).WithValues("operator", o.options.Name))
	defer o.setState(StateStopped)
	defer o.queue.ShutDown()
	context.AfterFunc(ctx, o.queue.ShutDown)

	if o.options.StartAfter != nil {
		select {
		case <-o.options.StartAfter:
		case <-ctx.Done():
			return nil
		}
	}
	unsubscribe, err := subscribe(ctx, o.sources)
	defer unsubscribe()
	if err != nil {
		return fmt.Errorf("operator %s: %w", o.options.Name, err)
	}

	o.setState(StateRunning)
	for o.pool.acquire(ctx) {
		key, shutdown := o.queue.Get()
		// The pool may have shrunk while the queue was empty.
		if shutdown || !o.pool.acquire(ctx) {
			break
		}
		o.pool.run(func() {
			defer o.queue.Done(key)
			o.process(ctx, key)
		})
	}
	o.pool.wait()
	return nil
}

// process reconciles key, unless its caches lag, and decides when it is next due.
func (o *Operator[K]) process(ctx context.Context, key K) {
	if earlier, ok := o.expected.Load(key); ok {
		if wait := earlier.(*expectations).wait(time.Now()); wait > 0 {
			o.queue.AddAfter(key, wait)
			return
		}
		o.expected.Delete(key)
	}

	logger := klog.FromContext(ctx).WithValues("key", key)
	expected := &expectations{}
	start := time.Now()
	result, err := o.contain(withExpectations(klog.NewContext(ctx, logger), expected), key)
	if ctx.Err() != nil {
		return
	}
	// A conflict is how optimistic locking works, not a sign of ill health.
	if apierrors.IsConflict(err) {
		logger.V(4).Info("Retrying after a conflict", "err", err)
		o.observe(time.Since(start), nil)
	} else {
		if err != nil {
			logger.Error(err, "Reconcile failed")
		}
		o.observe(time.Since(start), err)
	}

	wrote := expected.seal(time.Now())
	if wrote {
		o.expected.Store(key, expected)
	}
	if result.RequeueAfter > 0 {
		o.queue.AddAfter(key, result.RequeueAfter)
	}
	if err != nil {
		if o.queue.AddRateLimited(key); IsUnknownOwner(err) {
			o.queue.AddAfter(key, ownerRetry)
		}
		return
	}
	o.queue.Forget(key)
	if wrote {
		o.queue.Add(key)
	}
}

// IsUnknownOwner reports whether the API server refused an owner reference for its kind. One that
// polices them does so for up to 30 seconds after it starts, or after a CRD is installed.
func IsUnknownOwner(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), "cannot find RESTMapping")
}

// contain calls the reconciler and turns a panic into an error.
func (o *Operator[K]) contain(ctx context.Context, key K) (result Result, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
			klog.FromContext(ctx).Error(nil, "Reconciler panicked", "stack", string(debug.Stack()))
		}
	}()
	return o.reconcile(ctx, key)
}
