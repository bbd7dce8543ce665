package packing

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"
)

// policy decides where gangs go.
type policy interface {
	// observe reports a change in a host's free GPUs.
	observe(host, free int, now time.Duration)
	// place returns a host for each pod, group by group, or nil if the gang does not fit.
	place(ctx context.Context, s shape) ([]int, error)
}

// outcome is what a policy made of a trace, after the warm-up.
type outcome struct {
	// Overall use falls short of the offered load only by the work that is left
	// over at the end. Use while some gang waits shows how much room is stranded.
	overall, contended gpuTime
	// The waits are those of whole-rack gangs and of the rest. A gang that never
	// starts counts with its wait so far.
	rackWaits, otherWaits []time.Duration
	// waiting is how many gangs never started.
	waiting int
}

// gpuTime is in GPU-hours.
type gpuTime struct{ held, total float64 }

func (t *gpuTime) add(d time.Duration, held, total int) {
	t.held += d.Hours() * float64(held)
	t.total += d.Hours() * float64(total)
}

func (t gpuTime) use() float64 { return t.held / t.total }

type running struct {
	shape
	hosts []int
	until time.Duration
}

// replay is a cluster and its queue, in simulated time.
type replay struct {
	scenario
	outcome
	policy policy
	free   fleet
	held   int // GPUs

	now     time.Duration
	queue   []gang    // oldest first
	running []running // soonest to leave first
	// misfits are the shapes that have not fitted since a gang last left. Asking
	// again would get the same answer.
	misfits map[shape]bool
}

func (s scenario) replay(ctx context.Context, arrivals []gang, p policy) (outcome, error) {
	r := &replay{scenario: s, policy: p, free: newFleet(s.hosts), misfits: map[shape]bool{}}
	for {
		arrival, departure := s.end, s.end
		if len(arrivals) > 0 {
			arrival = arrivals[0].arrival
		}
		if len(r.running) > 0 {
			departure = r.running[0].until
		}
		r.advance(min(arrival, departure, s.end))
		switch r.now {
		case s.end:
			for _, g := range r.queue {
				r.recordWait(g)
			}
			r.waiting = len(r.queue)
			return r.outcome, nil
		case departure:
			r.leave()
		default:
			r.queue, arrivals = append(r.queue, arrivals[0]), arrivals[1:]
		}
		if err := cmp.Or(r.admit(ctx), ctx.Err()); err != nil {
			return outcome{}, err
		}
	}
}

func (r *replay) advance(to time.Duration) {
	measured := max(to-max(r.now, r.warmUp), 0)
	r.overall.add(measured, r.held, r.hosts*gpusPerHost)
	if len(r.queue) > 0 {
		r.contended.add(measured, r.held, r.hosts*gpusPerHost)
	}
	r.now = to
}

// admit starts every gang that fits, oldest first. No room is held for one that does not.
func (r *replay) admit(ctx context.Context) error {
	waiting := r.queue[:0]
	for _, g := range r.queue {
		if !r.misfits[g.shape] {
			started, err := r.start(ctx, g)
			if err != nil {
				return fmt.Errorf("placing %+v at %v: %w", g.shape, r.now, err)
			}
			if started {
				continue
			}
			r.misfits[g.shape] = true
		}
		waiting = append(waiting, g)
	}
	r.queue = waiting
	return nil
}

func (r *replay) start(ctx context.Context, g gang) (bool, error) {
	hosts, err := r.policy.place(ctx, g.shape)
	if hosts == nil || err != nil {
		return false, err
	}
	if err := r.free.take(g.shape, hosts); err != nil {
		return false, err
	}
	r.announce(hosts)

	until := r.now + g.duration
	at, _ := slices.BinarySearchFunc(r.running, until, func(other running, t time.Duration) int { return cmp.Compare(other.until, t) })
	r.running = slices.Insert(r.running, at, running{g.shape, hosts, until})
	r.held += g.size()
	r.recordWait(g)
	return true, nil
}

func (r *replay) leave() {
	gone := r.running[0]
	r.running = r.running[1:]
	r.free.release(gone.shape, gone.hosts)
	r.announce(gone.hosts)
	r.held -= gone.size()
	clear(r.misfits)
}

func (r *replay) announce(hosts []int) {
	for _, host := range hosts {
		r.policy.observe(host, r.free[host], r.now)
	}
}

func (r *replay) recordWait(g gang) {
	switch {
	case g.arrival < r.warmUp:
	case g.shape == wholeRack:
		r.rackWaits = append(r.rackWaits, r.now-g.arrival)
	default:
		r.otherWaits = append(r.otherWaits, r.now-g.arrival)
	}
}
