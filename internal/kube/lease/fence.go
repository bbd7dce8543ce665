// Package lease keeps a leader from writing once its lease may have lapsed.
//
// client-go's elector notices a lost lease only when renewals have failed for a whole
// renewDeadline, which it counts afresh when a frozen process wakes. Its successor is
// at work by then. A [Fence] goes by the clock instead, at the last moment before bytes leave.
package lease

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// ErrLapsed is what every request fails with behind a fence that has closed.
var ErrLapsed = errors.New("lost the leader lease")

// A Fence is open until a lease that it has seen taken runs out or is given up.
// It then stays closed, since another leader may have come and gone. The zero value is ready for use.
type Fence struct {
	// now is nil outside tests.
	now func() time.Time

	mu         sync.Mutex
	expiry     time.Time // zero until the lease is first held
	closed     bool
	afterLapse func()
}

// AfterLapse has call called when the lease runs out. It must not block.
func (f *Fence) AfterLapse(call func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.afterLapse = call; f.closed {
		call()
	}
}

// check returns ErrLapsed if the fence is closed, or is due to be.
func (f *Fence) check() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	now := time.Now()
	if f.now != nil {
		now = f.now()
	}
	// The monotonic clock stands still while a machine is suspended, and the wall clock can be set back.
	if !f.closed && !f.expiry.IsZero() && (now.After(f.expiry) || now.Round(0).After(f.expiry)) {
		if f.closed = true; f.afterLapse != nil {
			f.afterLapse()
		}
	}
	if f.closed {
		return ErrLapsed
	}
	return nil
}

// Guard returns a configuration whose clients can send nothing once the fence has closed.
//
// The check is on the connection. One in a RoundTripper would let through every request that
// was waiting for its turn on the connection when the process froze.
func (f *Fence) Guard(config *rest.Config) (*rest.Config, error) {
	dialer := &net.Dialer{Timeout: 30 * time.Second, KeepAlive: 30 * time.Second}
	dialing := rest.CopyConfig(config)
	dialing.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dialer.DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return fencedConn{conn, f}, nil
	}
	// Given a dialer, client-go would open connections for each client. They share this transport instead.
	var shared http.RoundTripper
	dialing.Wrap(func(base http.RoundTripper) http.RoundTripper { shared = base; return base })
	if _, err := rest.TransportFor(dialing); err != nil {
		return nil, err
	}
	guarded := rest.CopyConfig(config)
	guarded.WrapTransport = func(http.RoundTripper) http.RoundTripper { return shared }
	return guarded, nil
}

type fencedConn struct {
	net.Conn
	fence *Fence
}

func (c fencedConn) Write(data []byte) (int, error) {
	if err := c.fence.check(); err != nil {
		return 0, err
	}
	return c.Conn.Write(data)
}

// Follow returns an election whose renewals keep the fence open.
func (f *Fence) Follow(election leaderelection.LeaderElectionConfig) leaderelection.LeaderElectionConfig {
	election.Lock = followedLock{Interface: election.Lock, fence: f, patience: election.RetryPeriod + election.RenewDeadline}
	return election
}

type followedLock struct {
	resourcelock.Interface
	fence *Fence
	// patience is how long after a renewal the elector would give up. The rest
	// of the lease is for requests that are on their way to land.
	patience time.Duration
}

func (l followedLock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Create)
}

func (l followedLock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Update)
}

func (l followedLock) write(ctx context.Context, record resourcelock.LeaderElectionRecord, send func(context.Context, resourcelock.LeaderElectionRecord) error) error {
	f := l.fence
	if err := f.check(); err != nil {
		return err
	}
	if record.HolderIdentity != l.Identity() {
		f.mu.Lock()
		f.closed = true
		f.mu.Unlock()
		return send(ctx, record)
	}
	if err := send(ctx, record); err != nil {
		return err
	}
	// A standby compares renewals to the second, so it may count from the start of this one.
	lasts := time.Duration(record.LeaseDurationSeconds)*time.Second - time.Duration(record.RenewTime.Nanosecond())
	f.mu.Lock()
	defer f.mu.Unlock()
	f.expiry = record.RenewTime.Add(min(lasts, l.patience))
	return nil
}
