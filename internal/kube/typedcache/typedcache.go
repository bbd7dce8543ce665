// Package typedcache reads an informer's cache without type assertions.
package typedcache

import "k8s.io/client-go/tools/cache"

// A View is an informer that caches objects of type T, after any transform.
type View[T any] struct {
	Informer cache.SharedIndexInformer
}

// Get returns the named object, or nil.
func (v View[T]) Get(namespace, name string) T {
	return v.ByKey(cache.NewObjectName(namespace, name).String())
}

// ByKey returns the object with the key NAMESPACE/NAME or NAME, or nil.
func (v View[T]) ByKey(key string) T {
	item, _, _ := v.Informer.GetStore().GetByKey(key) // An informer's store never fails.
	object, _ := item.(T)
	return object
}

// List returns every object, in no order.
func (v View[T]) List() []T { return typed[T](v.Informer.GetStore().List()) }

// Indexed returns the objects that have a value in an index, in no order. The index must exist.
func (v View[T]) Indexed(index, value string) []T {
	items, err := v.Informer.GetIndexer().ByIndex(index, value)
	if err != nil {
		panic(err)
	}
	return typed[T](items)
}

// Watch calls changed for each event. Before is nil for a new object, and after for a deleted one.
func (v View[T]) Watch(changed func(before, after T)) (cache.ResourceEventHandlerRegistration, error) {
	var none T
	return v.Informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(item any) { changed(none, item.(T)) },
		UpdateFunc: func(before, after any) { changed(before.(T), after.(T)) },
		DeleteFunc: func(item any) {
			if tombstone, ok := item.(cache.DeletedFinalStateUnknown); ok {
				item = tombstone.Obj
			}
			if last, ok := item.(T); ok {
				changed(last, none)
			}
		},
	})
}

func typed[T any](items []any) []T {
	objects := make([]T, len(items))
	for i, item := range items {
		objects[i] = item.(T)
	}
	return objects
}
