package v1alpha1

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// What ties a set's GPU pods together over multi-node NVLink.
const (
	// AnnotationAutoMNNVL on a set, with the value AutoMNNVLEnabled, gives each
	// replica one ComputeDomain. Any other value does nothing.
	AnnotationAutoMNNVL = "grove.io/auto-mnnvl"
	AutoMNNVLEnabled    = "enabled"
	AutoMNNVLDisabled   = "disabled"

	// AnnotationMNNVLGroup on a set, scaling group or clique names a ComputeDomain of
	// each replica for its GPU pods to join. The innermost wins, and MNNVLGroupNone
	// opts out. It is also a label of that ComputeDomain.
	AnnotationMNNVLGroup = "grove.io/mnnvl-group"
	MNNVLGroupNone       = "none"

	// MNNVLClaimName is the name of the claim in a pod's spec.
	MNNVLClaimName = "mnnvl-claim"

	// FinalizerAutoMNNVL and FinalizerMNNVLGroup are on the two sorts of ComputeDomain.
	FinalizerAutoMNNVL  = "grove.io/computedomains.resource.nvidia.com"
	FinalizerMNNVLGroup = "grove.io/computedomain-finalizer"
)

const gpuResource corev1.ResourceName = "nvidia.com/gpu"

// UsesGPUs reports whether a container asks for NVIDIA GPUs.
func UsesGPUs(container corev1.Container) bool {
	requested, limited := container.Resources.Requests[gpuResource], container.Resources.Limits[gpuResource]
	return requested.Sign() > 0 || limited.Sign() > 0
}

// UsesGPUs reports whether any container of the clique's pods does.
func (c *PodCliqueTemplateSpec) UsesGPUs() bool {
	return slices.ContainsFunc(c.Spec.PodSpec.InitContainers, UsesGPUs) || slices.ContainsFunc(c.Spec.PodSpec.Containers, UsesGPUs)
}

// UsesGPUs reports whether any of the set's cliques does.
func (s *PodCliqueSet) UsesGPUs() bool {
	return slices.ContainsFunc(s.Spec.Template.Cliques, func(c PodCliqueTemplateSpec) bool { return c.UsesGPUs() })
}

// MNNVLGroupOf returns the group whose ComputeDomain a clique's pods join. It is
// empty for the one that AnnotationAutoMNNVL makes. A clique without GPUs joins
// none, and nor does one that has a claim named MNNVLClaimName already.
func (s *PodCliqueSet) MNNVLGroupOf(clique *PodCliqueTemplateSpec) (group string, joins bool) {
	if !clique.UsesGPUs() || slices.ContainsFunc(clique.Spec.PodSpec.ResourceClaims, func(c corev1.PodResourceClaim) bool { return c.Name == MNNVLClaimName }) {
		return "", false
	}
	group = clique.Annotations[AnnotationMNNVLGroup]
	if config := s.Spec.Template.ScalingGroupOf(clique.Name); config != nil {
		group = cmp.Or(group, config.Annotations[AnnotationMNNVLGroup])
	}
	if group = cmp.Or(group, s.Annotations[AnnotationMNNVLGroup]); group != "" {
		return group, group != MNNVLGroupNone
	}
	return "", s.Annotations[AnnotationAutoMNNVL] == AutoMNNVLEnabled
}

// DefaultMNNVL is for a new set in a cluster that has the feature on. It turns
// MNNVL on if the set uses GPUs and says nothing about it.
func DefaultMNNVL(set *PodCliqueSet) {
	_, stated := set.Annotations[AnnotationAutoMNNVL]
	names := func(annotations map[string]string) bool {
		return cmp.Or(annotations[AnnotationMNNVLGroup], MNNVLGroupNone) != MNNVLGroupNone
	}
	named := slices.ContainsFunc(set.Spec.Template.Cliques, func(c PodCliqueTemplateSpec) bool { return names(c.Annotations) }) ||
		slices.ContainsFunc(set.Spec.Template.PodCliqueScalingGroupConfigs, func(g PodCliqueScalingGroupConfig) bool { return names(g.Annotations) })
	if !stated && !named && set.UsesGPUs() && set.Annotations[AnnotationMNNVLGroup] == "" {
		metav1.SetMetaDataAnnotation(&set.ObjectMeta, AnnotationAutoMNNVL, AutoMNNVLEnabled)
	}
}
