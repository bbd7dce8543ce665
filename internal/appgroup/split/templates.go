package split

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"text/template/parse"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
)

// A templateSet is the one namespace that Helm parses all of a chart's templates into.
type templateSet struct {
	// files are those of the enabled charts, named by their full paths.
	files []*common.File
	// helpers has the text of the winning definition of each named template.
	helpers map[string]string
}

func newTemplateSet(r *resolution) *templateSet {
	files := templatesUnder(r.enabled)
	// Disabled charts' helpers count too, or switching one would change its siblings' digests.
	helpers := definitions(templatesUnder(r.packaged))
	maps.Copy(helpers, definitions(files))
	return &templateSet{files: files, helpers: helpers}
}

// around separates the files in and below a subchart from the rest.
func (s *templateSet) around(subchart *chart.Chart) (own, others []*common.File) {
	dir := subchart.ChartFullPath() + "/"
	for _, file := range s.files {
		if strings.HasPrefix(file.Name, dir) {
			own = append(own, file)
		} else {
			others = append(others, file)
		}
	}
	return own, others
}

// namedInFull returns the candidates whose paths appear in a subchart's templates, in its
// values or in a helper, and which it may therefore include.
func (s *templateSet) namedInFull(candidates, own []*common.File, values any) (found []*common.File) {
	text := fmt.Append(nil, values, s.helpers)
	for _, file := range own {
		text = append(text, file.Data...)
	}
	for _, file := range candidates {
		if bytes.Contains(text, []byte(file.Name)) {
			found = append(found, file)
		}
	}
	return found
}

// parsedTemplates returns a chart's templates, less those that Helm ignores in a library.
func parsedTemplates(c *chart.Chart) []*common.File {
	return slices.DeleteFunc(slices.Clone(c.Templates), func(file *common.File) bool {
		return isLibrary(c) && !strings.HasPrefix(path.Base(file.Name), "_")
	})
}

// templatesUnder returns the templates in and below the charts, named by their full paths.
func templatesUnder(charts ...*chart.Chart) (files []*common.File) {
	for _, top := range charts {
		walk(top, func(c *chart.Chart) {
			for _, file := range parsedTemplates(c) {
				files = append(files, &common.File{Name: path.Join(c.ChartFullPath(), file.Name), Data: file.Data})
			}
		})
	}
	return files
}

// definitions returns the named templates that are in force once Helm has parsed the files.
func definitions(files []*common.File) map[string]string {
	found := map[string]string{}
	for _, file := range slices.SortedStableFunc(slices.Values(files), parseOrder) {
		if !bytes.Contains(file.Data, []byte("define")) && !bytes.Contains(file.Data, []byte("block")) {
			continue
		}
		parser, trees := parse.New(file.Name), map[string]*parse.Tree{}
		parser.Mode = parse.SkipFuncCheck
		if _, err := parser.Parse(string(file.Data), "", "", trees); err != nil {
			// Helm reports the error, if the file's chart is enabled.
			continue
		}
		delete(trees, file.Name)
		for name, tree := range trees {
			if _, defined := found[name]; !defined || !parse.IsEmptyTree(tree.Root) {
				found[name] = tree.Root.String()
			}
		}
	}
	return found
}

// parseOrder is the engine's: deepest first, and then backwards by name. The last one wins.
func parseOrder(a, b *common.File) int {
	return cmp.Or(strings.Count(b.Name, "/")-strings.Count(a.Name, "/"), strings.Compare(b.Name, a.Name))
}
