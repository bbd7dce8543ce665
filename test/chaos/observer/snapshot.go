package observer

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
)

// Snapshot is what a namespace holds.
type Snapshot struct {
	Pods []corev1.Pod
	Sets []grovev1.PodCliqueSet
	// Others are the remaining kinds that users or Coppice make, Helm's records among them.
	Others []unstructured.Unstructured
}

// The kinds that own sets.
var (
	GroupResource = schema.GroupVersionResource{Group: "orkestra.azure.microsoft.com", Version: "v1alpha1", Resource: "applicationgroups"}
	ModelResource = schema.GroupVersionResource{Group: "example.invalid", Version: "v1", Resource: "models"}
)

var otherResources = []schema.GroupVersionResource{
	jobResource, ModelResource,
	setResource.GroupVersion().WithResource("podcliques"),
	setResource.GroupVersion().WithResource("podcliquescalinggroups"),
	{Group: "scheduler.grove.io", Version: "v1alpha1", Resource: "podgangs"},
	{Group: "apps", Version: "v1", Resource: "controllerrevisions"},
	{Version: "v1", Resource: "services"},
	{Version: "v1", Resource: "configmaps"},
	{Version: "v1", Resource: "secrets"},
}

// Read takes a snapshot of a namespace, and of all ApplicationGroups.
func Read(ctx context.Context, client dynamic.Interface, namespace string) (s Snapshot, err error) {
	if s.Pods, err = listAs[corev1.Pod](ctx, client.Resource(podResource).Namespace(namespace)); err != nil {
		return s, err
	}
	if s.Sets, err = listAs[grovev1.PodCliqueSet](ctx, client.Resource(setResource).Namespace(namespace)); err != nil {
		return s, err
	}
	kinds := []dynamic.ResourceInterface{client.Resource(GroupResource)}
	for _, resource := range otherResources {
		kinds = append(kinds, client.Resource(resource).Namespace(namespace))
	}
	for _, kind := range kinds {
		list, err := kind.List(ctx, metav1.ListOptions{FieldSelector: "metadata.name!=kube-root-ca.crt"})
		if err != nil {
			return s, err
		}
		s.Others = append(s.Others, list.Items...)
	}
	return s, nil
}

func listAs[T any](ctx context.Context, kind dynamic.ResourceInterface) ([]T, error) {
	list, err := kind.List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	items := make([]T, len(list.Items))
	for i, item := range list.Items {
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &items[i]); err != nil {
			return nil, fmt.Errorf("reading %s %s: %w", item.GetKind(), item.GetName(), err)
		}
	}
	return items, nil
}
