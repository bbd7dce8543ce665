package directory

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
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
	return s.castAll(objs)
}

func (s store[T]) all() []T { return s.castAll(s.informer.GetStore().List()) }

func (s store[T]) castAll(objs []any) []T {
	typed := make([]T, len(objs))
	for i, obj := range objs {
		typed[i] = s.cast(obj)
	}
	return typed
}

func (s store[T]) indexByNamespace() error {
	if _, has := s.informer.GetIndexer().GetIndexers()[cache.NamespaceIndex]; has {
		return nil
	}
	return s.informer.AddIndexers(cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc})
}

func (s store[T]) inNamespace(namespace string) []T { return s.lookup(cache.NamespaceIndex, namespace) }

// reduce has only what keep returns of each object cached.
func (s store[T]) reduce(keep func(T) T) error {
	return s.informer.SetTransform(func(obj any) (any, error) { return keep(s.cast(obj)), nil })
}

// decodeInto gives a store an informer for a resource that we have a type for, but no client.
func decodeInto[E any, T interface {
	*E
	metav1.Object
}](s *store[T], client dynamic.Interface, resource schema.GroupVersionResource) error {
	s.informer = dynamicinformer.NewFilteredDynamicInformer(client, resource, metav1.NamespaceAll, 0, cache.Indexers{}, nil).Informer()
	return s.informer.SetTransform(func(obj any) (any, error) {
		raw, ok := obj.(*unstructured.Unstructured)
		if !ok {
			return obj, nil
		}
		raw.SetManagedFields(nil)
		typed := T(new(E))
		// One odd object must not stop the informer, so it is cached as far as it was read.
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(raw.Object, typed); err != nil {
			utilruntime.HandleError(fmt.Errorf("reading %s %s/%s: %w", resource.GroupResource(), raw.GetNamespace(), raw.GetName(), err))
		}
		return typed, nil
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
