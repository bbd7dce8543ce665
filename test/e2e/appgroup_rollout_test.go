package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"helm.sh/helm/v4/pkg/release/common"
	apiextensions "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"coppice.dev/coppice/internal/sandbox/fleet"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
	orkestrav1 "coppice.dev/coppice/pkg/apis/orkestra/v1alpha1"
	"coppice.dev/coppice/test/harness"
)

func TestGroupFollowsTheGraph(t *testing.T) {
	g := parallelGroup(t)
	g.apply(app("top").after("left", "right"), app("left").after("base").unready(), app("right").after("base").unready(),
		app("leaf").after("right"), app("base").unready())
	g.awaitPod("base", fleet.Unready)
	g.journalStays(glance, "base=1.0.0")
	g.await(orkestrav1.ConditionReady, "Unknown Progressing")
	g.await(orkestrav1.ConditionForward, "Unknown Progressing")

	// The two sides run at once, and what needs only one does not wait for the other.
	g.letReady("base")
	g.awaitPod("left", fleet.Unready)
	g.letReady("right")
	g.journalStays(glance, "leaf=1.0.0", "leaf", "top")
	awaitEqual(g.workspace, "the status shows who is ready", []string{"base", "right", "leaf"}, func() (ready []string) {
		for _, status := range g.get().Status.Applications {
			if strings.HasPrefix(stateOfCondition(status.Conditions, orkestrav1.ConditionReady), "True") {
				ready = append(ready, status.Name)
			}
		}
		return ready
	})
	g.checkSays(stateOfCondition(g.statusOf("top").Conditions, orkestrav1.ConditionReady), orkestrav1.ReasonDependencyNotReady)

	g.letReady("left")
	g.awaitSuccess()
	g.checkReleases("base", "left", "right", "leaf", "top")
}

func TestGroupRunsTenAtOnce(t *testing.T) {
	g := parallelGroup(t)
	var apps []appBuilder
	for i := range 11 {
		apps = append(apps, app(fmt.Sprint("a", i)).unready())
	}
	g.apply(apps...)
	started := func() int { return len(strings.Fields(g.journal.of())) }
	awaitEqual(g.workspace, "ten have started", 10, started)
	g.journalStays(glance, g.journal.of())
	checkEqual(g, "the releases that have started", 10, started())

	first, _, _ := strings.Cut(g.markers()[0], "=")
	g.letReady(first)
	awaitEqual(g.workspace, "the last has started", 11, started)
}

func TestGroupWaitsForTheNewVersion(t *testing.T) {
	g := parallelGroup(t)
	a, b := app("a").values("pod: ok"), app("b").after("a")
	g.rollOut(a.note("one"), b.note("one"))

	// The old pod stays ready all along.
	g.apply(a.note("two").unready(), b.note("two"))
	g.awaitPod("a", fleet.Unready)
	g.journalStays(glance, "a=one b=one a=two")
	g.await(orkestrav1.ConditionReady, "Unknown Progressing")
	checkEqual(g, "lastSucceededGeneration", 1, g.get().Status.LastSucceededGeneration)

	g.letReady("a")
	g.awaitSuccess()
	g.awaitJournal("a=one b=one a=two b=two")
}

func TestGroupWaitsForAPodCliqueSet(t *testing.T) {
	g := parallelGroup(t)
	g.publish(markerChart("model", "1.0.0").with("values.yaml", g.podValues()).with("templates/set.yaml", `
apiVersion: grove.io/v1alpha1
kind: PodCliqueSet
metadata: {name: s}
spec:
  replicas: 2
  template:
    cliques:
    - name: worker
      labels: {release: model}
      annotations: {sandbox.coppice.dev/state: unready}
      spec:
        replicas: 1
        podSpec: {{ set .Values.podSpec "containers" (list (dict "name" "main" "image" (print "example.invalid/model:" .Values.note))) | toJson }}
`))
	model, gateway := app("model").chart("model", ""), app("gateway").after("model")
	var journal string
	for _, note := range []string{"one", "two"} {
		g.apply(model.note(note), gateway.note(note))
		journal = strings.TrimSpace(journal + " model=" + note)
		g.letReady("model")
		last := g.awaitPod("model", fleet.Unready)
		g.journalStays(glance, journal)

		g.Stage(t, last, "")
		g.awaitSuccess()
		journal += " gateway=" + note
		g.awaitJournal(journal)
		set := g.set("s")
		g.checkSays(stateOfCondition(set.Status.Conditions, grovev1.ConditionAvailable), "True")
		checkEqual(g, "the updated replicas", 2, set.Status.UpdatedReplicas)
	}
}

