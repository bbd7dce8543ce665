// Package nvidia has the names, and the one resource, of NVIDIA's DRA driver that
// Coppice uses. The driver's own Go module would bring its hardware bindings along.
package nvidia

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	// GPU is the extended resource by which a container asks for GPUs.
	GPU corev1.ResourceName = "nvidia.com/gpu"
	// GPUClass is the class of GPUs as DRA devices.
	GPUClass = "gpu.nvidia.com"
	// ChannelClass is the class of the devices by which pods join a ComputeDomain.
	// A node has one.
	ChannelClass = "compute-domain-default-channel.nvidia.com"
	// CliqueLabel is the node label that names an NVLink domain.
	CliqueLabel = "nvidia.com/gpu.clique"
)

// ComputeDomains is the resource of a ComputeDomain.
var ComputeDomains = schema.GroupVersionResource{Group: "resource.nvidia.com", Version: "v1beta1", Resource: "computedomains"}

// ComputeDomain lets the pods that claim its channels share GPU memory over NVLink.
type ComputeDomain struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	// Spec cannot be changed.
	Spec ComputeDomainSpec `json:"spec"`
}

// ComputeDomainSpec describes a ComputeDomain.
type ComputeDomainSpec struct {
	// NumNodes is how many nodes must join before any pod starts. With 0, none waits.
	NumNodes int     `json:"numNodes"`
	Channel  Channel `json:"channel"`
}

// Channel says how pods join.
type Channel struct {
	// ResourceClaimTemplate is made by the driver.
	ResourceClaimTemplate corev1.LocalObjectReference `json:"resourceClaimTemplate"`
	AllocationMode        string                      `json:"allocationMode,omitempty"`
}

// ComputeDomainList is a list of ComputeDomains.
type ComputeDomainList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []ComputeDomain `json:"items"`
}

// DeepCopy returns a copy that shares nothing with d.
func (d *ComputeDomain) DeepCopy() *ComputeDomain {
	return &ComputeDomain{d.TypeMeta, *d.ObjectMeta.DeepCopy(), d.Spec}
}

// DeepCopyObject implements runtime.Object.
func (d *ComputeDomain) DeepCopyObject() runtime.Object { return d.DeepCopy() }

// DeepCopyObject implements runtime.Object.
func (l *ComputeDomainList) DeepCopyObject() runtime.Object {
	list := &ComputeDomainList{TypeMeta: l.TypeMeta}
	l.DeepCopyInto(&list.ListMeta)
	for i := range l.Items {
		list.Items = append(list.Items, *l.Items[i].DeepCopy())
	}
	return list
}
