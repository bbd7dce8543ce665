package topologypack

import (
	"context"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
)

// hideDevicePluginResources works around a fault in the DRA plugin of Kubernetes
// 1.37. Suppose that a pod has a claim, and also an extended resource that some
// DeviceClass could provide but its node's device plugin does. The plugin then
// makes a claim for no devices, and fails in PreBind. That is the usual case on an
// NVLink rack: a channel by DRA, and GPUs by device plugin.
//
// A member's node is known, so the plugin's PreFilter is run again without them.
func (p *Plugin) hideDevicePluginResources(ctx context.Context, state fwk.CycleState, pod *corev1.Pod) *fwk.Status {
	handle := p.handles[pod.Spec.SchedulerName]
	if len(pod.Spec.ResourceClaims) == 0 || handle.SharedDRAManager() == nil {
		return nil
	}
	node, err := handle.SnapshotSharedLister().NodeInfos().Get(p.node)
	if err != nil {
		return nil // The cycle will fail for want of the node.
	}
	classes, mapped := handle.SharedDRAManager().DeviceClassResolver(), false
	for name, quantity := range resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}) {
		if !quantity.IsZero() && classes.GetDeviceClass(name) != nil {
			if node.GetAllocatable().GetScalarResources()[name] == 0 {
				return nil // the extra claim has devices after all
			}
			mapped = true
		}
	}
	if !mapped {
		return nil
	}

	plain := pod.DeepCopy()
	for _, containers := range [][]corev1.Container{plain.Spec.InitContainers, plain.Spec.Containers} {
		for _, container := range containers {
			maps.DeleteFunc(container.Resources.Requests, func(name corev1.ResourceName, _ resource.Quantity) bool {
				return classes.GetDeviceClass(name) != nil
			})
		}
	}
	// The framework hands out its plugins by no other means.
	for _, plugin := range handle.(interface{ PreEnqueuePlugins() []fwk.PreEnqueuePlugin }).PreEnqueuePlugins() {
		if dra, ok := plugin.(fwk.PreFilterPlugin); ok && plugin.Name() == names.DynamicResources {
			_, status := dra.PreFilter(ctx, state, plain, []fwk.NodeInfo{node})
			return status
		}
	}
	return nil
}
