package topology

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"coppice.dev/coppice/internal/cli/natural"
	"coppice.dev/coppice/internal/cli/output"
	"coppice.dev/coppice/internal/nvidia"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
)

// A clue is a label that may stand for a level.
type clue struct {
	domain      grovev1.TopologyDomain
	key, source string
}

// clues are in order of preference, for a level that several would serve equally.
var clues = []clue{
	{grovev1.TopologyDomainRegion, corev1.LabelTopologyRegion, "Kubernetes"},
	{grovev1.TopologyDomainZone, corev1.LabelTopologyZone, "Kubernetes"},
	{grovev1.TopologyDomainHost, corev1.LabelHostname, "Kubernetes"},
	{grovev1.TopologyDomainBlock, "topology.coppice.dev/block", "Coppice"},
	{grovev1.TopologyDomainRack, "topology.coppice.dev/rack", "Coppice"},
	{grovev1.TopologyDomainBlock, "cloud.google.com/gce-topology-block", "GKE"},
	{grovev1.TopologyDomainRack, "cloud.google.com/gce-topology-subblock", "GKE"},
	{grovev1.TopologyDomainDataCenter, "topology.k8s.aws/network-node-layer-1", "EKS"},
	{grovev1.TopologyDomainBlock, "topology.k8s.aws/network-node-layer-2", "EKS"},
	{grovev1.TopologyDomainRack, "topology.k8s.aws/network-node-layer-3", "EKS"},
	{grovev1.TopologyDomainRack, "topology.k8s.aws/ultraserver-id", "EKS"},
	{grovev1.TopologyDomainDataCenter, "network.topology.nvidia.com/core", "NVIDIA Topograph"},
	{grovev1.TopologyDomainBlock, "network.topology.nvidia.com/spine", "NVIDIA Topograph"},
	{grovev1.TopologyDomainRack, "network.topology.nvidia.com/leaf", "NVIDIA Topograph"},
	{grovev1.TopologyDomainRack, "network.topology.nvidia.com/accelerator", "NVIDIA Topograph"},
	{grovev1.TopologyDomainRack, nvidia.CliqueLabel, "NVIDIA's NVLink domains"},
	// A node pool is one scale set, and InfiniBand does not reach beyond that.
	{grovev1.TopologyDomainBlock, "kubernetes.azure.com/agentpool", "AKS"},
}

// guessable are the levels that an unknown label may be taken for, by its name.
var guessable = []grovev1.TopologyDomain{
	grovev1.TopologyDomainRegion, grovev1.TopologyDomainZone, grovev1.TopologyDomainDataCenter, grovev1.TopologyDomainBlock, grovev1.TopologyDomainRack,
}

// Proposal is the levels that some nodes' labels allow.
type Proposal struct {
	Name  string `json:"name"`
	Nodes int    `json:"nodes"`
	// Levels are broadest first. Others are labels that could take a level's place.
	Levels []Candidate `json:"levels"`
	Others []Candidate `json:"others,omitempty"`
}

// Candidate is a label as a level.
type Candidate struct {
	grovev1.TopologyLevel
	// Source is who sets the label.
	Source string `json:"source"`
	// Nodes have the label, with Values different values.
	Nodes  int `json:"nodes"`
	Values int `json:"values"`
	// Straddling are the values that occur under more than one domain of the level above.
	Straddling []string `json:"straddling,omitempty"`
}

// detect takes, for each level, the label that most nodes have.
func detect(nodes map[string]map[string]string) *Proposal {
	counts, values := map[string]int{}, map[string]sets.Set[string]{}
	for _, labels := range nodes {
		for key, value := range labels {
			if values[key] == nil {
				values[key] = sets.New[string]()
			}
			if value != "" {
				counts[key]++
				values[key].Insert(value)
			}
		}
	}
	all := slices.Clone(clues)
	for _, key := range slices.Sorted(maps.Keys(counts)) {
		domain := grovev1.TopologyDomain(path.Base(key))
		if slices.Contains(guessable, domain) && !slices.ContainsFunc(clues, func(c clue) bool { return c.key == key }) {
			all = append(all, clue{domain, key, "its name"})
		}
	}
	slices.SortStableFunc(all, func(a, b clue) int { return cmp.Or(a.domain.Compare(b.domain), counts[b.key]-counts[a.key]) })

	p := &Proposal{Nodes: len(nodes)}
	for _, c := range all {
		candidate := Candidate{TopologyLevel: grovev1.TopologyLevel{Domain: c.domain, Key: c.key}, Source: c.source, Nodes: counts[c.key], Values: values[c.key].Len()}
		switch last := len(p.Levels) - 1; {
		case candidate.Nodes == 0:
		case last < 0:
			p.Levels = append(p.Levels, candidate)
		case p.Levels[last].Domain == c.domain:
			p.Others = append(p.Others, candidate)
		default:
			candidate.Straddling = straddling(nodes, c.key, p.Levels[last].Key)
			p.Levels = append(p.Levels, candidate)
		}
	}
	return p
}

func straddling(nodes map[string]map[string]string, key, above string) []string {
	parents, found := map[string]string{}, sets.New[string]()
	for _, labels := range nodes {
		if value, parent := labels[key], labels[above]; value != "" && parent != "" {
			if parents[value] = cmp.Or(parents[value], parent); parents[value] != parent {
				found.Insert(value)
			}
		}
	}
	return slices.SortedFunc(maps.Keys(found), natural.Compare)
}

// Draw writes a manifest that can be applied.
func (p *Proposal) Draw(page *output.Page) {
	var rows [][]output.Span
	for _, c := range p.Levels {
		rows = append(rows, []output.Span{
			output.Plain(string(c.Domain)), output.Plain(c.Key), output.Plain(fmt.Sprintf("%d/%d", c.Nodes, p.Nodes)), output.Plain(strconv.Itoa(c.Values)), output.Plain(c.Source),
		})
	}
	page.Table("# ", []string{"LEVEL", "LABEL", "NODES", "VALUES", "KNOWN FROM"}, rows)
	page.Linef("#")
	for i, c := range p.Levels {
		if len(c.Straddling) > 0 {
			page.Line(output.In(output.Warning, fmt.Sprintf("# Some %s names occur in more than one %s, and will count as a %[1]s in each: %[3]s.",
				c.Domain, p.Levels[i-1].Domain, output.Some(c.Straddling))))
		}
	}
	for _, c := range p.Others {
		page.Linef("# %s could also be the %s: it has %s on %s.", c.Key, c.Domain, output.Count(c.Values, "value"), output.Count(c.Nodes, "node"))
	}
	page.Linef("# A set chooses this with topologyName. To make the levels the default for all sets,")
	page.Linef("# list them under topologyAwareScheduling in the controller's configuration instead.")
	page.Linef("apiVersion: %s", grovev1.SchemeGroupVersion)
	page.Linef("kind: ClusterTopologyBinding")
	page.Linef("metadata:")
	page.Linef("  name: %q", p.Name)
	page.Linef("spec:")
	page.Linef("  levels:")
	for _, c := range p.Levels {
		page.Linef("  - {domain: %s, key: %s}", c.Domain, c.Key)
	}
}
