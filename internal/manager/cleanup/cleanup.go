// Package cleanup takes Coppice's finalizers off all objects, after an uninstall. It
// deletes nothing: releases and ComputeDomains stay, and can then be deleted as usual.
package cleanup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"k8s.io/klog/v2"

	"coppice.dev/coppice/internal/kube/finalizers"
	"coppice.dev/coppice/internal/nvidia"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
	orkestrav1 "coppice.dev/coppice/pkg/apis/orkestra/v1alpha1"
)

// patience is longer than a pod's grace period. A pod that outlasts it is on a lost node.
const patience = time.Minute

var held = map[schema.GroupVersionResource][]string{
	orkestrav1.SchemeGroupVersion.WithResource("applicationgroups"): {orkestrav1.Finalizer},
	nvidia.ComputeDomains: {grovev1.FinalizerAutoMNNVL, grovev1.FinalizerMNNVLGroup},
}

// Run first waits for the controller's pods in the namespace to end, as they would put the finalizers back.
func Run(ctx context.Context, server *rest.Config, namespace string) error {
	client, err := metadata.NewForConfig(server)
	if err != nil {
		return err
	}
	pods := client.Resource(corev1.SchemeGroupVersion.WithResource("pods")).Namespace(namespace)
	var running bool
	err = wait.PollUntilContextTimeout(ctx, time.Second, patience, true, func(ctx context.Context) (bool, error) {
		list, err := pods.List(ctx, metav1.ListOptions{LabelSelector: "app.kubernetes.io/name=coppice-controller"})
		if err != nil {
			return false, err
		}
		running = slices.ContainsFunc(list.Items, func(pod metav1.PartialObjectMetadata) bool { return pod.DeletionTimestamp == nil })
		return len(list.Items) == 0, nil
	})
	if running {
		return fmt.Errorf("the controller is still running in namespace %s, and needs its finalizers: uninstall it first", namespace)
	}
	if err != nil && (!wait.Interrupted(err) || ctx.Err() != nil) {
		return fmt.Errorf("wait for the controller's pods to end: %w", err)
	}

	var errs []error
	for resource, ours := range held {
		err := retry.RetryOnConflict(retry.DefaultRetry, func() error { return release(ctx, client.Resource(resource), ours) })
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", resource.GroupResource(), err))
		}
	}
	return errors.Join(errs...)
}

func release(ctx context.Context, objects metadata.Getter, ours []string) error {
	list, err := objects.List(ctx, metav1.ListOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	for _, object := range list.Items {
		others := slices.DeleteFunc(slices.Clone(object.Finalizers), func(name string) bool { return slices.Contains(ours, name) })
		if len(others) == len(object.Finalizers) {
			continue
		}
		patch := finalizers.Patch(&object, others)
		if _, err := objects.Namespace(object.Namespace).Patch(ctx, object.Name, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil && !apierrors.IsNotFound(err) {
			return err
		}
		klog.FromContext(ctx).Info("Removed Coppice's finalizer", "object", klog.KObj(&object))
	}
	return nil
}
