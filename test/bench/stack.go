package main

import (
	_ "embed"
	"fmt"
	"testing/fstest"

	"coppice.dev/coppice/internal/sandbox/chartserver"
	orkestrav1 "coppice.dev/coppice/pkg/apis/orkestra/v1alpha1"
)

// stack is a set of releases, each from a chart of the same name.
type stack struct {
	name string
	size int
	// chained is whether each release depends on the one before it.
	chained bool
	// round goes into the charts' version, so that no cache has seen them.
	round int
}

func chain(depth int) stack      { return stack{name: "chain", size: depth, chained: true} }
func sideBySide(width int) stack { return stack{name: "wide", size: width} }

func (s stack) version() string { return fmt.Sprintf("%d.0.0", s.round) }

// releases has each after its dependencies.
func (s stack) releases() []orkestrav1.DAG {
	releases := make([]orkestrav1.DAG, s.size)
	for i := range releases {
		releases[i].Name = fmt.Sprintf("%s-%d", s.name, i)
		if s.chained && i > 0 {
			releases[i].Dependencies = []string{releases[i-1].Name}
		}
	}
	return releases
}

//go:embed deployment.tpl
var deploymentTemplate []byte

// archive is a release's chart. It holds one Deployment, named after the release.
func (s stack) archive(release string) ([]byte, error) {
	return chartserver.Package(fstest.MapFS{
		"Chart.yaml":                {Data: fmt.Appendf(nil, "apiVersion: v2\nname: %s\nversion: %s\n", release, s.version())},
		"templates/deployment.yaml": {Data: deploymentTemplate},
	})
}
