package v1alpha1

import (
	resourceapi "k8s.io/api/resource/v1"
)

// ResourceClaimTemplateConfig is a claim template that only its set can use.
type ResourceClaimTemplateConfig struct {
	// Name is what resourceSharing entries call it.
	Name string `json:"name"`
	// TemplateSpec is as in a ResourceClaimTemplate. It needs at least one request.
	TemplateSpec resourceapi.ResourceClaimTemplateSpec `json:"templateSpec"`
}

// ResourceSharingScope says which pods share one claim.
// +kubebuilder:validation:Enum=AllReplicas;PerReplica
type ResourceSharingScope string

const (
	// ResourceSharingAllReplicas makes one claim for all replicas of the set, group or clique.
	ResourceSharingAllReplicas ResourceSharingScope = "AllReplicas"
	// ResourceSharingPerReplica makes one for each. A clique's replicas are its pods.
	ResourceSharingPerReplica ResourceSharingScope = "PerReplica"
)

// ResourceSharing has pods share ResourceClaims that are made from a template.
type ResourceSharing struct {
	// Name is that of an entry in the set's resourceClaimTemplates, or else of a
	// ResourceClaimTemplate.
	Name string `json:"name"`
	// Namespace is the ResourceClaimTemplate's. The default is the set's.
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// Scope says which pods share one claim.
	Scope ResourceSharingScope `json:"scope"`
}

// SetResourceSharing shares claims across a set.
type SetResourceSharing struct {
	ResourceSharing `json:",inline"`
	// Filter limits the claims to some of the set's pods.
	// +optional
	Filter *SetResourceSharingFilter `json:"filter,omitempty"`
}

// SetResourceSharingFilter selects the cliques that it names, and the members of the groups that it names.
type SetResourceSharingFilter struct {
	// ChildCliqueNames are cliques of the set.
	// +optional
	ChildCliqueNames []string `json:"childCliqueNames,omitempty"`
	// ChildScalingGroupNames are scaling groups of the set.
	// +optional
	ChildScalingGroupNames []string `json:"childScalingGroupNames,omitempty"`
}

// GroupResourceSharing shares claims across a scaling group.
type GroupResourceSharing struct {
	ResourceSharing `json:",inline"`
	// Filter limits the claims to some of the group's pods.
	// +optional
	Filter *GroupResourceSharingFilter `json:"filter,omitempty"`
}

// GroupResourceSharingFilter selects the cliques that it names.
type GroupResourceSharingFilter struct {
	// ChildCliqueNames are members of the group.
	// +optional
	ChildCliqueNames []string `json:"childCliqueNames,omitempty"`
}

// ClaimTemplate returns the set's own claim template of that name, or nil.
func (t *PodCliqueSetTemplateSpec) ClaimTemplate(name string) *resourceapi.ResourceClaimTemplateSpec {
	for i := range t.ResourceClaimTemplates {
		if t.ResourceClaimTemplates[i].Name == name {
			return &t.ResourceClaimTemplates[i].TemplateSpec
		}
	}
	return nil
}

// SharedClaimPrefix begins the names that shared claims have in a pod's spec.
const SharedClaimPrefix = "shared-"
