package split

import (
	"fmt"
	"path"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
)

const (
	// Helm parses a file whose name starts with an underscore, but does not render it.
	// Partials get the prefix too, which keeps a chart's files in the same order.
	mutedPrefix     = "_muted."
	forwardersFile  = "templates/_coppice-forwarders.tpl"
	placeholderFile = "templates/coppice-placeholder"
)

func mutedName(name string) string {
	dir, base := path.Split(name)
	return dir + mutedPrefix + base
}

// withMutedSubcharts returns the parent's chart, given the subcharts that have a release each.
func withMutedSubcharts(packaged *chart.Chart, installed []*chart.Chart) *chart.Chart {
	parent := clone(packaged)
	subcharts, _ := partition(parent.Dependencies())
	for _, subchart := range subcharts {
		walk(subchart, mute)
	}
	if files := templatesUnder(installed...); len(files) > 0 {
		parent.Templates = append(parent.Templates, forwarders(files))
	}
	return parent
}

func mute(c *chart.Chart) {
	// Helm sets .Subcharts.<name>.Template only once it has rendered a file of that chart.
	muted := []*common.File{{Name: placeholderFile}}
	for _, file := range parsedTemplates(c) {
		muted = append(muted, &common.File{Name: mutedName(file.Name), Data: file.Data})
	}
	c.Templates = muted
}

// borrow returns other charts' files, muted, as templates for a direct subchart. Their
// names climb out of <parent>/charts/<subchart>, so Helm parses them in their usual turn.
// Release records leave out subcharts, so they take no room there.
func borrow(files []*common.File) []*common.File {
	borrowed := []*common.File{forwarders(files)}
	for _, file := range files {
		borrowed = append(borrowed, &common.File{Name: "../../../" + mutedName(file.Name), Data: file.Data})
	}
	return borrowed
}

// forwarders lets muted files still be included by their former paths.
func forwarders(files []*common.File) *common.File {
	var text []byte
	for _, file := range files {
		text = fmt.Appendf(text, "{{ define %q }}{{ template %q . }}{{ end }}\n", file.Name, mutedName(file.Name))
	}
	return &common.File{Name: forwardersFile, Data: text}
}
