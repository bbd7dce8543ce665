package gang

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
)

// store is an informer of one type of object.
type store[T metav1.Object] struct {
	informer cache.SharedIndexInformer
}

func (s store[T]) cast(obj any) T {
	if tombstone, ok := obj.(cache.DeletedFinalStateUnknown); ok {
		obj = tombstone.Obj
	}
	typed, _ := obj.(T)
	return typed
}

// get returns an object, or nil.
func (s store[T]) get(namespace, name string) T {
	obj, _, _ := s.informer.GetStore().GetByKey(cache.NewObjectName(namespace, name).String())
	return s.cast(obj)
}

func (s store[T]) index(name string, keys func(T) []string) error {
	return s.informer.AddIndexers(cache.Indexers{name: func(obj any) ([]string, error) { return keys(s.cast(obj)), nil }})
}

func (s store[T]) lookup(index, key string) []T {
	objs, _ := s.informer.GetIndexer().ByIndex(index, key) // fails only for an index that was never added
	typed := make([]T, len(objs))
	for i, obj := range objs {
		typed[i] = s.cast(obj)
	}
	return typed
}

// trim keeps managed fields out of the cache.
func (s store[T]) trim() error {
	return s.informer.SetTransform(func(obj any) (any, error) {
		s.cast(obj).SetManagedFields(nil)
		return obj, nil
	})
}

// watch calls changed with each object that comes or goes, and with both
// versions of one that differs. If the informer has filled, watch returns only
// after changed has seen all that it holds.
func (s store[T]) watch(ctx context.Context, differs func(old, obj T) bool, changed func(T)) error {
	registration, err := s.informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(obj any) { changed(s.cast(obj)) },
		DeleteFunc: func(obj any) { changed(s.cast(obj)) },
		UpdateFunc: func(old, obj any) {
			if differs(s.cast(old), s.cast(obj)) {
				changed(s.cast(old))
				changed(s.cast(obj))
			}
		},
	})
	if err != nil {
		return fmt.Errorf("adding an event handler: %w", err)
	}
	if s.informer.HasSynced() && !cache.WaitForCacheSync(ctx.Done(), registration.HasSynced) {
		return ctx.Err()
	}
	return nil
}
