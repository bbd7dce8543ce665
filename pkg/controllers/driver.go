package controllers

import (
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"

	"coppice.dev/coppice/internal/nvidia"
)

// hasComputeDomains reports whether NVIDIA's DRA driver is installed, which is an
// error to lack if it is required. It is asked even with MNNVL off, so that the
// domains of sets from when it was on are still looked after.
func hasComputeDomains(client discovery.DiscoveryInterface, required bool) (bool, error) {
	list, err := client.ServerResourcesForGroupVersion(nvidia.ComputeDomains.GroupVersion().String())
	if err != nil && !apierrors.IsNotFound(err) {
		return false, fmt.Errorf("look for %s: %w", nvidia.ComputeDomains.GroupResource(), err)
	}
	has := err == nil && slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == nvidia.ComputeDomains.Resource })
	if required && !has {
		return false, fmt.Errorf("network.autoMNNVLEnabled is on, but the cluster does not serve %s: install NVIDIA's DRA driver for GPUs, or turn the setting off",
			nvidia.ComputeDomains.GroupResource())
	}
	return has, nil
}
