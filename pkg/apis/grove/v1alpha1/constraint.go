package v1alpha1

import (
	"cmp"

	"k8s.io/apimachinery/pkg/util/validation/field"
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
	for _, c := range t.constraints() {
		if c.TopologyName != "" {
			return c.TopologyName
		}
	}
	return ""
}

// placedConstraint is a constraint with its place in a template.
type placedConstraint struct {
	*TopologyConstraint
	path *field.Path
	// set and group are the constraints around it, and may be nil.
	set, group *TopologyConstraint
}

// constraints lists the set's constraint, then the cliques', then the groups'.
func (t *PodCliqueSetTemplateSpec) constraints() (all []placedConstraint) {
	add := func(c *TopologyConstraint, owner *field.Path, set, group *TopologyConstraint) {
		if c != nil {
			all = append(all, placedConstraint{c, owner.Child("topologyConstraint"), set, group})
		}
	}
	add(t.TopologyConstraint, templatePath, nil, nil)
	for i := range t.Cliques {
		var around *TopologyConstraint
		if group := t.ScalingGroupOf(t.Cliques[i].Name); group != nil {
			around = group.TopologyConstraint
		}
		add(t.Cliques[i].TopologyConstraint, cliquesPath.Index(i), t.TopologyConstraint, around)
	}
	for i, group := range t.PodCliqueScalingGroupConfigs {
		add(group.TopologyConstraint, groupsPath.Index(i), t.TopologyConstraint, nil)
	}
	return all
}

// requiredPath is the field that RequiredDomain reads.
func (c placedConstraint) requiredPath() *field.Path {
	if c.Pack == nil || c.Pack.Required == "" {
		return c.path.Child("packDomain")
	}
	return c.path.Child("pack", "required")
}

func (c placedConstraint) preferredPath() *field.Path {
	return c.path.Child("pack", "preferred")
}
