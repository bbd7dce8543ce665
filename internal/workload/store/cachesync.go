package store

import (
	"context"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/cache"

	"coppice.dev/coppice/internal/kube/cachesync"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
	schedulerv1 "coppice.dev/coppice/pkg/apis/scheduler/v1alpha1"
)

// SyncCaches returns once the caches that decide which pods to create and delete are no older than the call.
func (s *Store) SyncCaches(ctx context.Context, client metadata.Interface) error {
	group, ctx := errgroup.WithContext(ctx)
	await := func(informer cache.SharedInformer, resource schema.GroupVersionResource, selector string) {
		group.Go(func() error {
			return cachesync.Await(ctx, informer, client.Resource(resource), metav1.ListOptions{LabelSelector: selector})
		})
	}
	await(s.Sets.Informer, grovev1.SchemeGroupVersion.WithResource("podcliquesets"), "")
	await(s.Groups.Informer, grovev1.SchemeGroupVersion.WithResource("podcliquescalinggroups"), "")
	await(s.Cliques.Informer, grovev1.SchemeGroupVersion.WithResource("podcliques"), "")
	await(s.Gangs.Informer, schedulerv1.SchemeGroupVersion.WithResource("podgangs"), managed)
	await(s.Pods.Informer, corev1.SchemeGroupVersion.WithResource("pods"), managed)
	await(s.Services.Informer, corev1.SchemeGroupVersion.WithResource("services"), managed)
	return group.Wait()
}
