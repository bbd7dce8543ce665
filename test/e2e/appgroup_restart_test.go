package e2e

import (
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"coppice.dev/coppice/internal/sandbox/chartserver"
	"coppice.dev/coppice/internal/sandbox/fleet"
	"coppice.dev/coppice/manifests"
	orkestrav1 "coppice.dev/coppice/pkg/apis/orkestra/v1alpha1"
	"coppice.dev/coppice/test/harness"
)

// TestGroupsAcrossRestarts kills the controller, and then resumes its cluster with the feature off.
func TestGroupsAcrossRestarts(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	c := harness.PrivateIn(t, dir, "--without=scheduler", groupsConfig(t, "enabled: true"))
	settled := newAppGroup(t, c, serveCharts(t, chartserver.Options{}))
	settled.rollOut(app("a"))
	t.Run("a kill leaves nothing pending", func(t *testing.T) { testKillInMidAction(t, c) })
	settled.checkHistory("a", "1 deployed")

	harness.Must(t, c.Stop())
	settled.Cluster = harness.PrivateIn(t, dir, "--without=scheduler,kube-scheduler,kube-controller-manager", groupsConfig(t, "enabled: false"))
	checkSwitchedOff(settled)
}

// One kill catches four groups, each in another action.
func testKillInMidAction(t *testing.T, c *harness.Cluster) {
	group := func() *appGroup { return newAppGroup(t, c, serveCharts(t, chartserver.Options{})) }
	installing, upgrading, rollingBack, deleting := group(), group(), group(), group()
	a, b := app("a").values("pod: ok"), app("b").after("a")

	installing.apply(a.unready(), b)
	upgrading.rollOut(a.note("one"), b.note("one"))
	upgrading.apply(a.note("two").unready(), b.note("two"))
	rollingBack.rollOut(a.note("one").unready().release("install: {disableWait: true}"))
	rollingBack.apply(a.note("two").broken())
	deleting.rollOut(app("a"), b)
	deleting.patchConfigMap("b", addFinalizer)
	deleting.delete()
	awaitHistory := func(g *appGroup, release, want string) {
		t.Helper()
		awaitEqual(g.workspace, "the action is under way", want, func() string { return g.history(release) })
	}
	awaitHistory(installing, "a", "1 pending-install")
	awaitHistory(upgrading, "a", "1 deployed, 2 pending-upgrade")
	awaitHistory(rollingBack, "a", "1 deployed, 2 failed, 3 pending-rollback")
	awaitHistory(deleting, "b", "1 uninstalling")
	for _, g := range []*appGroup{installing, upgrading, rollingBack} {
		g.awaitPod("a", fleet.Unready)
	}

	c.Kill(t, "controller")
	awaitHistory(upgrading, "a", "1 deployed, 2 failed, 3 pending-upgrade")
	for _, g := range []*appGroup{installing, upgrading, rollingBack} {
		g.letReady("a")
	}
	installing.awaitVerdict("True Succeeded")
	installing.checkHistory("a", "1 failed, 2 deployed")
	upgrading.awaitVerdict("True Succeeded")
	upgrading.checkHistory("a", "1 superseded, 2 failed, 3 deployed")
	upgrading.awaitJournal("a=one b=one a=two b=two")
	rollingBack.await(orkestrav1.ConditionRollback, "True Succeeded")
	rollingBack.checkHistory("a", "1 superseded, 2 failed, 3 failed, 4 deployed")
	rollingBack.awaitJournal("a=one a=two a=one")

	deleting.checkMarkers("a=1.0.0", "b=1.0.0")
	deleting.patchConfigMap("b", dropFinalizer)
	deleting.awaitGone()
	deleting.awaitJournal("a=1.0.0 b=1.0.0 -b -a")
}

// checkSwitchedOff takes a group that has installed "a" while the feature was on.
func checkSwitchedOff(g *appGroup) {
	if _, err := g.Kube.CoreV1().ServiceAccounts(manifests.Namespace).Get(g.t.Context(), "coppice-helm", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		g.t.Errorf("looking for Helm's account, which should be gone: %v", err)
	}
	checkEqual(g, "Helm's rights", nil, g.wideRights("coppice-helm"))
	checkEqual(g, "the controller's rights", nil, g.wideRights("coppice-controller"))

	rival := g.rival()
	if err := rival.submit(rival.build(app("b"))); err == nil {
		g.t.Error("a new group was admitted")
	} else {
		g.checkSays(err.Error(), "applicationGroups.enabled")
	}

	g.patch(dropFinalizer)
	g.delete()
	g.awaitGone()
	g.checkHistory("a", "1 deployed")
	g.checkMarkers("a=1.0.0")
}
