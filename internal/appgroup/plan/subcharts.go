package plan

import (
	"fmt"
	"slices"
	"strings"

	"coppice.dev/coppice/internal/appgroup/split"
	orkestrav1 "coppice.dev/coppice/pkg/apis/orkestra/v1alpha1"
)

// subchartGraph is the order among the subcharts of one application.
type subchartGraph struct {
	// installed are the subcharts that get a release.
	installed []string
	needs     map[string][]string
}

func newSubchartGraph(application *orkestrav1.Application, parts []split.Part, idle []string) (*subchartGraph, error) {
	g := &subchartGraph{needs: map[string][]string{}}
	for i := range parts {
		if name := parts[i].Subchart; name != "" {
			g.installed = append(g.installed, name)
		}
	}
	known := slices.Sorted(slices.Values(slices.Concat(g.installed, idle)))
	for _, subchart := range application.Spec.Subcharts {
		for _, name := range append([]string{subchart.Name}, subchart.Dependencies...) {
			if !slices.Contains(known, name) {
				return nil, fmt.Errorf("spec.subcharts names %q, but the chart's subcharts, by alias where they have one, are [%s]", name, strings.Join(known, ", "))
			}
		}
		g.needs[subchart.Name] = subchart.Dependencies
	}
	return g, nil
}

// before returns the installed subcharts that the named one waits for, which for the
// parent is all of them. An order that leads through a disabled subchart still holds.
func (g *subchartGraph) before(name string) (found []string) {
	if name == "" {
		return g.installed
	}
	seen := map[string]bool{}
	for queue := slices.Clone(g.needs[name]); len(queue) > 0; queue = queue[1:] {
		switch need := queue[0]; {
		case seen[need]:
		case slices.Contains(g.installed, need):
			found = append(found, need)
		default:
			queue = append(queue, g.needs[need]...)
		}
		seen[queue[0]] = true
	}
	return found
}
