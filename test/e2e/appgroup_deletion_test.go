package e2e

import (
	"testing"

	"helm.sh/helm/v4/pkg/release/common"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"coppice.dev/coppice/internal/sandbox/fleet"
	orkestrav1 "coppice.dev/coppice/pkg/apis/orkestra/v1alpha1"
	"coppice.dev/coppice/test/harness"
)

func TestGroupUninstallsRemovedApplicationsLast(t *testing.T) {
	g := parallelGroup(t)
	g.rollOut(app("a").note("one"), app("b").after("a"), app("c").after("b"))
	g.apply(app("a").note("two").unready())
	g.awaitPod("a", fleet.Unready)
	g.checkReleases("a", "b", "c")

	g.letReady("a")
	g.awaitSuccess()
	g.awaitJournal("a=one b=1.0.0 c=1.0.0 a=two -c -b")
	g.checkReleases("a")
	checkEqual(g, "the entries in status", 1, len(g.get().Status.Applications))
}

func TestGroupDeletionWaitsForPods(t *testing.T) {
	g := parallelGroup(t)
	g.rollOut(app("a"), app("b").after("a").values("pod: ok"), app("c").after("b"))
	pod := g.awaitPod("b", "")
	patchPod := func(patch string) {
		_, err := g.Kube.CoreV1().Pods(g.ns).Patch(t.Context(), pod.Name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
		harness.Must(t, err)
	}
	patchPod(addFinalizer)
	g.charts.Close()

	g.delete()
	awaitEqual(g.workspace, "the pod is being deleted", 0, func() int { return len(g.pods()) })
	g.journalStays(2*glance, "a=1.0.0 b=1.0.0 c=1.0.0 -c -b")
	g.await(orkestrav1.ConditionReady, "False Terminating")
	g.await(orkestrav1.ConditionReverse, "Unknown Progressing")

	patchPod(dropFinalizer)
	g.awaitGone()
	g.checkMarkers()
	g.checkReleases()
}

func TestGroupOutlastsAFailedUninstall(t *testing.T) {
	g := parallelGroup(t)
	g.rollOut(app("a"), app("b").after("a").release("uninstall: {timeout: 1s}"))
	g.patchConfigMap("b", addFinalizer)
	g.delete()
	g.awaitReleaseEvent("Warning UninstallFailed", "b")
	// Helm's own wait may end before it has heard of the object, and names no finalizer.
	g.checkSays(g.await(orkestrav1.ConditionReverse, "False Failed"), "still exists, with the finalizers [test.coppice.dev/hold]")
	// The next try must not take the first one's record for success.
	g.journalStays(3*glance, "a=1.0.0 b=1.0.0")
	g.checkReleases("a", "b")

	g.patchConfigMap("b", dropFinalizer)
	g.awaitGone()
	g.awaitJournal("a=1.0.0 b=1.0.0 -b -a")
	g.checkReleases()
}

func TestGroupDeletedInMidRollout(t *testing.T) {
	g := parallelGroup(t)
	g.rollOut(app("a"), app("b").after("a").note("one"))
	g.apply(app("a"), app("b").after("a").note("two").unready(), app("c").after("b"), app("d").after("a").unready())
	g.awaitPod("b", fleet.Unready)
	g.awaitPod("d", fleet.Unready)
	g.delete()
	g.awaitGone()
	g.awaitJournal("a=1.0.0 b=one b=two -b -a", "a", "b", "c")
	g.checkMarkers()
	g.checkReleases()
	checkEqual(g, "the number of pods", 0, len(g.pods()))
}

func TestGroupDeletesNoNamespace(t *testing.T) {
	t.Parallel()
	for name, policy := range map[string]orkestrav1.VolumeClaimPolicy{"by default": "", "with its claims": orkestrav1.VolumeClaimsDelete} {
		t.Run(name, func(t *testing.T) { testNamespacesStay(t, policy) })
	}
}

func testNamespacesStay(t *testing.T, policy orkestrav1.VolumeClaimPolicy) {
	g := parallelGroup(t)
	made, defined, namespaces := g.ns+"-made", g.ns+"-defined", g.Kube.CoreV1().Namespaces()
	g.publish(markerChart("definer", "1.0.0").with("templates/namespace.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: "+defined+"}}"))
	g.policy = policy
	g.rollOut(app("a").release("targetNamespace: "+made), app("b").chart("definer", ""))
	g.in(made).checkMarkers("a=1.0.0")

	g.delete()
	g.awaitGone()
	g.in(made).checkReleases()
	for _, name := range []string{made, defined} {
		if namespace, err := namespaces.Get(t.Context(), name, metav1.GetOptions{}); err != nil || namespace.DeletionTimestamp != nil {
			t.Fatalf("namespace %s was deleted (%v)", name, err)
		}
		harness.Must(t, namespaces.Delete(t.Context(), name, metav1.DeleteOptions{}))
	}
}

func TestGroupNeverAdoptsARelease(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		status common.Status
		owner  string
	}{
		"made by hand":       {common.StatusDeployed, ""},
		"in someone's hands": {common.StatusPendingInstall, ""},
		"another group's":    {common.StatusFailed, "elsewhere"},
	} {
		t.Run(name, func(t *testing.T) {
			g := parallelGroup(t)
			g.plantRelease("taken", c.status, c.owner)
			g.failCheck(g.ns+"/taken", app("free"), app("taken").after("free"))
			g.checkSays(g.statusOf("taken").Error, "not installed by this group", c.owner)
			g.delete()
			g.awaitGone()
			g.checkReleases("taken")
			g.checkHistory("taken", "1 "+c.status.String())
		})
	}
}

func TestGroupLeavesANameThatWasTakenInMidRollout(t *testing.T) {
	g := parallelGroup(t)
	g.apply(app("a").unready(), app("taken").after("a"))
	g.awaitPod("a", fleet.Unready)
	g.plantRelease("taken", common.StatusDeployed, "")
	g.letReady("a")
	g.checkSays(g.awaitVerdict("False WorkflowFailed"), "not installed by this group")
	g.delete()
	g.awaitGone()
	g.awaitJournal("a=1.0.0 -a")
	g.checkHistory("taken", "1 deployed")
}

func TestGroupTakesBackItsNamesakesRelease(t *testing.T) {
	g := parallelGroup(t)
	g.plantRelease("a", common.StatusDeployed, g.name)
	g.rollOut(app("a"))
	g.checkHistory("a", "1 superseded, 2 deployed")
}
