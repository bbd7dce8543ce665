// Package typed holds the functions that a custom controller has registered, with their
// types erased. pkg/katalog is its public face.
package typed

import (
	"context"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"
)

// Tools has the fields of katalog.Tools.
type Tools struct {
	Config   *rest.Config
	Client   dynamic.Interface
	Informer cache.SharedIndexInformer
	Recorder record.EventRecorder
}

// Hooks run beside an operator's templates. Any may be nil.
type Hooks struct {
	// OnReconcile makes its changes to the object's status in status.
	OnReconcile func(ctx context.Context, object, status map[string]any) error
	OnDelete    func(ctx context.Context, object map[string]any) error
	OnNotFound  func(ctx context.Context, key string) error
}

// A Reconciler stands in for the whole pass.
type Reconciler = func(ctx context.Context, key string) error

// A Registry has functions by the names that Katalogs use. The zero value has none.
type Registry struct {
	Hooks        map[string]func(Tools) (Hooks, error)
	Constructors map[string]func(Tools) (Reconciler, error)
}
