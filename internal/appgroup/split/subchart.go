package split

import (
	"fmt"
	"reflect"
	"slices"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
)

// subchartPart returns the part, less its CRDs, for a direct subchart of r.enabled.
func subchartPart(r *resolution, subchart *chart.Chart, templates *templateSet) (Part, error) {
	name := subchart.Name()
	own, others := templates.around(subchart)
	given := pick(r.given, name, common.GlobalKey)

	d := newDigest()
	d.addJSON(subchart.ChartFullPath())
	d.addChart(subchart)
	d.addJSON(given)
	d.addJSON(r.merged[name])
	d.addJSON(templates.helpers)
	d.addFiles(templates.namedInFull(others, own, r.merged[name]))
	sum, err := d.sum()
	if err != nil {
		return Part{}, err
	}

	inner := r.beforeImports(subchart)
	inner.Templates = append(inner.Templates, borrow(others)...)
	shell := newShell(r.enabled, inner)
	if !mergesAlike(r, shell, given) {
		given = addSiblings(r, shell, inner)
		if !mergesAlike(r, shell, given) {
			return Part{}, fmt.Errorf("subchart %q would get other values in a release of its own: declare every nested subchart in its Chart.yaml, or install the chart whole", name)
		}
	}
	parentName := r.enabled.Name()
	return Part{
		Subchart: name,
		Version:  subchart.Metadata.Version,
		Values:   given,
		Digest:   sum,
		Chart:    func() *chart.Chart { return posingAs(parentName, clone(shell)) },
	}, nil
}

// newShell returns a chart that stands in for the parent and is recorded as the subchart.
// Installed directly, the subchart would see .Chart.IsRoot, and get globals and nulls by
// other rules.
func newShell(parent, subchart *chart.Chart) *chart.Chart {
	metadata := *subchart.Metadata
	// With none declared, Helm does not apply aliases and conditions again at any depth.
	metadata.Dependencies = nil
	// Helm heeds only the top chart's.
	metadata.KubeVersion = parent.Metadata.KubeVersion
	shell := &chart.Chart{Metadata: &metadata, Values: pick(parent.Values, subchart.Name(), common.GlobalKey)}
	shell.AddDependency(subchart)
	return shell
}

// posingAs gives the shell's subcharts their paths under the real parent. Paths are
// .Template.Name and .Template.BasePath, and decide which definition of a helper wins.
func posingAs(parentName string, shell *chart.Chart) *chart.Chart {
	parent := &chart.Chart{Metadata: &chart.Metadata{Name: parentName}}
	parent.AddDependency(shell.Dependencies()...)
	return shell
}

// mergesAlike reports whether the subchart gets the values that it does in the whole chart.
func mergesAlike(r *resolution, shell *chart.Chart, given map[string]any) bool {
	merged, err := process(clone(shell), given)
	return err == nil && reflect.DeepEqual(merged[shell.Name()], r.merged[shell.Name()])
}

// addSiblings gives the shell the other subcharts, with nothing but their values, and
// returns the user's values to go with them. Helm copies globals only two levels deep,
// so what one subchart adds below that reaches the others.
func addSiblings(r *resolution, shell, inner *chart.Chart) map[string]any {
	subcharts := slices.Clone(r.enabled.Dependencies())
	for i, subchart := range subcharts {
		if subchart.Name() == inner.Name() {
			subcharts[i] = inner
			continue
		}
		subcharts[i] = r.beforeImports(subchart)
		walk(subcharts[i], func(c *chart.Chart) { c.Templates, c.Files, c.Schema = nil, nil, nil })
	}
	shell.SetDependencies(subcharts...)
	shell.Values = r.enabled.Values

	given := globalsOf(r.enabled, r.given)
	if section, ok := r.given[inner.Name()]; ok {
		given[inner.Name()] = section
	}
	return given
}

// globalsOf returns just those values that bear on the globals of a chart and its subcharts.
func globalsOf(c *chart.Chart, values map[string]any) map[string]any {
	out := pick(values, common.GlobalKey)
	for _, subchart := range c.Dependencies() {
		value, present := values[subchart.Name()]
		// Even an empty section matters: Helm then keeps the nulls in the defaults for it.
		if section, ok := value.(map[string]any); ok {
			out[subchart.Name()] = globalsOf(subchart, section)
		} else if present {
			out[subchart.Name()] = nil
		}
	}
	return out
}

func pick(values map[string]any, keys ...string) map[string]any {
	out := map[string]any{}
	for _, key := range keys {
		if value, ok := values[key]; ok {
			out[key] = value
		}
	}
	return out
}
