package dag

import (
	"context"
	"errors"
	"fmt"
	"sync"
)

// Walk visits each node as soon as the visits of all that it needs have succeeded, at
// most limit at a time. A failure holds back only the nodes that need the failed one,
// and the end of ctx holds back all. Walk returns once no visit is running, with the
// errors in graph order. It returns nil only if every node was visited.
func Walk[T comparable](ctx context.Context, nodes []T, needs func(T) []T, limit int, visit func(context.Context, T) error) error {
	order, cycles := Sort(nodes, needs)
	if len(cycles) > 0 {
		return fmt.Errorf("dependency cycle: %s", cycles[0])
	}
	type outcome struct {
		known     chan struct{}
		succeeded bool
	}
	outcomes := make(map[T]*outcome, len(order))
	for _, node := range order {
		outcomes[node] = &outcome{known: make(chan struct{})}
	}

	errs, slots := make([]error, len(order)), make(chan struct{}, max(limit, 1))
	var running sync.WaitGroup
	for i, node := range order {
		own, awaited := outcomes[node], needs(node)
		running.Go(func() {
			defer close(own.known)
			for _, need := range awaited {
				if other, ok := outcomes[need]; ok {
					if <-other.known; !other.succeeded {
						return
					}
				}
			}
			slots <- struct{}{}
			defer func() { <-slots }()
			if ctx.Err() == nil {
				errs[i] = contain(ctx, node, visit)
				own.succeeded = errs[i] == nil
			}
		})
	}
	running.Wait()
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return context.Cause(ctx)
}

// contain turns a panic into an error, as the caller cannot recover one in another goroutine.
func contain[T any](ctx context.Context, node T, visit func(context.Context, T) error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v: panic: %v", node, cause)
		}
	}()
	return visit(ctx, node)
}

// Reverse turns every edge around: the result says which of the nodes need a given one.
func Reverse[T comparable](nodes []T, needs func(T) []T) func(T) []T {
	neededBy := make(map[T][]T, len(nodes))
	for _, node := range nodes {
		for _, need := range needs(node) {
			neededBy[need] = append(neededBy[need], node)
		}
	}
	return func(node T) []T { return neededBy[node] }
}
