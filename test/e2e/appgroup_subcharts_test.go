package e2e

import (
	"maps"
	"slices"
	"testing"

	"coppice.dev/coppice/internal/sandbox/fleet"
	orkestrav1 "coppice.dev/coppice/pkg/apis/orkestra/v1alpha1"
)

// publishUmbrella publishes "umbrella". Each of its charts makes one marker, named after
// the chart and not the release, so that a chart that is rendered twice fails to install.
func (g *appGroup) publishUmbrella() {
	const marker = `
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Chart.Name }}, labels: {marker: ""}}
data:
  note: {{ .Values.note }}
  release: {{ .Release.Name }}
  global: {{ .Values.global.region }}
  helpers: {{ include "umbrella.helper" . }} {{ include "library.helper" . }} {{ include "store.helper" . }}
`
	part := func(name, version string) chartFiles {
		return markerChart(name, version).with("templates/marker.yaml", marker).with("values.yaml", "note: own")
	}
	g.publish(part("umbrella", `1.0.0
dependencies:
- {name: store, version: 0.2.0, alias: cache}
- {name: store, version: 0.2.0, alias: queue}
- {name: web, version: 0.3.0}
- {name: debug, version: 0.1.0, condition: debug.enabled}
- {name: metrics, version: 0.1.0, tags: [watch]}
- {name: library, version: 0.1.0}`).
		with("values.yaml", "{note: own, global: {region: north}, cache: {note: parent}, debug: {enabled: false}, tags: {watch: false}}").
		with("templates/_helpers.tpl", `{{ define "umbrella.helper" }}u{{ end }}`).
		withSubchart("store", part("store", "0.2.0").with("templates/_helpers.tpl", `{{ define "store.helper" }}s{{ end }}`)).
		withSubchart("web", part("web", "0.3.0")).
		withSubchart("debug", part("debug", "0.1.0")).
		withSubchart("metrics", part("metrics", "0.1.0")).
		withSubchart("library", chartFiles{
			"Chart.yaml":             "{apiVersion: v2, name: library, version: 0.1.0, type: library}",
			"templates/_helpers.tpl": `{{ define "library.helper" }}l{{ end }}`,
		}))
}

func TestGroupSplitsSubcharts(t *testing.T) {
	g := parallelGroup(t)
	g.publishUmbrella()
	shop := app("shop").chart("umbrella", "").values("global: {region: south}, web: {note: spec}").
		subcharts("{name: web, dependencies: [cache]}, {name: cache, dependencies: [queue]}")
	g.rollOut(shop)
	g.awaitJournal("queue=own cache=parent web=spec umbrella=own")
	g.checkReleases("queue", "cache", "web", "shop")
	for marker, release := range map[string]string{"queue": "queue", "cache": "cache", "web": "web", "umbrella": "shop"} {
		data := g.configMap(marker).Data
		delete(data, "note")
		checkEqual(g, "the data of "+marker, map[string]string{"release": release, "global": "south", "helpers": "u l s"}, data)
		g.checkHistory(release, "1 deployed")
	}
	subcharts := map[string]string{}
	for name, status := range g.statusOf("shop").Subcharts {
		subcharts[name] = status.Version + " " + stateOfCondition(status.Conditions, orkestrav1.ConditionReleased)
	}
	const installed = " True InstallSucceeded"
	checkEqual(g, "the subcharts' status", map[string]string{"queue": "0.2.0" + installed, "cache": "0.2.0" + installed, "web": "0.3.0" + installed}, subcharts)
	g.awaitReleaseEvent("Normal InstallSucceeded", "queue")

	g.rollOut(shop.values("debug: {enabled: true}, tags: {watch: true}"))
	g.checkReleases("queue", "cache", "web", "debug", "metrics", "shop")
	g.checkHistory("cache", "1 deployed")
	g.rollOut(shop)
	g.checkReleases("queue", "cache", "web", "shop")
	checkEqual(g, "the subcharts in status", []string{"queue", "cache", "web"}, slices.Collect(maps.Keys(g.statusOf("shop").Subcharts)))

	g.delete()
	g.awaitGone()
	g.awaitJournal("queue=own cache=parent web=spec umbrella=own -umbrella -web -cache -queue", "queue", "cache", "web", "umbrella")
	g.checkReleases()
}

func TestGroupKeepsAChartWholeByDefault(t *testing.T) {
	g := parallelGroup(t)
	g.publishUmbrella()
	g.rollOut(app("shop").chart("umbrella", ""))
	g.checkReleases("shop")
	g.checkMarkers("queue=own", "cache=parent", "web=own", "umbrella=own")
}

func TestGroupChecksSubchartNames(t *testing.T) {
	g := parallelGroup(t)
	g.publishUmbrella()
	shop := app("shop").chart("umbrella", "")
	g.failCheck(`"nonesuch"`, shop.subcharts("{name: nonesuch}"))
	g.failCheck(`"nonesuch"`, shop.subcharts("{name: web, dependencies: [nonesuch]}"))
	g.failCheck(`"store"`, shop.subcharts("{name: store}"))
	// Admission cannot see a clash with a subchart that is not listed.
	g.failCheck(g.ns+"/queue", shop.subcharts("{name: web}"), app("queue"))
	g.checkReleases()
}

func TestGroupOrdersAndRestoresUnlistedSubcharts(t *testing.T) {
	g := parallelGroup(t)
	g.publish(chartFiles{"Chart.yaml": "{apiVersion: v2, name: hollow, version: 1.0.0}"}.
		withSubchart("app", g.appChart("1.0.0")).withSubchart("listed", markerChart("listed", "1.0.0")))
	base, parent, top := app("base"), app("parent").chart("hollow", "").subcharts("{name: listed}").after("base"), app("top").after("parent")
	g.apply(base, parent.values("app: {note: one, pod: unready}"), top)
	g.awaitPod("app", fleet.Unready)
	g.journalStays(glance, "base=1.0.0 app=one", "base", "app", "top")
	g.letReady("app")
	g.awaitSuccess()

	g.rollBack(base, parent.values("app: {note: two, pod: unready, broken: true}"), top)
	g.awaitJournal("base=1.0.0 app=one top=1.0.0 app=two app=one", "base", "app", "top")
	g.checkSays(g.statusOf("parent").Subcharts["app"].Error, "not a key")
}
