package v1alpha1

import (
	"cmp"

	"k8s.io/utils/ptr"
)

// TopologyConstraint asks for pods to be placed close together. Read its domains
// with RequiredDomain and PreferredDomain, which know both spellings.
type TopologyConstraint struct {
	// TopologyName names the ClusterTopologyBinding that defines the domains. All
	// constraints of a set share one, so it need only be written once. Without it,
	// the domains are those of the ClusterTopology grove-topology.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	TopologyName string `json:"topologyName,omitempty"`
	// Pack says which domain the pods must share, or should if they can.
	// +optional
	Pack *TopologyPackConstraint `json:"pack,omitempty"`
	// PackDomain is the older spelling of pack.required.
	// +optional
	// +kubebuilder:validation:Enum=region;zone;datacenter;block;rack;host;numa
	PackDomain TopologyDomain `json:"packDomain,omitempty"`
}

// TopologyPackConstraint names the kinds of domain to pack pods into. It needs at
// least one of its fields.
type TopologyPackConstraint struct {
	// Required is the kind of domain that the pods must share. With "rack", they
	// wait until one rack has room for them.
	// +optional
	Required TopologyDomain `json:"required,omitempty"`
	// Preferred is the kind of domain that the pods share if one has room. They
	// never wait for it.
	// +optional
	Preferred TopologyDomain `json:"preferred,omitempty"`
}

// RequiredDomain is the domain that the pods must share, or "". c may be nil.
func (c *TopologyConstraint) RequiredDomain() TopologyDomain {
	switch {
	case c == nil:
		return ""
	case c.Pack == nil:
		return c.PackDomain
	}
	return cmp.Or(c.Pack.Required, c.PackDomain)
}

// PreferredDomain is the domain that the pods share if they can, or "". c may be nil.
func (c *TopologyConstraint) PreferredDomain() TopologyDomain {
	if c == nil || c.Pack == nil {
		return ""
	}
	return c.Pack.Preferred
}

// TopologyName is the topologyName that the template's constraints share, or ""
// if none of them has one.
func (t *PodCliqueSetTemplateSpec) TopologyName() string {
	name := t.TopologyConstraint.topologyName()
	for i := range t.Cliques {
		name = cmp.Or(name, t.Cliques[i].TopologyConstraint.topologyName())
	}
	for _, group := range t.PodCliqueScalingGroupConfigs {
		name = cmp.Or(name, group.TopologyConstraint.topologyName())
	}
	return name
}

func (c *TopologyConstraint) topologyName() string {
	return ptr.Deref(c, TopologyConstraint{}).TopologyName
}
