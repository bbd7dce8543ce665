package split

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
)

// A resolution is what Helm makes of a whole chart before it renders. It is never modified.
type resolution struct {
	origins origins
	// packaged is the chart as loaded.
	packaged *chart.Chart
	// enabled has aliases applied, disabled subcharts removed and values imported.
	enabled *chart.Chart
	// given are the user's values, and merged those that the templates see.
	given, merged map[string]any
}

func resolve(archive []byte, values map[string]any) (*resolution, error) {
	packaged, origins, err := load(archive)
	if err != nil {
		return nil, err
	}
	r := &resolution{origins: origins, packaged: packaged, given: cloneTable(values)}
	processed := clone(packaged)
	if r.merged, err = process(processed, r.given); err != nil {
		return nil, err
	}
	// Helm leaves aliases of one chart sharing their descendants.
	r.enabled = clone(processed)
	if err := r.validate(r.enabled, r.merged, nil); err != nil {
		return nil, err
	}
	return r, nil
}

// process modifies a chart as Helm's actions do, and returns its merged values.
func process(c *chart.Chart, values map[string]any) (map[string]any, error) {
	if err := chartutil.ProcessDependencies(c, values); err != nil {
		return nil, explainMergeError(err)
	}
	merged, err := util.CoalesceValues(c, values)
	if err != nil {
		return nil, explainMergeError(err)
	}
	return merged, nil
}

// explainMergeError does not wrap Helm's error, which quotes the value.
func explainMergeError(err error) error {
	if rest, ok := strings.CutPrefix(err.Error(), "type mismatch on "); ok {
		subchart, _, _ := strings.Cut(rest, ": ")
		return fmt.Errorf("%q is a subchart, so its key must hold a map: correct the values, or the chart's values.yaml", subchart)
	}
	return errors.New("the values cannot be merged with values.yaml: check them with `helm template`")
}

func (r *resolution) validate(c *chart.Chart, values map[string]any, keys []string) error {
	if err := r.origins.of(c).schema.check(values, keys); err != nil {
		return err
	}
	for _, subchart := range c.Dependencies() {
		section, _ := values[subchart.Name()].(map[string]any)
		if err := r.validate(subchart, section, append(slices.Clip(keys), subchart.Name())); err != nil {
			return err
		}
	}
	return nil
}

// beforeImports copies an enabled subchart with import-values undone. Helm imports again
// in every action, and only the first time gives the right result.
func (r *resolution) beforeImports(subchart *chart.Chart) *chart.Chart {
	out := clone(subchart)
	walk(out, func(c *chart.Chart) {
		original := r.origins.of(c).chart
		c.Values = original.Values
		imports := map[string][]any{}
		for _, dependency := range original.Metadata.Dependencies {
			imports[cmp.Or(dependency.Alias, dependency.Name)] = dependency.ImportValues
		}
		for _, dependency := range c.Metadata.Dependencies {
			dependency.ImportValues = imports[cmp.Or(dependency.Alias, dependency.Name)]
		}
	})
	return out
}
