package store

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
)

// Cache is a typed view of an informer.
type Cache[T metav1.Object] struct {
	Informer cache.SharedIndexInformer
}

// Get returns the named object, or nil.
func (c Cache[T]) Get(namespace, name string) T {
	item, _, _ := c.Informer.GetStore().GetByKey(cache.NewObjectName(namespace, name).String()) // An informer's store never fails.
	obj, _ := item.(T)
	return obj
}

// Find returns the objects that match a query, in no order.
func (c Cache[T]) Find(query Query) []T {
	items, err := c.Informer.GetIndexer().ByIndex(query.index, query.value)
	if err != nil {
		panic(err) // New did not give this cache the index: a programming error.
	}
	objects := make([]T, len(items))
	for i, item := range items {
		objects[i] = item.(T)
	}
	return objects
}
