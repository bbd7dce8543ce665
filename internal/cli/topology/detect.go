package topology

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/util/sets"

	"coppice.dev/coppice/internal/cli/inventory"
	"coppice.dev/coppice/internal/cli/output"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
	"coppice.dev/coppice/pkg/topology"
)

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
	inventory.Guess
	// Values is how many different ones the label has.
	Values int `json:"values"`
	// Straddling are the values that occur under more than one domain of the level above.
	Straddling []string `json:"straddling,omitempty"`
}

// detect takes each node's labels.
func detect(nodes []map[string]string) *Proposal {
	p := &Proposal{Nodes: len(nodes)}
	levels, others := inventory.GuessLevels(nodes)
	for i, guess := range levels {
		candidate := Candidate{Guess: guess, Values: countValues(nodes, guess.Key)}
		if i > 0 {
			candidate.Straddling = straddling(nodes, guess.Key, levels[i-1].Key)
		}
		p.Levels = append(p.Levels, candidate)
	}
	for _, guess := range others {
		p.Others = append(p.Others, Candidate{Guess: guess, Values: countValues(nodes, guess.Key)})
	}
	return p
}

func countValues(nodes []map[string]string, key string) int {
	values := sets.New[string]()
	for _, labels := range nodes {
		values.Insert(labels[key])
	}
	return values.Delete("").Len()
}

func straddling(nodes []map[string]string, key, above string) []string {
	parents, found := map[string]string{}, sets.New[string]()
	for _, labels := range nodes {
		if value, parent := labels[key], labels[above]; value != "" && parent != "" {
			if parents[value] = cmp.Or(parents[value], parent); parents[value] != parent {
				found.Insert(value)
			}
		}
	}
	return slices.SortedFunc(maps.Keys(found), topology.CompareNames)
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
	page.Linef("# list them in the chart's topology.levels instead, or without the chart, under")
	page.Linef("# topologyAwareScheduling in the controller's configuration.")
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
