package operator

import (
	"context"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/tools/cache"
)

type source struct {
	informer cache.SharedInformer
	handler  cache.ResourceEventHandler
}

// Watch has o call changed for each event of an informer that caches *T. Before
// is nil for an object seen for the first time, and after is nil for a deleted
// one. Changed typically calls Enqueue, and must not block or modify the objects.
//
// Call Watch before Run. The subscription lasts only while o runs.
func Watch[T any, K comparable](o *Operator[K], informer cache.SharedInformer, changed func(before, after *T)) {
	o.sources = append(o.sources, source{informer, cache.ResourceEventHandlerFuncs{
		AddFunc:    func(obj any) { changed(nil, obj.(*T)) },
		UpdateFunc: func(before, after any) { changed(before.(*T), after.(*T)) },
		DeleteFunc: func(obj any) {
			if tombstone, ok := obj.(cache.DeletedFinalStateUnknown); ok {
				obj = tombstone.Obj
			}
			if last, ok := obj.(*T); ok {
				changed(last, nil)
			}
		},
	}})
}

// WatchEach is Watch for handlers that only ask whom an object concerns. It calls
// visit for both sides of a change, as an edit can move an object between keys.
func WatchEach[T any, K comparable](o *Operator[K], informer cache.SharedInformer, visit func(*T)) {
	Watch(o, informer, func(before, after *T) {
		if before != nil {
			visit(before)
		}
		if after != nil {
			visit(after)
		}
	})
}

// subscribe adds the handlers, then waits until they have seen their caches or
// ctx ends. The caller must unsubscribe even after an error.
func subscribe(ctx context.Context, sources []source) (unsubscribe func(), err error) {
	var registrations []cache.ResourceEventHandlerRegistration
	unsubscribe = func() {
		for i, registration := range registrations {
			if err := sources[i].informer.RemoveEventHandler(registration); err != nil {
				utilruntime.HandleErrorWithContext(ctx, err, "Could not remove an event handler")
			}
		}
	}
	for _, source := range sources {
		registration, err := source.informer.AddEventHandler(source.handler)
		if err != nil {
			return unsubscribe, err
		}
		registrations = append(registrations, registration)
	}
	for _, registration := range registrations {
		select {
		case <-registration.HasSyncedChecker().Done():
		case <-ctx.Done():
		}
	}
	return unsubscribe, nil
}
