package split

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
)

const (
	maxDepth = 10
	// maxCharts bounds what aliases of aliases can multiply a small archive into.
	maxCharts = 1000
)

// An origin is a chart as the archive holds it.
type origin struct {
	chart  *chart.Chart
	schema *schema
}

// origins finds a chart's origin by its first file, which all copies and aliases share.
type origins map[*common.File]origin

func (o origins) of(c *chart.Chart) origin { return o[c.Raw[0]] }

// load reads an installable chart. Its files and subcharts are sorted by name.
func load(data []byte) (*chart.Chart, origins, error) {
	r := &reader{budget: maxUnpackedBytes, origins: origins{}}
	files, err := r.budget.unpack(data)
	if err != nil {
		return nil, nil, err
	}
	c, err := r.read(files, "", 0)
	if err != nil {
		return nil, nil, err
	}
	switch version := c.Metadata.APIVersion; {
	case version != chart.APIVersionV1 && version != chart.APIVersionV2:
		return nil, nil, fmt.Errorf("the apiVersion in Chart.yaml is %q, which Helm cannot install: use v2", version)
	case isLibrary(c):
		return nil, nil, errors.New("the type in Chart.yaml is library, which cannot be installed: use a chart that depends on it")
	case countCharts(c) > maxCharts:
		return nil, nil, fmt.Errorf("the dependencies in Chart.yaml come to more than %d charts, counting aliases: divide the chart", maxCharts)
	}
	return c, r.origins, nil
}

// A reader descends into subcharts itself, as Helm's loader sets no bounds there.
type reader struct {
	budget  budget
	origins origins
}

func (r *reader) read(files []*archive.BufferedFile, dir string, depth int) (*chart.Chart, error) {
	if depth > maxDepth {
		return nil, fmt.Errorf("%s: subcharts are nested more than %d deep: flatten the chart", dir, maxDepth)
	}
	own, nested := groupFiles(files)
	c, err := loader.LoadFiles(own)
	if err != nil {
		return nil, explainLoadError(dir, err)
	}
	schema, err := adoptSchema(c, dir)
	if err != nil {
		return nil, err
	}
	r.origins[c.Raw[0]] = origin{chart: c, schema: schema}

	var subcharts []*chart.Chart
	for _, name := range slices.Sorted(maps.Keys(nested)) {
		files, subdir := nested[name], path.Join(dir, "charts", name)
		if path.Ext(name) == ".tgz" {
			if files, err = r.budget.unpack(files[0].Data); err != nil {
				return nil, fmt.Errorf("%s: %w", subdir, err)
			}
		}
		subchart, err := r.read(files, subdir, depth+1)
		if err != nil {
			return nil, err
		}
		subcharts = append(subcharts, subchart)
	}
	slices.SortStableFunc(subcharts, byName)
	c.SetDependencies(subcharts...)

	for _, dependency := range c.Metadata.Dependencies {
		if !slices.ContainsFunc(subcharts, named(dependency.Name)) {
			return nil, fmt.Errorf("%s declares the dependency %q, which is not in charts/: run `helm dependency build` and package the chart again",
				path.Join(dir, "Chart.yaml"), dependency.Name)
		}
	}
	return c, nil
}

// groupFiles separates a chart's own files from each subchart's, as loader.LoadFiles does.
func groupFiles(files []*archive.BufferedFile) (own []*archive.BufferedFile, nested map[string][]*archive.BufferedFile) {
	slices.SortStableFunc(files, func(a, b *archive.BufferedFile) int { return strings.Compare(a.Name, b.Name) })
	nested = map[string][]*archive.BufferedFile{}
	for _, file := range files {
		rest, inCharts := strings.CutPrefix(file.Name, "charts/")
		if !inCharts || path.Ext(rest) == ".prov" {
			own = append(own, file)
		} else if strings.IndexAny(rest, "_.") != 0 {
			subchart, name, _ := strings.Cut(rest, "/")
			nested[subchart] = append(nested[subchart], &archive.BufferedFile{Name: name, ModTime: file.ModTime, Data: file.Data})
		}
	}
	return own, nested
}

var yamlLine = regexp.MustCompile(`yaml:( line \d+:)`)

func explainLoadError(dir string, err error) error {
	if !strings.HasPrefix(err.Error(), "cannot load values.yaml") {
		return fmt.Errorf("%s: not a valid chart (%w): check it with `helm lint`", path.Join(dir, "Chart.yaml"), err)
	}
	// The parser's message can quote the values.
	line := strings.TrimPrefix(yamlLine.FindString(err.Error()), "yaml:")
	return fmt.Errorf("%s:%s not a YAML map: check it with `helm lint`", path.Join(dir, "values.yaml"), line)
}

// countCharts returns the size of the tree with a copy for each alias, or just over maxCharts.
func countCharts(c *chart.Chart) int {
	uses := map[string]int{}
	for _, dependency := range c.Metadata.Dependencies {
		uses[dependency.Name]++
	}
	count := 1
	for _, subchart := range c.Dependencies() {
		count = min(count+max(uses[subchart.Name()], 1)*countCharts(subchart), maxCharts+1)
	}
	return count
}
