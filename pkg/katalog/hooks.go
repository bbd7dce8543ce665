package katalog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"coppice.dev/coppice/internal/katalog/typed"
)

// Hooks run beside an operator's templates. T is a type that the resource's JSON decodes
// into. Any hook may be nil, and any may be called more than once for the same state.
type Hooks[T any] struct {
	// OnReconcile gets the resource normalized and mutated. What it changes in the status is
	// saved, even if it fails. An error fails the pass.
	OnReconcile func(ctx context.Context, resource *T) error
	// OnDelete has to succeed before the finalizer is released.
	OnDelete func(ctx context.Context, resource *T) error
	// OnNotFound gets the key of a resource that is gone.
	OnNotFound func(ctx context.Context, key string) error
}

// WithHooks registers what builds an operator's hooks.
func WithHooks[T any](name string, build func(Tools) (Hooks[T], error)) Registration {
	return Registration{func(registry *typed.Registry) {
		registry.Hooks[name] = func(tools typed.Tools) (typed.Hooks, error) {
			hooks, err := build(Tools(tools))
			erased := typed.Hooks{OnNotFound: hooks.OnNotFound}
			if hooks.OnReconcile != nil {
				erased.OnReconcile = hooks.reconcile
			}
			if hooks.OnDelete != nil {
				erased.OnDelete = hooks.delete
			}
			return erased, err
		}
	}}
}

// reconcile saves only the keys that the hook changed, as T may know only some.
func (h Hooks[T]) reconcile(ctx context.Context, object, status map[string]any) error {
	resource, err := decode[T](object)
	if err != nil {
		return err
	}
	before, err := statusOf(resource)
	if err != nil {
		return err
	}
	failure := h.OnReconcile(ctx, resource)
	after, err := statusOf(resource)
	if err != nil {
		return errors.Join(failure, err)
	}
	for key := range before {
		if after[key] == nil {
			delete(status, key)
		}
	}
	for key, value := range after {
		if value != nil && (status[key] == nil || !reflect.DeepEqual(before[key], value)) {
			status[key] = value
		}
	}
	return failure
}

func (h Hooks[T]) delete(ctx context.Context, object map[string]any) error {
	resource, err := decode[T](object)
	if err != nil {
		return err
	}
	return h.OnDelete(ctx, resource)
}

// decode goes through JSON, so that T may have unexported fields and methods of its own.
func decode[T any](value any) (*T, error) {
	result := new(T)
	data, err := json.Marshal(value)
	if err == nil {
		err = utiljson.Unmarshal(data, result)
	}
	if err != nil {
		return nil, fmt.Errorf("read the resource as %T: %w", result, err)
	}
	return result, nil
}

func statusOf[T any](resource *T) (map[string]any, error) {
	fields, err := decode[struct {
		Status map[string]any `json:"status"`
	}](resource)
	if err != nil {
		return nil, err
	}
	return fields.Status, nil
}