// crds returns a client for CRDs, and has those of the test deleted when it ends.
func (g *appGroup) crds() apiextensions.CustomResourceDefinitionInterface {
	crds := apiextensions.NewForConfigOrDie(g.Config).CustomResourceDefinitions()
	g.t.Cleanup(func() {
		g.cleanUp()
		harness.Must(g.t, crds.DeleteCollection(context.WithoutCancel(g.t.Context()), metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: "test=" + g.ns}))
	})
	return crds
}

func TestGroupUsesTheCRDsOfADependency(t *testing.T) {
	g := parallelGroup(t)
	g.crds()
	g.publish(markerChart("operator", "1.0.0").with("crds/widget.yaml", g.crd("widget", "1")).with("templates/gadget.yaml", g.crd("gadget", "1")))
	g.publish(markerChart("user", "1.0.0").with("templates/objects.yaml", `
{{ $api := print .Release.Namespace ".example.invalid/v1" }}
{{ if not (.Capabilities.APIVersions.Has (print $api "/widget")) }}{{ fail "widgets are not served" }}{{ end }}
{{ if not (lookup "v1" "ConfigMap" .Release.Namespace "operator") }}{{ fail "the operator is not installed" }}{{ end }}
{apiVersion: {{ $api }}, kind: widget, metadata: {name: w}}
---
{apiVersion: {{ $api }}, kind: gadget, metadata: {name: g}}
`))
	g.rollOut(app("user").chart("user", "").after("operator"), app("operator").chart("operator", ""))
	g.checkHistory("user", "1 deployed")
	for _, object := range []string{"widgets/w", "gadgets/g"} {
		path := fmt.Sprintf("/apis/%[1]s.example.invalid/v1/namespaces/%[1]s/%[2]s", g.ns, object)
		harness.Must(t, g.Coppice.Discovery().RESTClient().Get().AbsPath(path).Do(t.Context()).Error())
	}
}

func TestGroupChecksEveryChartFirst(t *testing.T) {
	g := parallelGroup(t)
	g.rollOut(app("a").note("one"))
	for i, c := range []struct{ file, content, words string }{
		{"templates/bad.yaml", `{{ required "give a size" .Values.size }}`, "give a size"},
		{"templates/bad.yaml", `{{ if }}`, "bad.yaml"},
		{"templates/bad.yaml", `kind: [`, "bad.yaml"},
		{"values.schema.json", `{"required": ["size"]}`, "size"},
		{"templates/bad.yaml", `{{ repeat 2000000000 "x" }}`, "templates pass a limit of 512 MiB of memory"},
		{"values.yaml", "x: [" + strings.Repeat("{a},", 1_200_000) + "]", "files and values pass a limit of 512 MiB of memory"},
	} {
		version := fmt.Sprintf("1.0.%d", i)
		g.publish(markerChart("bad", version).with(c.file, c.content))
		g.failCheck(c.words, app("a").note("two"), app("b").chart("bad", version).after("a"))
		g.checkSays(g.statusOf("b").Error, c.words)
	}
	g.checkHistory("a", "1 deployed")
	g.checkReleases("a")
}

func TestGroupLeavesUnchangedReleasesAlone(t *testing.T) {
	g := parallelGroup(t)
	a, b, c := app("a").values("number: 1000000, list: [1, 2.5], nothing: null"), app("b").after("a"), app("c").after("b")
	g.rollOut(a, b.note("one"), c)
	g.rollOut(c.release("timeout: 4m"), b.note("two"), a)
	g.checkHistory("a", "1 deployed")
	g.checkHistory("b", "1 superseded, 2 deployed")
	g.checkHistory("c", "1 deployed")

	// Helm would keep the old values when given none.
	g.rollOut(a, b, c)
	g.checkMarkers("a=1.0.0", "b=1.0.0", "c=1.0.0")
}

