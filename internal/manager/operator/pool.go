package operator

import (
	"context"
	"sync"
)

// pool limits how many jobs run at once. One dispatcher calls acquire and run in
// turn; anyone may resize. Idle workers cost nothing, as a worker is a permit.
type pool struct {
	jobs sync.WaitGroup
	// changed wakes the dispatcher when there may be room.
	changed chan struct{}

	mu         sync.Mutex
	size, busy int
	paused     bool
}

func newPool(size int) *pool {
	return &pool{size: max(size, 1), changed: make(chan struct{}, 1)}
}

// acquire waits for a free worker, and reports false if ctx ends first.
func (p *pool) acquire(ctx context.Context) bool {
	for ctx.Err() == nil {
		if p.hasRoom() {
			return true
		}
		select {
		case <-p.changed:
		case <-ctx.Done():
		}
	}
	return false
}

func (p *pool) run(job func()) {
	p.update(func() { p.busy++ })
	p.jobs.Go(func() {
		defer p.update(func() { p.busy-- })
		job()
	})
}

func (p *pool) resize(size int) { p.update(func() { p.size = max(size, 1) }) }

func (p *pool) setPaused(paused bool) { p.update(func() { p.paused = paused }) }

func (p *pool) hasRoom() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return !p.paused && p.busy < p.size
}

func (p *pool) wait() { p.jobs.Wait() }

func (p *pool) load() (size, busy int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.size, p.busy
}

func (p *pool) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	select {
	case p.changed <- struct{}{}:
	default:
	}
}
