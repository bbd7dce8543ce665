package e2e

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"coppice.dev/coppice/internal/sandbox/fleet"
	orkestrav1 "coppice.dev/coppice/pkg/apis/orkestra/v1alpha1"
	"coppice.dev/coppice/test/harness"
)

func TestGroupSurvivesARollbackThatCannotApply(t *testing.T) {
	g := parallelGroup(t)
	g.rollOut(app("a").note("one"), app("b").after("a").note("one"))
	data := g.configMap("a").UID
	g.apply(app("a").note("two").values("immutable: true"), app("b").after("a").note("two").broken())
	g.checkSays(g.await(orkestrav1.ConditionRollback, "False Failed"), "immutable", "rolls forward")
	g.checkMarkers("a=two", "b=one")

	// What runs is still on record as deployed, so no number of failures makes it look new.
	g.apply(app("a").note("three").values("immutable: true").release("upgrade: {remediation: {retries: 3}}"), app("b").after("a").note("one"))
	g.await(orkestrav1.ConditionRollback, "False Failed")
	if history := g.history("a"); !strings.Contains(history, "deployed") || g.configMap("a").UID != data {
		t.Errorf("the release was replaced, or is not deployed: %s", history)
	}
}

func TestGroupRollsBackAnObjectThatChangedHands(t *testing.T) {
	g := parallelGroup(t)
	g.publish(markerChart("holder", "1.0.0").with("templates/shared.yaml",
		`{{ if .Values.holds }}{apiVersion: v1, kind: ConfigMap, metadata: {name: shared, labels: {marker: ""}}, data: {note: {{ .Release.Name }}}}{{ end }}`))
	a, b := app("a").chart("holder", "1.0.0"), app("b").chart("holder", "1.0.0").after("a")
	g.rollOut(a.values("holds: true"), b)
	g.rollBack(thenFailure(a, b.values("holds: true"))...)
	g.checkMarkers("a=1.0.0", "b=1.0.0", "shared=a")
}

func TestGroupCanGoWithoutItsReleases(t *testing.T) {
	g := parallelGroup(t)
	g.rollOut(app("a"))
	g.patch(`{"metadata": {"annotations": {"coppice.dev/keep-releases": "true"}}}`)
	g.delete()
	g.awaitGone()

	g.rollOut(app("a"))
	harness.Must(t, g.api().Delete(t.Context(), g.get().Name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationOrphan)}))
	g.awaitGone()
	g.checkHistory("a", "1 deployed")
	g.checkMarkers("a=1.0.0")
}

func TestGroupWithEndlessRetriesTakesAMendedVersion(t *testing.T) {
	g := parallelGroup(t)
	g.checkEverySecond()
	g.apply(app("a").chart("app", "^1").broken().release("install: {remediation: {retries: -1}}"))
	g.awaitReleaseEvent("Warning InstallFailed", "a")
	g.publish(markerChart("app", "1.0.1"))
	g.awaitSuccess()
	g.checkMarkers("a=1.0.1")
}

func TestGroupAppliesACRDPolicyThatCameLate(t *testing.T) {
	g := parallelGroup(t)
	crds := g.crds()
	g.publish(markerChart("late", "1.0.0").with("crds/crd.yaml", g.crd("late", "1.0.0")))
	a := app("a").chart("late", "1.0.0").release("install: {crds: Skip}")
	g.rollOut(a)
	g.rollOut(a.release("upgrade: {crds: CreateReplace}"))
	list, err := crds.List(t.Context(), metav1.ListOptions{LabelSelector: "test=" + g.ns})
	harness.Must(t, err)
	checkEqual(g, "the number of CRDs", 1, len(list.Items))
	g.checkHistory("a", "1 deployed")
}

func TestGroupRollsBackWhenAnEditIsRefusedInMidRollout(t *testing.T) {
	g := parallelGroup(t)
	g.rollOut(app("a").note("one"))
	g.apply(app("a").note("two"), app("b").after("a").unready())
	g.awaitPod("b", fleet.Unready)
	g.failToPull("2.0.0", app("a").chart("app", "2.0.0").note("three"))
	g.checkSays(g.await(orkestrav1.ConditionForward, "False Failed"), "generation 2")
	g.await(orkestrav1.ConditionRollback, "True Succeeded")
	g.await(orkestrav1.ConditionReady, "False ChartPullFailed")
	g.checkMarkers("a=one")
	g.checkHistory("a", "1 superseded, 2 superseded, 3 deployed")
	g.checkReleases("a")

	// The edit itself has not failed, so it needs no retry.
	g.publish(g.appChart("2.0.0"))
	g.awaitSuccess()
	g.checkMarkers("a=three")
}

func TestGroupUndoesAFirstRolloutWhenAnEditIsRefused(t *testing.T) {
	g := parallelGroup(t)
	g.publish(markerChart("bad", "1.0.0").with("templates/bad.yaml", `{{ fail "on purpose" }}`))
	g.apply(app("a").unready())
	g.awaitPod("a", fleet.Unready)
	g.failCheck("on purpose", app("a").chart("bad", ""))
	g.await(orkestrav1.ConditionReverse, "True Succeeded")
	g.checkReleases()
}

func TestGroupUndoesAPatchedChartOfTheSameVersion(t *testing.T) {
	g := parallelGroup(t)
	g.checkEverySecond()
	g.rollOut(app("a"))
	byHand := g.latest("a")
	byHand.Version, byHand.Manifest = 2, strings.ReplaceAll(byHand.Manifest, "1.0.0", "patched")
	harness.Must(t, g.helmStorage().Create(byHand))
	awaitEqual(g.workspace, "it is upgraded again", 3, func() int { return g.latest("a").Version })
}
