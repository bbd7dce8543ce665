// Package v1alpha1 is the grove.io workload API.
//
// A user writes a PodCliqueSet. The controllers derive PodCliques and
// PodCliqueScalingGroups from it, which users only scale and read. A
// ClusterTopology or ClusterTopologyBinding says which node label stands for each
// topology domain.
//
// DefaultPodCliqueSet and ValidatePodCliqueSet are the only statement of what a
// set means and whether it can run. Default first, then validate.
// ValidateTopologyUse and ValidatePodCliqueSetUpdate add what depends on a cluster
// and on an earlier version.
//
// +kubebuilder:object:generate=true
// +groupName=grove.io
package v1alpha1
