package fetch

import (
	"context"
	"sync"
	"time"
)

// flightTimeout limits a whole fetch. It is what Helm allows for a download.
const flightTimeout = 2 * time.Minute

// flights lets concurrent callers share one call. Unlike with singleflight, the
// call outlives any one caller's context, and is cancelled when the last has left.
type flights[K comparable, V any] struct {
	mu      sync.Mutex
	current map[K]*flight[V]
}

type flight[V any] struct {
	waiters int
	cancel  context.CancelFunc
	// done is closed once value and err are set.
	done  chan struct{}
	value V
	err   error
}

// share returns the result of the call under way for key, or of a new one.
func (fs *flights[K, V]) share(ctx context.Context, key K, call func(context.Context) (V, error)) (V, error) {
	var none V
	if err := ctx.Err(); err != nil {
		return none, err
	}
	f := fs.join(ctx, key, call)
	defer fs.leave(key, f)
	select {
	case <-f.done:
		return f.value, f.err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

func (fs *flights[K, V]) join(ctx context.Context, key K, call func(context.Context) (V, error)) *flight[V] {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if f := fs.current[key]; f != nil && !f.landed() {
		f.waiters++
		return f
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flightTimeout)
	f := &flight[V]{waiters: 1, cancel: cancel, done: make(chan struct{})}
	if fs.current == nil {
		fs.current = map[K]*flight[V]{}
	}
	fs.current[key] = f
	go func() {
		defer close(f.done)
		if f.value, f.err = call(ctx); f.err != nil && ctx.Err() != nil {
			f.err = errTimeout // If it was cancelled instead, nobody is left to read this.
		}
	}()
	return f
}

func (fs *flights[K, V]) leave(key K, f *flight[V]) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if f.waiters--; f.waiters > 0 {
		return
	}
	f.cancel()
	if fs.current[key] == f {
		delete(fs.current, key)
	}
}

func (f *flight[V]) landed() bool {
	select {
	case <-f.done:
		return true
	default:
		return false
	}
}
