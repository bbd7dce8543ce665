package inventory

import (
	"cmp"
	"maps"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"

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

// Guess is a label as a level.
type Guess struct {
	grovev1.TopologyLevel
	// Source is who sets the label.
	Source string `json:"source"`
	// Nodes is how many have it.
	Nodes int `json:"nodes"`
}

// GuessLevels takes each node's labels and returns, for each level, the label that most have.
// Others could take a level's place. Both are broadest first.
func GuessLevels(nodes []map[string]string) (levels, others []Guess) {
	counts := map[string]int{}
	for _, labels := range nodes {
		for key, value := range labels {
			if value != "" {
				counts[key]++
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

	for _, c := range all {
		switch guess := (Guess{grovev1.TopologyLevel{Domain: c.domain, Key: c.key}, c.source, counts[c.key]}); {
		case guess.Nodes == 0:
		case len(levels) > 0 && levels[len(levels)-1].Domain == c.domain:
			others = append(others, guess)
		default:
			levels = append(levels, guess)
		}
	}
	return levels, others
}
