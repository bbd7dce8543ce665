package kube

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"coppice.dev/coppice/internal/cli/output"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
)

// Atlas knows where nodes are. An empty one can still count them.
type Atlas struct {
	Levels []grovev1.TopologyLevel
	// Labels are each node's, by its name.
	Labels map[string]map[string]string
}

// Place names the narrowest domain that holds all the nodes, as in "block b1 (2 racks)".
func (a Atlas) Place(nodes []string) string {
	if nodes = slices.Compact(slices.Sorted(slices.Values(nodes))); len(nodes) < 2 {
		return strings.Join(nodes, "")
	}
	shared, spread := "", output.Count(len(nodes), "host")
	for _, level := range a.Levels {
		values := sets.New[string]()
		for _, node := range nodes {
			values.Insert(a.Labels[node][level.Key])
		}
		if level.Key == corev1.LabelHostname || values.Len() > 1 && values.Has("") {
			break
		}
		if values.Len() > 1 {
			spread = output.Count(values.Len(), string(level.Domain))
			break
		}
		if value := sets.List(values)[0]; value != "" {
			shared = string(level.Domain) + " " + value
		}
	}
	if shared == "" {
		return spread
	}
	return shared + " (" + spread + ")"
}
