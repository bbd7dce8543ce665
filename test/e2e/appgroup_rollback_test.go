package e2e

import (
	"fmt"
	"testing"
	"time"

	"coppice.dev/coppice/internal/sandbox/fleet"
	orkestrav1 "coppice.dev/coppice/pkg/apis/orkestra/v1alpha1"
)

func TestGroupRollsBackAsOne(t *testing.T) {
	g := parallelGroup(t)
	g.publish(g.appChart("2.0.0"))
	at := func(version string, a appBuilder) appBuilder { return a.chart("app", version) }
	a, b, same, dropped := app("a"), app("b").after("a"), at("1.0.0", app("same")), app("dropped")
	g.rollOut(at("1.0.0", a), at("1.0.0", b), same, dropped)

	failing := []appBuilder{
		at("2.0.0", a).values("extra: true"), at("2.0.0", b), same,
		app("new").after("b"), app("bad").after("new").broken(), app("never").after("bad"),
	}
	g.rollBack(failing...)
	g.awaitJournal("a=1.0.0 b=1.0.0 a=2.0.0 b=2.0.0 a=1.0.0 b=1.0.0", "a", "b")
	g.awaitJournal("new=2.0.0 bad=2.0.0 -bad -new", "new", "bad", "never")
	g.checkMarkers("a=1.0.0", "b=1.0.0", "same=1.0.0", "dropped=2.0.0")
	g.checkReleases("a", "b", "same", "dropped")
	g.checkHistory("a", "1 superseded, 2 superseded, 3 deployed")
	g.checkHistory("same", "1 deployed")
	g.checkHistory("dropped", "1 deployed")

	g.checkSays(g.await(orkestrav1.ConditionReady, "False WorkflowFailed"), "bad", "not a key")
	g.await(orkestrav1.ConditionForward, "False Failed")
	group := g.get()
	checkEqual(g, "the generation, the observed one and the last good one", []int64{2, 2, 1},
		[]int64{group.Generation, group.Status.ObservedGeneration, group.Status.LastSucceededGeneration})
	checkEqual(g, "the spec", g.build(failing...).Spec, group.Spec)
	checkEqual(g, "the restored version", "1.0.0", g.statusOf("a").Version)
	checkEqual(g, "the culprit's condition", "False InstallFailed", stateOfCondition(g.statusOf("bad").Conditions, orkestrav1.ConditionReleased))

	g.rollOut(at("2.0.0", a))
	g.checkMarkers("a=2.0.0")
	checkEqual(g, "the rollback's condition", "", stateOfCondition(g.get().Status.Conditions, orkestrav1.ConditionRollback))
}

func TestGroupRollsBackInOrderWithoutARepository(t *testing.T) {
	g := parallelGroup(t)
	a, b := app("a").values("pod: ok"), app("b").after("a")
	g.apply(a.note("one").unready(), b.note("one"))
	g.letReady("a")
	g.awaitSuccess()

	g.apply(a.note("two"), b.note("two").unready().broken())
	g.awaitPod("b", fleet.Unready)
	g.charts.Close()
	g.letReady("b")

	// The pod of a comes back unready, which holds up the rollback of b.
	g.awaitPod("a", fleet.Unready)
	g.journalStays(glance, "a=one b=one a=two b=two a=one")
	g.await(orkestrav1.ConditionRollback, "Unknown Progressing")
	g.letReady("a")
	g.await(orkestrav1.ConditionRollback, "True Succeeded")
	g.checkMarkers("a=one", "b=one")
}

func TestGroupStopsTheOthersWhenOneFails(t *testing.T) {
	g := parallelGroup(t)
	g.rollOut(app("slow").note("one"))
	g.apply(app("slow").note("two").unready(), app("bad").unready().broken())
	g.awaitPod("slow", fleet.Unready)
	g.letReady("bad")
	g.await(orkestrav1.ConditionRollback, "True Succeeded")
	g.checkMarkers("slow=one")
	g.checkHistory("slow", "1 superseded, 2 failed, 3 deployed")
}

func TestGroupKeepsFiveRevisionsAndTheGoodOne(t *testing.T) {
	g := parallelGroup(t)
	g.rollOut(app("a").note("good"))
	// An edit stops each of these before it can succeed or be rolled back.
	for i := range 6 {
		note := fmt.Sprint("v", i)
		g.apply(app("a").note(note).unready())
		awaitEqual(g.workspace, "the upgrade is under way", []string{"a=" + note}, g.markers)
	}
	g.rollBack(thenFailure(app("a").note("last"))...)
	g.checkMarkers("a=good")
	g.rollBack(app("a").note("again").broken())
	g.checkMarkers("a=good")
	if records := g.records("a"); len(records) != 6 || records[0].Version != 1 {
		t.Errorf("want the first revision and the last five, got %s", g.history("a"))
	}

	g.rollOut(app("a").note("new"))
	if records := g.records("a"); len(records) != 5 {
		t.Errorf("want five revisions, got %s", g.history("a"))
	}
}

func TestGroupUndoesAFirstRollout(t *testing.T) {
	g := parallelGroup(t)
	g.rollBack(app("a"), app("b").after("a"), app("c").after("b").values("job: failed, jobHook: post-install"))
	g.awaitJournal("a=1.0.0 b=1.0.0 c=1.0.0 -c -b -a")
	g.checkReleases()
	g.checkSays(g.statusOf("c").Error, "c-job")
	checkEqual(g, "lastSucceededGeneration", 0, g.get().Status.LastSucceededGeneration)
}

func TestGroupTriesAgainOnlyWhenAsked(t *testing.T) {
	g := parallelGroup(t)
	g.checkEverySecond()
	g.rollOut(app("a").note("one"))
	g.rollBack(app("a").note("two").broken())
	g.retry("first")
	const twice = "a=one a=two a=one a=two a=one"
	g.journalStays(2500*time.Millisecond, twice)
	g.await(orkestrav1.ConditionReady, "False WorkflowFailed")

	g.mend()
	g.retry("second")
	g.awaitSuccess()
	g.awaitJournal(twice + " a=two")
	checkEqual(g, "lastSucceededGeneration", 2, g.get().Status.LastSucceededGeneration)
}

func TestGroupRollsBackABadVersionInRange(t *testing.T) {
	g := parallelGroup(t)
	g.checkEverySecond()
	g.rollOut(app("a").chart("app", "^1"))
	g.publish(g.appChart("1.1.0").with("values.yaml", "broken: true"))
	g.await(orkestrav1.ConditionRollback, "True Succeeded")
	g.await(orkestrav1.ConditionReady, "False WorkflowFailed")

	g.publish(g.appChart("1.2.0"))
	g.awaitSuccess()
	g.awaitJournal("a=1.0.0 a=1.1.0 a=1.0.0 a=1.2.0")
}
