package operator

import (
	"context"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/client-go/tools/cache"
)

const (
	shortestPoll = 5 * time.Millisecond
	longestPoll  = time.Second
	// expectationLimit frees a key whose write can never show, as after etcd is
	// restored from a backup. The controllers of Kubernetes wait as long.
	expectationLimit = 5 * time.Minute
)

// Expect tells the runtime that the reconcile which received ctx made a write.
// Its key is reconciled again once seen reports true, and no sooner, whatever
// events arrive. Seen is polled, so it must be cheap.
func Expect(ctx context.Context, seen func() bool) {
	if e, ok := ctx.Value(expectationsKey{}).(*expectations); ok {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.pending = append(e.pending, seen)
	}
}

// ExpectWrite expects an informer's store to catch up with the object that a
// create, update or patch returned. It compares resource versions instead of
// counting events, so it is not misled by an object that is gone again at once.
func ExpectWrite(ctx context.Context, store cache.Store, written metav1.Object) {
	namespace, name, version := written.GetNamespace(), written.GetName(), written.GetResourceVersion()
	Expect(ctx, func() bool {
		current := store.LastStoreSyncResourceVersion()
		if current == "" {
			// With the client's AtomicFIFO gate off, only objects have versions.
			if obj := lookUp(store, namespace, name); obj != nil {
				current = obj.GetResourceVersion()
			}
		}
		order, err := resourceversion.CompareResourceVersion(current, version)
		return err == nil && order >= 0
	})
}

// ExpectDeletion expects an informer's store to show an object as gone or going.
func ExpectDeletion(ctx context.Context, store cache.Store, deleted metav1.Object) {
	namespace, name, uid := deleted.GetNamespace(), deleted.GetName(), deleted.GetUID()
	Expect(ctx, func() bool {
		obj := lookUp(store, namespace, name)
		return obj == nil || obj.GetUID() != uid || obj.GetDeletionTimestamp() != nil
	})
}

func lookUp(store cache.Store, namespace, name string) metav1.Object {
	item, _, _ := store.GetByKey(cache.NewObjectName(namespace, name).String()) // An informer's store never fails.
	obj, _ := item.(metav1.Object)
	return obj
}

type expectationsKey struct{}

// expectations are the writes of one reconcile that the caches do not show yet.
type expectations struct {
	mu      sync.Mutex
	pending []func() bool
	since   time.Time
}

func withExpectations(ctx context.Context, e *expectations) context.Context {
	return context.WithValue(ctx, expectationsKey{}, e)
}

// seal marks the end of the reconcile, and reports whether it expects anything.
func (e *expectations) seal(now time.Time) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.since = now
	return len(e.pending) > 0
}

// wait returns how long to pause before asking again, or 0 if all is seen.
func (e *expectations) wait(now time.Time) time.Duration {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.pending = slices.DeleteFunc(e.pending, func(seen func() bool) bool { return seen() })
	waited := now.Sub(e.since)
	if len(e.pending) == 0 || waited > expectationLimit {
		return 0
	}
	return min(max(waited, shortestPoll), longestPoll)
}
