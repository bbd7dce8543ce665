package split

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"helm.sh/helm/v4/pkg/action"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"sigs.k8s.io/yaml"
)

// files is a chart's directory.
type files map[string]string

// probe renders all that a template can see.
const probe = `kind: Probe
template: {{ toJson .Template }}
chart: {{ toJson .Chart }}
values: {{ toJson .Values }}
files: {{ toJson .Files }}
subcharts: {{ range $name, $sub := .Subcharts }}{{ toJson (list $name $sub.Chart $sub.Values) | sha1sum }}{{ end }}
`

// newChart returns a chart with a probe. Each dependency is the inside of a YAML flow map.
func newChart(name string, dependencies ...string) files {
	metadata := "apiVersion: v2\nversion: 1.0.0\nname: " + name + "\n"
	if len(dependencies) > 0 {
		metadata += "dependencies:\n- {version: '*', " + strings.Join(dependencies, "}\n- {version: '*', ") + "}\n"
	}
	return files{"Chart.yaml": metadata, "templates/probe.yaml": probe}
}

func (f files) with(name, text string) files {
	out := maps.Clone(f)
	out[name] = text
	return out
}

func (f files) replace(name, from, to string) files {
	return f.with(name, strings.Replace(f[name], from, to, 1))
}

func (f files) values(text string) files { return f.with("values.yaml", text) }

func (f files) library() files { return f.with("Chart.yaml", f["Chart.yaml"]+"type: library\n") }

// defines adds a file that defines a helper.
func (f files) defines(file, name, text string) files {
	return f.with("templates/"+file, fmt.Sprintf("{{ define %q }}%s{{ end }}", name, text))
}

// prints adds a manifest with the result of a pipeline.
func (f files) prints(file, pipeline string) files {
	return f.with("templates/"+file, "kind: Print\ntext: {{ "+pipeline+" | toJson }}\n")
}

func (f files) sub(name string, subchart files) files {
	out := maps.Clone(f)
	for file, text := range subchart {
		out["charts/"+name+"/"+file] = text
	}
	return out
}

func (f files) packed(name string, subchart files) files {
	return f.with("charts/"+name+".tgz", string(subchart.archive()))
}

func (f files) archive() []byte { return f.archiveOf(slices.Sorted(maps.Keys(f)), time.Unix(1, 0)) }

func (f files) archiveOf(names []string, modified time.Time) []byte {
	var out bytes.Buffer
	zipped := must(gzip.NewWriterLevel(&out, gzip.BestSpeed))
	entries := tar.NewWriter(zipped)
	for _, name := range names {
		succeed(entries.WriteHeader(&tar.Header{Name: "chart/" + name, Size: int64(len(f[name])), ModTime: modified}))
		must(entries.Write([]byte(f[name])))
	}
	succeed(entries.Close())
	succeed(zipped.Close())
	return out.Bytes()
}

func succeed(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	succeed(err)
	return value
}

func valuesOf(text string) (values map[string]any) {
	succeed(yaml.Unmarshal([]byte(text), &values))
	return values
}

func mustSplit(t *testing.T, c files, values string) []Part {
	t.Helper()
	parts, _, err := BySubchart(c.archive(), valuesOf(values))
	if err != nil {
		t.Fatal(err)
	}
	return parts
}

// install does what `helm template` does.
func install(c *chart.Chart, values map[string]any) (*releasev1.Release, error) {
	install := action.NewInstall(action.NewConfiguration())
	install.ReleaseName, install.DryRunStrategy, install.SkipCRDs = "release", action.DryRunClient, true
	release, err := install.Run(c, values)
	if err != nil {
		return nil, err
	}
	return release.(*releasev1.Release), nil
}

// documents returns manifests and hooks, each with the path of its template.
func documents(release *releasev1.Release) (found []string) {
	for _, manifest := range strings.Split(release.Manifest, "---\n# Source: ")[1:] {
		found = append(found, strings.TrimSpace(manifest))
	}
	for _, hook := range release.Hooks {
		found = append(found, hook.Path+"\n"+hook.Manifest)
	}
	return found
}

// plainHelm renders a chart without this package.
func plainHelm(archive []byte, values map[string]any) ([]string, error) {
	c := must(loader.LoadArchive(bytes.NewReader(archive)))
	// Helm loads subcharts in random order, which can show in deeply nested globals.
	walk(c, func(c *chart.Chart) { slices.SortFunc(c.Dependencies(), byName) })
	release, err := install(c, values)
	if err != nil {
		return nil, err
	}
	return slices.Sorted(slices.Values(documents(release))), nil
}

// checkLaw compares both ways to install a chart with what plain Helm rendered.
func checkLaw(t *testing.T, archive []byte, values map[string]any, want []string) {
	t.Helper()
	before := cloneTable(values)
	split, _, err := BySubchart(archive, values)
	if err != nil {
		t.Fatal(err)
	}
	for way, parts := range map[string][]Part{"BySubchart": split, "Whole": {must(Whole(archive, values))}} {
		var got []string
		for _, part := range parts {
			release, err := install(part.Chart(), part.Values)
			if err != nil {
				t.Fatalf("%s, part %q: %v", way, part.Subchart, err)
			}
			got = append(got, documents(release)...)
		}
		slices.Sort(got)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-Helm +parts):\n%s", way, diff)
		}
	}
	if diff := cmp.Diff(before, cloneTable(values)); diff != "" {
		t.Errorf("the caller's values changed:\n%s", diff)
	}
}
