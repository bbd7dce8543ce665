package view

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"coppice.dev/coppice/internal/cli/inventory"
	grove "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
	"coppice.dev/coppice/pkg/topology"
)

// Topology is a ClusterTopology or a ClusterTopologyBinding.
type Topology struct {
	Name string
	// Levels are broadest first.
	Levels  []grove.TopologyLevel
	Binding bool
}

// SummarizeTopology orders the levels, which a ClusterTopology may list as it likes.
func SummarizeTopology(topology *grove.ClusterTopology) Topology {
	return Topology{Name: topology.Name, Levels: grove.BroadestFirst(topology.Spec.Levels)}
}

// SummarizeBinding keeps the order of the levels, which is their hierarchy.
func SummarizeBinding(binding *grove.ClusterTopologyBinding) Topology {
	return Topology{Name: binding.Name, Levels: binding.Spec.Levels, Binding: true}
}

// Layout is the hosts as one topology arranges them.
type Layout struct {
	// Name is empty if the cluster has no topology, and the levels are a guess.
	Name   string                `json:"name"`
	Levels []grove.TopologyLevel `json:"levels"`
	Root   Domain                `json:"root"`
}

// Domain holds either domains or hosts.
type Domain struct {
	Level grove.TopologyDomain `json:"level,omitempty"`
	// Name is empty for the root, and for the hosts that lack the level's label.
	Name    string   `json:"name,omitempty"`
	Domains []Domain `json:"domains,omitempty"`
	Hosts   []string `json:"hosts,omitempty"`
}

// guessLevels stands in where there is no topology, or the caller may not read it.
func guessLevels(nodes []Node) (levels []grove.TopologyLevel) {
	labels := make([]map[string]string, len(nodes))
	for i, node := range nodes {
		labels[i] = node.Labels
	}
	guesses, _ := inventory.GuessLevels(labels)
	for _, guess := range guesses {
		levels = append(levels, guess.TopologyLevel)
	}
	return levels
}

func layoutsOf(topologies []Topology, nodes []Node) []Layout {
	byName := map[string]Topology{}
	for _, topology := range topologies {
		// As for the scheduler, a binding hides a ClusterTopology of its name.
		if !byName[topology.Name].Binding {
			byName[topology.Name] = topology
		}
	}
	if len(byName) == 0 {
		byName[""] = Topology{Levels: guessLevels(nodes)}
	}
	var layouts []Layout
	for _, name := range slices.SortedFunc(maps.Keys(byName), usualFirst) {
		levels := byName[name].Levels
		layout := Layout{Name: name, Levels: levels}
		layout.Root.fill(nodes, slices.DeleteFunc(slices.Clone(levels), withinHost))
		layouts = append(layouts, layout)
	}
	return layouts
}

func withinHost(level grove.TopologyLevel) bool {
	return level.Key == corev1.LabelHostname || level.Domain == grove.TopologyDomainHost || level.Domain == grove.TopologyDomainNuma
}

func usualFirst(a, b string) int {
	return cmp.Or(trueFirst(a == grove.ClusterTopologyName, b == grove.ClusterTopologyName), topology.CompareNames(a, b))
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

func (d *Domain) fill(nodes []Node, levels []grove.TopologyLevel) {
	if len(levels) == 0 {
		for _, node := range nodes {
			d.Hosts = append(d.Hosts, node.Name)
		}
		return
	}
	members := map[string][]Node{}
	for _, node := range nodes {
		name := node.Labels[levels[0].Key]
		members[name] = append(members[name], node)
	}
	unlabelledLast := func(a, b string) int { return cmp.Or(trueFirst(a != "", b != ""), topology.CompareNames(a, b)) }
	for _, name := range slices.SortedFunc(maps.Keys(members), unlabelledLast) {
		child := Domain{Level: levels[0].Domain, Name: name}
		child.fill(members[name], levels[1:])
		d.Domains = append(d.Domains, child)
	}
}
