package gang

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
)

// discoveryInterval is how often a missing API is looked for.
const discoveryInterval = 3 * time.Second

// runOptional runs an informer for a resource that the cluster may not serve.
// If it is served now, runOptional waits for the informer to fill. If not, the
// informer stays empty until it is.
func runOptional(ctx context.Context, client discovery.DiscoveryInterface, resource schema.GroupVersionResource, informer cache.SharedIndexInformer) error {
	logger := klog.FromContext(ctx).WithValues("resource", resource.GroupResource())
	var served bool
	ask := func(context.Context) (answered bool, _ error) {
		list, err := client.ServerResourcesForGroupVersion(resource.GroupVersion().String())
		if err != nil && !apierrors.IsNotFound(err) {
			logger.Error(err, "Could not ask whether a resource is served; will ask again")
			return false, nil
		}
		served = err == nil && slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == resource.Resource })
		return true, nil
	}
	if err := wait.PollUntilContextCancel(ctx, discoveryInterval, true, ask); err != nil {
		return fmt.Errorf("looking for %s: %w", resource.GroupResource(), err)
	}

	if !served {
		logger.Info("The cluster does not serve a resource; it will be used once it does")
		go func() {
			arrived := func(ctx context.Context) (bool, error) {
				_, err := ask(ctx)
				return served, err
			}
			if wait.PollUntilContextCancel(ctx, discoveryInterval, false, arrived) == nil {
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
