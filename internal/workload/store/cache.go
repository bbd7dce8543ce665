package store

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"coppice.dev/coppice/internal/kube/typedcache"
)

// Cache is a typed view of an informer.
type Cache[T metav1.Object] struct{ typedcache.View[T] }

// Find returns the objects that match a query, in no order.
func (c Cache[T]) Find(query Query) []T { return c.Indexed(query.index, query.value) }
