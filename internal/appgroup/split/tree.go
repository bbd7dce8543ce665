package split

import (
	"slices"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"
)

// walk visits a chart and then all the charts below it.
func walk(c *chart.Chart, visit func(*chart.Chart)) {
	visit(c)
	for _, subchart := range c.Dependencies() {
		walk(subchart, visit)
	}
}

// clone copies what Helm's actions modify, and shares the files. The copy has no parent.
func clone(c *chart.Chart) *chart.Chart {
	metadata := *c.Metadata
	metadata.Dependencies = slices.Clone(metadata.Dependencies)
	for i, dependency := range metadata.Dependencies {
		metadata.Dependencies[i] = new(*dependency)
	}
	out := &chart.Chart{
		Metadata:      &metadata,
		Values:        cloneTable(c.Values),
		Raw:           slices.Clip(c.Raw),
		Templates:     slices.Clip(c.Templates),
		Files:         slices.Clip(c.Files),
		Lock:          c.Lock,
		Schema:        c.Schema,
		SchemaModTime: c.SchemaModTime,
		ModTime:       c.ModTime,
	}
	out.SetDependencies(cloneAll(c.Dependencies())...)
	return out
}

func cloneAll(charts []*chart.Chart) []*chart.Chart {
	out := make([]*chart.Chart, len(charts))
	for i, c := range charts {
		out[i] = clone(c)
	}
	return out
}

func cloneTable(table map[string]any) map[string]any {
	out := make(map[string]any, len(table))
	for key, value := range table {
		out[key] = cloneValue(value)
	}
	return out
}

func cloneValue(value any) any {
	switch value := value.(type) {
	case map[string]any:
		return cloneTable(value)
	case []any:
		out := slices.Clone(value)
		for i := range out {
			out[i] = cloneValue(out[i])
		}
		return out
	default:
		return value
	}
}

func isLibrary(c *chart.Chart) bool { return c.Metadata.Type == "library" }

func byName(a, b *chart.Chart) int { return strings.Compare(a.Name(), b.Name()) }

func named(name string) func(*chart.Chart) bool {
	return func(c *chart.Chart) bool { return c.Name() == name }
}
