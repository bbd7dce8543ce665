package workload

import (
	"context"
	"fmt"

	"k8s.io/client-go/discovery"

	"coppice.dev/coppice/internal/kube/served"
	"coppice.dev/coppice/internal/nvidia"
)

// hasComputeDomains reports whether NVIDIA's DRA driver is installed, which is an
// error to lack if it is required. It is asked even with MNNVL off, so that the
// domains of sets from when it was on are still looked after.
func hasComputeDomains(client discovery.DiscoveryInterfaceWithContext, required bool) (bool, error) {
	has, err := served.Has(context.Background(), client, nvidia.ComputeDomains)
	if err != nil {
		return false, fmt.Errorf("look for %s: %w", nvidia.ComputeDomains.GroupResource(), err)
	}
	if required && !has {
		return false, fmt.Errorf("network.autoMNNVLEnabled is on, but the cluster does not serve %s: install NVIDIA's DRA driver for GPUs, or turn the setting off",
			nvidia.ComputeDomains.GroupResource())
	}
	return has, nil
}
