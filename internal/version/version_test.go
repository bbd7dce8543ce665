package version

import (
	"os"
	"runtime/debug"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

func TestVersionIsTheCharts(t *testing.T) {
	data, err := os.ReadFile("../../manifests/chart/Chart.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var chart struct{ Version, AppVersion string }
	if err := yaml.Unmarshal(data, &chart); err != nil {
		t.Fatal(err)
	}
	if chart.Version != Version || chart.AppVersion != Version {
		t.Errorf("the chart has %+v, want %s for both", chart, Version)
	}
}

func TestKubernetesIsTheOneInGoMod(t *testing.T) {
	gomod, err := os.ReadFile("../../go.mod")
	if err != nil {
		t.Fatal(err)
	}
	if want := "\tk8s.io/kubernetes v" + Kubernetes + "\n"; !strings.Contains(string(gomod), want) {
		t.Errorf("go.mod lacks the line %q: update the constant", want)
	}
}

func TestRevision(t *testing.T) {
	revision := debug.BuildSetting{Key: "vcs.revision", Value: "6e515530a1b2c3d4e5f60718293a4b5c6d7e8f90"}
	modified := func(value string) debug.BuildSetting { return debug.BuildSetting{Key: "vcs.modified", Value: value} }
	for name, test := range map[string]struct {
		settings []debug.BuildSetting
		want     string
	}{
		"a clean checkout gives its commit":    {[]debug.BuildSetting{revision, modified("false")}, "6e515530a1b2"},
		"uncommitted changes are marked":       {[]debug.BuildSetting{revision, modified("true")}, "6e515530a1b2-dirty"},
		"a repository with no commit has none": {[]debug.BuildSetting{modified("true")}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			if got := revisionOf(test.settings); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}
