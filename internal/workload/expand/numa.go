package expand

import (
	"slices"

	resourceapi "k8s.io/api/resource/v1"

	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
)

// A binding names only a node, so to the scheduler numa means host. Beyond that,
// DRA can keep the devices of one claim on one NUMA node.
const numaAttribute resourceapi.FullyQualifiedName = "resource.kubernetes.io/numaNode"

// extent orders the sets of pods that can share a claim or a constraint, narrowest first.
type extent int

const (
	nobody extent = iota
	onePod
	oneClique
	oneCopy
	oneGroup
	oneReplica
	wholeSet
)

func (s share) extent() extent {
	own, all := onePod, oneClique
	switch s.level {
	case setLevel:
		own, all = oneReplica, wholeSet
	case groupLevel:
		own, all = oneCopy, oneGroup
	case cliqueLevel:
	}
	if s.Scope == grovev1.ResourceSharingAllReplicas {
		return all
	}
	return own
}

// numaExtent returns the widest set of pods around a clique's that must share a NUMA node.
func (b *Blueprint) numaExtent(clique *grovev1.PodCliqueTemplateSpec) extent {
	template := &b.Set.Spec.Template
	switch group := template.ScalingGroupOf(clique.Name); {
	case template.TopologyConstraint.RequiredDomain() == grovev1.TopologyDomainNuma:
		return oneReplica
	case group != nil && group.TopologyConstraint.RequiredDomain() == grovev1.TopologyDomainNuma:
		return oneCopy
	case clique.TopologyConstraint.RequiredDomain() == grovev1.TopologyDomainNuma:
		return oneClique
	default:
		return nobody
	}
}

// withinNUMA reports whether all users of a clique's claim must share a NUMA node.
func (b *Blueprint) withinNUMA(clique *grovev1.PodCliqueTemplateSpec, s share) bool {
	template, users := &b.Set.Spec.Template, s.extent()
	// A claim of a replica or a copy may reach just one of its cliques.
	if users == oneCopy || users == oneReplica && template.ScalingGroupOf(clique.Name) == nil {
		if !slices.ContainsFunc(template.Cliques, func(other grovev1.PodCliqueTemplateSpec) bool {
			return other.Name != clique.Name && slices.Contains(b.sharesOf(&other), s) &&
				(s.level == setLevel || template.ScalingGroupOf(other.Name).Name == template.ScalingGroupOf(clique.Name).Name)
		}) {
			users = oneClique
		}
	}
	return users <= b.numaExtent(clique)
}

// NUMA reports whether the set requires numa anywhere, and names the cliques for
// which that comes to one host only. It comes to more if all the devices of the
// pods that it binds together are in a single claim, which just those pods share.
func (b *Blueprint) NUMA() (required bool, hostOnly []string) {
	type unit struct {
		extent extent
		name   string
	}
	claims, cliques := map[unit][]share{}, map[unit][]string{}
	loose := map[unit]bool{} // some claim is too narrow to hold all its devices, or too wide to be aligned
	var order []unit
	template := &b.Set.Spec.Template
	for i := range template.Cliques {
		clique := &template.Cliques[i]
		u := unit{extent: b.numaExtent(clique)}
		switch u.extent {
		case nobody:
			continue
		case oneClique:
			u.name = clique.Name
		case oneCopy:
			u.name = template.ScalingGroupOf(clique.Name).Name
		default:
		}
		if cliques[u] = append(cliques[u], clique.Name); len(cliques[u]) == 1 {
			order = append(order, u)
		}
		shares := b.sharesOf(clique)
		if clique.UsesGPUs() || len(clique.Spec.PodSpec.ResourceClaims) > 0 {
			shares = append(shares, share{level: cliqueLevel}) // devices of the pod's own
		}
		for _, s := range shares {
			loose[u] = loose[u] || s.extent() < u.extent || !b.withinNUMA(clique, s)
			if !slices.Contains(claims[u], s) {
				claims[u] = append(claims[u], s)
			}
		}
	}
	for _, u := range order {
		if len(claims[u]) != 1 || loose[u] {
			hostOnly = append(hostOnly, cliques[u]...)
		}
	}
	return len(order) > 0, hostOnly
}
