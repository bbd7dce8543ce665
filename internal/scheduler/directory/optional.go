package directory

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"coppice.dev/coppice/internal/kube/served"
)

// discoveryInterval is how often a missing API is looked for.
const discoveryInterval = 5 * time.Second

// runOptional runs an informer for a resource that the cluster may not serve.
// If it is served now, runOptional waits for the informer to fill. If not, the
// informer stays empty until it is.
func runOptional(ctx context.Context, client discovery.DiscoveryInterfaceWithContext, resource schema.GroupVersionResource, informer cache.SharedIndexInformer) error {
	logger := klog.FromContext(ctx).WithValues("resource", resource.GroupResource())
	var has bool
	answered := func() bool {
		var err error
		if has, err = served.Has(ctx, client, resource); err != nil {
			logger.Error(err, "Could not ask whether a resource is served; will ask again")
		}
		return err == nil
	}
	if err := wait.PollUntilContextCancel(ctx, discoveryInterval, true, func(context.Context) (bool, error) { return answered(), nil }); err != nil {
		return fmt.Errorf("looking for %s: %w", resource.GroupResource(), err)
	}

	if !has {
		logger.Info("The cluster does not serve a resource; it will be used once it does")
		go func() {
			if wait.PollUntilContextCancel(ctx, discoveryInterval, false, func(context.Context) (bool, error) { return answered() && has, nil }) == nil {
				informer.RunWithContext(ctx)
			}
		}()
		return nil
	}
	go informer.RunWithContext(ctx)
	if !cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
		return fmt.Errorf("reading %s: %w", resource.GroupResource(), ctx.Err())
	}
	return nil
}
