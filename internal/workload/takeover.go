package workload

import (
	"context"

	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"coppice.dev/coppice/internal/manager/operator"
	"coppice.dev/coppice/internal/workload/store"
)

// successor is an operator that starts only when the caches show what an earlier leader wrote.
type successor struct {
	operator.Runner
	store  *store.Store
	client metadata.Interface
}

func afterCatchingUp(runner operator.Runner, s *store.Store, server *rest.Config) (operator.Runner, error) {
	unlimited := rest.CopyConfig(server)
	unlimited.QPS = -1 // It lists once, a page at a time, and all work waits for that.
	client, err := metadata.NewForConfig(unlimited)
	return successor{runner, s, client}, err
}

func (s successor) Run(ctx context.Context) error {
	if err := s.store.SyncCaches(ctx, s.client); err != nil && ctx.Err() == nil {
		return err
	}
	return s.Runner.Run(ctx)
}
