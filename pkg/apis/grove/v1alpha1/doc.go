// Package v1alpha1 is the grove.io workload API.
//
// A user writes a PodCliqueSet. The controllers derive PodCliques and
// PodCliqueScalingGroups from it, which users only scale and read. A
// ClusterTopology or ClusterTopologyBinding says which node label stands for each
// topology domain.
//
// DefaultPodCliqueSet fills in what a set leaves out.
//
// +kubebuilder:object:generate=true
// +groupName=grove.io
package v1alpha1