func TestGroupIntervalPicksUpANewVersion(t *testing.T) {
	t.Parallel()
	for name, source := range chartSources {
		t.Run(name, func(t *testing.T) {
			g := parallelGroup(t)
			url := source(g.charts)
			// The shorter interval of one release counts for all.
			g.rollOut(app("fixed").from(url).chart("app", "1.0.0").release("interval: 1s"), app("range").from(url).chart("app", "^1"))
			g.publish(g.appChart("2.0.0"))
			g.publish(g.appChart("1.1.0"))
			awaitEqual(g.workspace, "the release is upgraded", "1 superseded, 2 deployed", func() string { return g.history("range") })
			g.awaitSuccess()
			g.checkMarkers("fixed=1.0.0", "range=1.1.0")
			g.checkHistory("fixed", "1 deployed")
			checkEqual(g, "the version in status", "1.1.0", g.statusOf("range").Version)
		})
	}
}

func TestGroupIntervalRestoresReleases(t *testing.T) {
	g := parallelGroup(t)
	g.checkEverySecond()
	g.rollOut(app("lost").note("one"), app("meddled").note("one"), app("edited").note("one"))
	g.patchConfigMap("edited", `{"data": {"note": "hand"}}`)

	// These leave what `helm uninstall` and `helm upgrade` would, in an order that a check cannot catch halfway.
	harness.Must(t, g.Kube.CoreV1().ConfigMaps(g.ns).Delete(t.Context(), "lost", metav1.DeleteOptions{}))
	_, err := g.helmStorage().Delete("lost", 1)
	harness.Must(t, err)
	g.patchConfigMap("meddled", `{"data": {"note": "hand"}}`)
	byHand := g.latest("meddled")
	byHand.Version, byHand.Config, byHand.Manifest = 2, map[string]any{"note": "hand"}, strings.ReplaceAll(byHand.Manifest, `"one"`, `"hand"`)
	harness.Must(t, g.helmStorage().Create(byHand))

	g.awaitJournal("lost=one -lost lost=one", "lost")
	g.awaitJournal("meddled=one meddled=hand meddled=one", "meddled")
	awaitEqual(g.workspace, "the upgrade ends", common.StatusDeployed, func() common.Status { return g.latest("meddled").Info.Status })
	g.awaitSuccess()
	g.checkMarkers("lost=one", "meddled=one", "edited=hand")
	g.checkHistory("edited", "1 deployed")
}

func TestGroupEditedInMidRollout(t *testing.T) {
	g := parallelGroup(t)
	a, b := app("a").values("pod: ok"), app("b").after("a")
	g.apply(a.note("one").unready(), b.note("one"), app("dropped").unready())
	g.awaitPod("a", fleet.Unready)
	g.awaitPod("dropped", fleet.Unready)
	g.rollOut(a.note("two"), b.note("two"))
	g.checkReleases("a", "b")

	g.apply(a.note("three").unready().values("extra: true"), b.note("three"))
	g.awaitPod("a", fleet.Unready)
	g.rollOut(a.note("four"), b.note("four"))

	// What was stopped is neither rolled back nor left behind.
	g.awaitJournal("a=one a=two b=two a=three a=four b=four", "a", "b")
	g.checkMarkers("a=four", "b=four")
	if history := g.history("a"); strings.Contains(history, "pending") || !strings.HasSuffix(history, "deployed") {
		t.Errorf("the history is %s", history)
	}
}

func TestGroupNamesAndPlacesARelease(t *testing.T) {
	g := parallelGroup(t)
	group := g.build(app("My_App." + g.name))
	group.Spec.Applications[0].Spec.Release.TargetNamespace = ""
	harness.Must(t, g.submit(group))
	g.awaitVerdict("True Succeeded")
	inDefault, release := g.in(metav1.NamespaceDefault), "my-app-"+g.name
	checkEqual(g, "the marker's note", "1.0.0", inDefault.configMap(release).Data["note"])
	checkEqual(g, "the record's owner", g.name, inDefault.latest(release).Labels[orkestrav1.LabelOwner])
}
