package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	configv1 "coppice.dev/coppice/pkg/apis/config/v1alpha1"
)

type election struct {
	config configv1.LeaderElectionConfiguration
	server *rest.Config
	// standingBy is true while another process is known to lead.
	standingBy atomic.Bool
}

// lead calls work once this process leads, which without an election is at once.
func (e *election) lead(ctx context.Context, work func(context.Context) error) error {
	if !e.config.Enabled {
		return work(ctx)
	}
	elected := make(chan context.Context, 1)
	elector, err := e.elector(elected)
	if err != nil {
		return fmt.Errorf("leaderElection: %w", err)
	}

	// The lease outlives ctx, so that it is released only after the last write.
	leaseCtx, release := context.WithCancel(context.WithoutCancel(ctx))
	released := make(chan struct{})
	go func() {
		defer close(released)
		elector.Run(leaseCtx)
	}()
	defer func() {
		release()
		<-released
	}()

	select {
	case <-ctx.Done():
		return nil
	case term := <-elected:
		e.standingBy.Store(false)
		workCtx, stop := context.WithCancel(ctx)
		defer stop()
		context.AfterFunc(term, stop)
		if err := work(workCtx); err != nil || ctx.Err() != nil {
			return err
		}
		return errors.New("lost the leader lease")
	}
}

func (e *election) elector(elected chan<- context.Context) (*leaderelection.LeaderElector, error) {
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	identity := host + "_" + string(uuid.NewUUID())
	// The lock has a client of its own: a busy controller must not starve renewals.
	lock, err := resourcelock.NewFromKubeconfig(e.config.ResourceLock, e.config.ResourceNamespace, e.config.ResourceName,
		resourcelock.ResourceLockConfig{Identity: identity}, e.server, e.config.RenewDeadline.Duration)
	if err != nil {
		return nil, err
	}
	return leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock:            lock,
		LeaseDuration:   e.config.LeaseDuration.Duration,
		RenewDeadline:   e.config.RenewDeadline.Duration,
		RetryPeriod:     e.config.RetryPeriod.Duration,
		ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(term context.Context) { elected <- term },
			OnStoppedLeading: func() {},
			OnNewLeader:      func(leader string) { e.standingBy.Store(leader != identity) },
		},
	})
}
