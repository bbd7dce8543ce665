package manager

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/client-go/util/retry"
	"k8s.io/klog/v2"

	"coppice.dev/coppice/internal/kube/lease"
	configv1 "coppice.dev/coppice/pkg/apis/config/v1alpha1"
)

type election struct {
	config configv1.LeaderElectionConfiguration
	// server is not behind the fence, so that a lease that has lapsed can still be given up.
	server *rest.Config
	fence  lease.Fence
	// address is where this process serves /katalog, if known. It ends its name in the lease, after an @.
	address string
	// rival is the name of the other process that is known to lead, or nil.
	rival atomic.Pointer[string]
}

// avoidDefaultLease keeps a process without the built-in controllers from standing by for them.
func (e *election) avoidDefaultLease(name, namespace string) {
	defaults := defaultConfig().LeaderElection
	if e.config.ResourceName == defaults.ResourceName {
		e.config.ResourceName = name
	}
	if e.config.ResourceNamespace == defaults.ResourceNamespace {
		e.config.ResourceNamespace = namespace
	}
}

func (e *election) standingBy() bool { return e.rival.Load() != nil }

// leaderAddress is empty unless another process leads, and has said where.
func (e *election) leaderAddress() (address string) {
	if rival := e.rival.Load(); rival != nil {
		_, address, _ = strings.Cut(*rival, "@")
	}
	return address
}

// lead calls work once this process leads, which without an election is at once.
func (e *election) lead(ctx context.Context, work func(context.Context) error) error {
	if !e.config.Enabled {
		return work(ctx)
	}
	lock, err := e.lock()
	if err != nil {
		return fmt.Errorf("leaderElection: %w", err)
	}
	elected := make(chan context.Context, 1)
	elector, err := e.elector(lock, elected)
	if err != nil {
		return fmt.Errorf("leaderElection: %w", err)
	}

	// The lease outlives ctx, so that it is released only after the last write.
	leaseCtx, resign := context.WithCancel(context.WithoutCancel(ctx))
	var campaign sync.WaitGroup
	campaign.Go(func() { elector.Run(leaseCtx) })
	defer func() {
		resign()
		campaign.Wait()
		if err := e.release(context.WithoutCancel(ctx), lock); err != nil {
			klog.FromContext(ctx).Error(err, "Could not release the leader lease; it will expire")
		}
	}()

	select {
	case <-ctx.Done():
		return nil
	case term := <-elected:
		e.rival.Store(nil)
		workCtx, stop := context.WithCancel(ctx)
		defer stop()
		context.AfterFunc(term, stop)
		e.fence.AfterLapse(stop)
		if err := work(workCtx); err != nil || ctx.Err() != nil {
			return err
		}
		return lease.ErrLapsed
	}
}

// release lets a standby take over at once. The elector's own ReleaseOnCancel is
// unsafe: after a failed renewal it releases first and ends the term afterwards,
// so work would go on beside the next leader's.
func (e *election) release(ctx context.Context, lock resourcelock.Interface) error {
	ctx, cancel := context.WithTimeout(ctx, e.config.RenewDeadline.Duration)
	defer cancel()
	// A renewal that was cancelled may still land.
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		held, _, err := lock.Get(ctx)
		if apierrors.IsNotFound(err) {
			return nil
		}
		if err != nil || held.HolderIdentity != lock.Identity() {
			return err
		}
		now := metav1.Now()
		return lock.Update(ctx, resourcelock.LeaderElectionRecord{
			LeaseDurationSeconds: 1, AcquireTime: now, RenewTime: now, LeaderTransitions: held.LeaderTransitions,
		})
	})
}

// lock has a client of its own: a busy controller must not starve renewals.
func (e *election) lock() (resourcelock.Interface, error) {
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	return resourcelock.NewFromKubeconfig(e.config.ResourceLock, e.config.ResourceNamespace, e.config.ResourceName,
		resourcelock.ResourceLockConfig{Identity: strings.TrimSuffix(host+"_"+string(uuid.NewUUID())+"@"+e.address, "@")}, e.server, e.config.RenewDeadline.Duration)
}

func (e *election) elector(lock resourcelock.Interface, elected chan<- context.Context) (*leaderelection.LeaderElector, error) {
	return leaderelection.NewLeaderElector(e.fence.Follow(leaderelection.LeaderElectionConfig{
		Lock:          lock,
		LeaseDuration: e.config.LeaseDuration.Duration,
		RenewDeadline: e.config.RenewDeadline.Duration,
		RetryPeriod:   e.config.RetryPeriod.Duration,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(term context.Context) { elected <- term },
			OnStoppedLeading: func() {},
			OnNewLeader: func(leader string) {
				if leader == lock.Identity() {
					e.rival.Store(nil)
				} else {
					e.rival.Store(&leader)
				}
			},
		},
	}))
}
