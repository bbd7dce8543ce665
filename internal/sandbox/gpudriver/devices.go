package gpudriver

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	channelDriver = "compute-domain.nvidia.com"
	gpuDriver     = "gpu.nvidia.com"
	// numaNode is Kubernetes' standard attribute for where a device is attached.
	numaNode = "resource.kubernetes.io/numaNode"
)

type attributes = map[resourceapi.QualifiedName]resourceapi.DeviceAttribute

// ChannelSlice returns the slice with a node's one channel.
func ChannelSlice(node *corev1.Node) *resourceapi.ResourceSlice {
	return slice(node, channelDriver, resourceapi.Device{
		Name: "channel-0", Attributes: attributes{"type": {StringValue: new("channel")}, "id": {IntValue: new(int64(0))}},
	})
}

// GPUSlice returns a slice with n GPUs of a node, half of them on each of two NUMA nodes.
func GPUSlice(node *corev1.Node, n int) *resourceapi.ResourceSlice {
	gpus := make([]resourceapi.Device, n)
	for i := range gpus {
		gpus[i] = resourceapi.Device{Name: fmt.Sprint("gpu-", i), Attributes: attributes{
			"type": {StringValue: new("gpu")}, "index": {IntValue: new(int64(i))}, numaNode: {IntValue: new(int64(2 * i / n))},
		}}
	}
	return slice(node, gpuDriver, gpus...)
}

func slice(node *corev1.Node, driver string, devices ...resourceapi.Device) *resourceapi.ResourceSlice {
	s := &resourceapi.ResourceSlice{
		ObjectMeta: metav1.ObjectMeta{Name: node.Name + "-" + driver},
		Spec: resourceapi.ResourceSliceSpec{
			Driver: driver, NodeName: &node.Name, Devices: devices,
			Pool: resourceapi.ResourcePool{Name: node.Name, Generation: 1, ResourceSliceCount: 1},
		},
	}
	if node.UID != "" {
		s.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(node, corev1.SchemeGroupVersion.WithKind("Node"))}
	}
	return s
}

// ClaimSpec asks for n devices of a class.
func ClaimSpec(class string, n int64) resourceapi.ResourceClaimSpec {
	return resourceapi.ResourceClaimSpec{Devices: resourceapi.DeviceClaim{Requests: []resourceapi.DeviceRequest{{
		Name: "devices", Exactly: &resourceapi.ExactDeviceRequest{DeviceClassName: class, Count: n},
	}}}}
}
