package v1alpha1

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// +genclient
// +genclient:nonNamespaced
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=ct
// +kubebuilder:printcolumn:name="Broadest",type=string,JSONPath=`.spec.levels[0].domain`
// +kubebuilder:printcolumn:name="Narrowest",type=string,JSONPath=`.spec.levels[-1:].domain`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Levels",type=string,priority=1,JSONPath=`.spec.levels`

// ClusterTopology says which node label stands for each topology domain, so that
// workloads can ask for "rack" in any cluster. The controller writes the one
// named grove-topology from its configuration.
type ClusterTopology struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec lists the levels.
	Spec ClusterTopologySpec `json:"spec"`
}

// +kubebuilder:object:root=true

// ClusterTopologyList is a list of ClusterTopologies.
type ClusterTopologyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ClusterTopology `json:"items"`
}

// ClusterTopologySpec lists a cluster's topology levels.
type ClusterTopologySpec struct {
	// Levels are the domains that this cluster has, broadest first.
	// +listType=map
	// +listMapKey=domain
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=7
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, a.key == b.key))",message="give each level a node label key of its own"
	// +kubebuilder:validation:XValidation:rule="self.all(l, l.domain in ['region', 'zone', 'datacenter', 'block', 'rack', 'host', 'numa'])",message="each domain must be region, zone, datacenter, block, rack, host or numa: a ClusterTopologyBinding takes other names"
	Levels []TopologyLevel `json:"levels"`
}

// TopologyLevel ties a domain to a node label.
type TopologyLevel struct {
	// Domain is the name that workloads use.
	Domain TopologyDomain `json:"domain"`
	// Key is the node label. Nodes that share its value are in the same domain.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]/)?([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]$`
	Key string `json:"key"`
}

// TopologyDomain is a level of a cluster's physical layout. A ClusterTopology
// uses the well-known names; a ClusterTopologyBinding may invent its own.
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:Pattern=`^[a-z][a-z0-9-]*$`
type TopologyDomain string

// The well-known domains, broadest first.
const (
	TopologyDomainRegion     TopologyDomain = "region"
	TopologyDomainZone       TopologyDomain = "zone"
	TopologyDomainDataCenter TopologyDomain = "datacenter"
	TopologyDomainBlock      TopologyDomain = "block"
	TopologyDomainRack       TopologyDomain = "rack"
	TopologyDomainHost       TopologyDomain = "host"
	TopologyDomainNuma       TopologyDomain = "numa"
)

// TopologyDomains lists them in that order.
var TopologyDomains = []TopologyDomain{
	TopologyDomainRegion, TopologyDomainZone, TopologyDomainDataCenter,
	TopologyDomainBlock, TopologyDomainRack, TopologyDomainHost, TopologyDomainNuma,
}

// Compare orders well-known domains. It is negative if d is broader than other,
// and positive if it is narrower.
func (d TopologyDomain) Compare(other TopologyDomain) int {
	return slices.Index(TopologyDomains, d) - slices.Index(TopologyDomains, other)
}

// BroadestFirst returns a sorted copy of levels whose domains are well-known.
func BroadestFirst(levels []TopologyLevel) []TopologyLevel {
	return slices.SortedFunc(slices.Values(levels), func(a, b TopologyLevel) int { return a.Domain.Compare(b.Domain) })
}
