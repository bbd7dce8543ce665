package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"testing/fstest"

	"coppice.dev/coppice/internal/sandbox/chartserver"
	"coppice.dev/coppice/test/harness"
)

// chartFiles is a chart's folder.
type chartFiles map[string]string

// markerTemplate makes the ConfigMap by which tests know what a release runs: it has the
// release's name, and holds the value "note" or else the chart's version.
const markerTemplate = `
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
  labels: {marker: ""}
immutable: {{ .Values.immutable | default false }}
{{ if .Values.unknownField }}unknownField: true{{ end }}
data:
  note: {{ .Values.note | default .Chart.Version | quote }}
`

// switchesTemplate lets values turn on what a test needs:
//
//   - pod: a Deployment whose pod is staged as this, or is healthy if this is "ok".
//   - job: a Job whose pod is staged as this, and otherwise runs for ever.
//   - jobHook: makes that Job a hook of this type.
//   - extra: one more marker, RELEASE-extra.
//   - hooks: for each action, a hook that leaves a marker such as RELEASE-pre-install.
//   - broken: an invalid hook, which fails an install or upgrade as its last step,
//     until the namespace has a ConfigMap called "mended".
const switchesTemplate = `
{{- define "pod" }}
    metadata:
      labels: {release: {{ .release }}}
      {{ if ne .state "ok" }}annotations: {sandbox.coppice.dev/state: {{ .state }}}{{ end }}
{{- end }}
{{ if .Values.pod }}
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }}}
spec:
  selector: {matchLabels: {release: {{ .Release.Name }}}}
  template:
    {{- include "pod" (dict "release" .Release.Name "state" .Values.pod) }}
    spec: {{ toJson .Values.podSpec }}
{{ end }}
---
{{ if .Values.job }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-{{ .Values.note | default "job" }}
  {{ with .Values.jobHook }}annotations: {helm.sh/hook: {{ . }}}{{ end }}
spec:
  backoffLimit: 0
  template:
    {{- include "pod" (dict "release" .Release.Name "state" .Values.job) }}
    spec: {{ merge (dict "restartPolicy" "Never") .Values.podSpec | toJson }}
{{ end }}
---
{{ if .Values.extra }}
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}-extra, labels: {marker: ""}}
data: {note: extra}
{{ end }}
{{ if .Values.hooks }}{{ range list "pre-install" "pre-upgrade" "pre-rollback" "pre-delete" }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ $.Release.Name }}-{{ . }}, labels: {marker: ""}, annotations: {helm.sh/hook: {{ . }}}}
data: {note: hook}
{{ end }}{{ end }}
---
{{ if and .Values.broken (not (lookup "v1" "ConfigMap" .Release.Namespace "mended")) }}
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}-broken, annotations: {helm.sh/hook: "post-install,post-upgrade"}}
data: {"not a key": ""}
{{ end }}
`

// markerChart has nothing but the marker. Further lines of Chart.yaml may follow the version.
func markerChart(name, version string) chartFiles {
	return chartFiles{
		"Chart.yaml":            fmt.Sprintf("apiVersion: v2\nname: %s\nversion: %s\n", name, version),
		"templates/marker.yaml": markerTemplate,
	}
}

// appChart is the chart "app", which applications use unless they name another.
func (g *appGroup) appChart(version string) chartFiles {
	return markerChart("app", version).with("templates/switches.yaml", switchesTemplate).with("values.yaml", g.podValues())
}

// podValues is a values.yaml with a podSpec that is confined to the test's pool.
func (g *appGroup) podValues() string {
	values, err := json.Marshal(map[string]any{"podSpec": g.pool.PodSpec(0)})
	harness.Must(g.t, err)
	return string(values)
}

func (c chartFiles) with(path, content string) chartFiles {
	c = maps.Clone(c)
	c[path] = content
	return c
}

func (c chartFiles) withSubchart(folder string, subchart chartFiles) chartFiles {
	for path, content := range subchart {
		c = c.with("charts/"+folder+"/"+path, content)
	}
	return c
}

func (g *appGroup) archive(chart chartFiles) []byte {
	g.t.Helper()
	folder := fstest.MapFS{}
	for path, content := range chart {
		folder[path] = &fstest.MapFile{Data: []byte(content)}
	}
	archive, err := chartserver.Package(folder)
	harness.Must(g.t, err)
	return archive
}

// publish returns the digest of the chart's manifest in the registry.
func (g *appGroup) publish(chart chartFiles) string {
	g.t.Helper()
	digest, err := g.charts.Publish(g.archive(chart))
	harness.Must(g.t, err)
	return digest
}

// crd defines a kind in the test's own API group, with a label that tells its editions apart.
func (g *appGroup) crd(kind, edition string) string {
	return fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]ss.%[2]s.example.invalid, labels: {test: %[2]s, edition: %[3]q}}
spec:
  group: %[2]s.example.invalid
  scope: Namespaced
  names: {kind: %[1]s, plural: %[1]ss}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`, kind, g.ns, edition)
}
