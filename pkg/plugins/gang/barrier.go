package gang

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
)

const barrierKey fwk.StateKey = Name + "/barrier"

// Barrier is the last thing between a plan's members and Bind. Volumes and
// devices are provisioned after Permit, which can take minutes and can fail, so
// members wait for each other once more when theirs are ready.
type Barrier struct {
	mu      sync.Mutex
	missing int
	settled chan struct{}
	broken  string // why; read it after settled is closed
}

// NewBarrier returns one that opens when so many members have arrived.
func NewBarrier(members int) *Barrier {
	return &Barrier{missing: members, settled: make(chan struct{})}
}

// Clone returns the barrier itself, which all members share.
func (b *Barrier) Clone() fwk.StateData { return b }

// pass waits until every member has arrived, or one never will.
func (b *Barrier) pass(ctx context.Context) *fwk.Status {
	b.mu.Lock()
	if b.missing--; b.missing == 0 {
		close(b.settled)
	}
	b.mu.Unlock()
	select {
	case <-ctx.Done():
		return fwk.AsStatus(ctx.Err())
	case <-b.settled:
	}
	if b.broken != "" {
		return fwk.NewStatus(fwk.Unschedulable, b.broken)
	}
	return nil
}

// Fail turns back every member, unless they are through already. It reports whether they are not.
func (b *Barrier) Fail(why string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.missing > 0 {
		b.missing, b.broken = -1, why
		close(b.settled)
	}
	return b.broken != ""
}

// PreBindPreFlight leaves other pods out of PreBind.
func (p *Plugin) PreBindPreFlight(_ context.Context, state fwk.CycleState, _ *corev1.Pod, _ string) (*fwk.PreBindPreFlightResult, *fwk.Status) {
	if _, err := state.Read(barrierKey); err != nil {
		return nil, fwk.NewStatus(fwk.Skip)
	}
	return &fwk.PreBindPreFlightResult{}, nil
}

// PreBind makes a member wait until the others' volumes and devices are ready too.
func (p *Plugin) PreBind(ctx context.Context, state fwk.CycleState, _ *corev1.Pod, _ string) *fwk.Status {
	data, _ := state.Read(barrierKey)
	if b, ok := data.(*Barrier); ok {
		return b.pass(ctx)
	}
	return nil
}
