package e2e

import (
	"slices"
	"strings"
	"testing"

	"helm.sh/helm/v4/pkg/release/common"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"coppice.dev/coppice/internal/sandbox/fleet"
	orkestrav1 "coppice.dev/coppice/pkg/apis/orkestra/v1alpha1"
	"coppice.dev/coppice/test/harness"
)

// A wait that ignored its short timeout would last five minutes, which no test waits for.
func TestGroupOptionTimeout(t *testing.T) {
	t.Parallel()
	t.Run("the release's is the default", func(t *testing.T) {
		g := parallelGroup(t)
		g.rollBack(app("a").unready().release("timeout: 1s, uninstall: {timeout: 5m}"))
		g.checkSays(g.statusOf("a").Error, "Deployment")
	})
	t.Run("an action's own comes first", func(t *testing.T) {
		g := parallelGroup(t)
		a := app("a").release("timeout: 1ms, install: {timeout: 5m}, upgrade: {timeout: 5m}, rollback: {timeout: 5m}, uninstall: {timeout: 5m}")
		g.rollOut(a.note("one"))
		g.rollBack(thenFailure(a.note("two"))...)
		g.checkHistory("a", "1 superseded, 2 superseded, 3 deployed")
	})
	t.Run("install and upgrade", func(t *testing.T) {
		g := parallelGroup(t)
		g.rollBack(app("a").unready().release("install: {timeout: 1s}"))
		g.rollOut(app("a"))
		g.rollBack(app("a").unready().release("upgrade: {timeout: 1s}"))
		g.checkHistory("a", "1 superseded, 2 failed, 3 deployed")
	})
	t.Run("rollback", func(t *testing.T) {
		g := parallelGroup(t)
		a := app("a").unready().release("install: {disableWait: true}, upgrade: {disableWait: true}, rollback: {timeout: 1s}")
		g.rollOut(a.note("one"))
		g.apply(a.note("two").broken())
		g.await(orkestrav1.ConditionRollback, "False Failed")
		g.awaitReleaseEvent("Warning RollbackFailed", "a")
	})
}

func TestGroupOptionDisableHooks(t *testing.T) {
	g := parallelGroup(t)
	plain := app("plain").values("hooks: true")
	first := app("first").values("hooks: true").release("install: {disableHooks: true}, rollback: {disableHooks: true}")
	second := app("second").values("hooks: true").release("upgrade: {disableHooks: true}, rollback: {timeout: 5m}, uninstall: {disableHooks: true}")
	g.rollOut(plain, first, second)
	g.rollBack(thenFailure(plain.note("two"), first.note("two"), second.note("two"))...)
	g.delete()
	g.awaitGone()
	g.checkMarkers("plain-pre-install=hook", "plain-pre-upgrade=hook", "plain-pre-rollback=hook", "plain-pre-delete=hook",
		"first-pre-upgrade=hook", "first-pre-delete=hook", "second-pre-install=hook", "second-pre-rollback=hook")
}

// Nothing here ever becomes ready, so an action that waited would not end.
func TestGroupOptionDisableWait(t *testing.T) {
	t.Parallel()
	for option, values := range map[string]string{"disableWait": "pod: unready", "disableWaitForJobs": "job: ok"} {
		t.Run(option, func(t *testing.T) {
			g := parallelGroup(t)
			on := "{" + option + ": true}"
			// Without options of its own, a rollback takes the upgrade's.
			implied := app("implied").values(values).release("install: " + on + ", upgrade: " + on)
			stated := app("stated").values(values).release("install: " + on + ", rollback: " + on)
			g.rollOut(implied.note("one"), stated.note("one"))
			g.rollBack(thenFailure(implied.note("two"), stated.note("two").release("upgrade: "+on))...)
			g.checkHistory("implied", "1 superseded, 2 superseded, 3 deployed")
			g.checkHistory("stated", "1 superseded, 2 superseded, 3 deployed")
		})
	}
}

func TestGroupWaitsForJobs(t *testing.T) {
	g := parallelGroup(t)
	g.apply(app("a").values("job: ok"), app("b").after("a"))
	pod := g.awaitPod("a", "")
	g.journalStays(3*glance, "a=1.0.0") // The Job controller takes a second to report a pod.
	g.Stage(t, pod, fleet.Succeeded)
	g.awaitSuccess()
	g.awaitJournal("a=1.0.0 b=1.0.0")
}

func TestGroupOptionDisableOpenAPIValidation(t *testing.T) {
	g := parallelGroup(t)
	a := app("a").values("unknownField: true")
	g.rollBack(a)
	g.checkSays(g.statusOf("a").Error, "unknownField")

	a = a.release("install: {disableOpenAPIValidation: true}")
	g.rollOut(a.note("one"))
	g.rollBack(a.note("two"))
	g.checkSays(g.statusOf("a").Error, "unknownField")
	g.rollOut(a.note("three").release("upgrade: {disableOpenAPIValidation: true}"))
	g.awaitJournal("a=one a=three")
}

func TestGroupOptionCRDs(t *testing.T) {
	g := parallelGroup(t)
	crds := g.crds()
	editions := func() (found []string) {
		list, err := crds.List(t.Context(), metav1.ListOptions{LabelSelector: "test=" + g.ns})
		harness.Must(t, err)
		for _, crd := range list.Items {
			found = append(found, crd.Spec.Names.Kind+"="+crd.Labels["edition"])
		}
		return found
	}
	for _, kind := range []string{"kept", "replaced"} {
		var crd apiextensionsv1.CustomResourceDefinition
		harness.Must(t, yaml.UnmarshalStrict([]byte(g.crd(kind, "earlier")), &crd))
		_, err := crds.Create(t.Context(), &crd, metav1.CreateOptions{})
		harness.Must(t, err)
	}
	at := func(version string) (apps []appBuilder) {
		for kind, options := range map[string]string{
			"plain":    "",
			"skipped":  "install: {crds: Skip}",
			"late":     "install: {skipCRDs: true}, upgrade: {crds: Create}",
			"kept":     "upgrade: {crds: Create}",
			"replaced": "install: {crds: CreateReplace}, upgrade: {crds: CreateReplace}",
		} {
			g.publish(markerChart(kind, version).with("crds/crd.yaml", g.crd(kind, version)))
			apps = append(apps, app(kind).chart(kind, version).release(options))
		}
		return apps
	}
	g.rollOut(at("1.0.0")...)
	checkEqual(g, "the CRDs after the install", []string{"plain=1.0.0", "kept=earlier", "replaced=1.0.0"}, editions())
	g.rollOut(at("2.0.0")...)
	upgraded := []string{"plain=1.0.0", "late=2.0.0", "kept=earlier", "replaced=2.0.0"}
	checkEqual(g, "the CRDs after the upgrade", upgraded, editions())
	g.delete()
	g.awaitGone()
	checkEqual(g, "the CRDs after the uninstall", upgraded, editions())
}

func TestGroupOptionReplace(t *testing.T) {
	g := parallelGroup(t)
	g.plantRelease("retired", common.StatusUninstalled, "")
	g.plantRelease("running", common.StatusDeployed, "")
	g.failCheck("install.replace", app("retired"))
	g.failCheck(g.ns+"/running", app("running").release("install: {replace: true}"))
	g.rollOut(app("retired").release("install: {replace: true}"))
	g.awaitJournal("retired=1.0.0")
	g.checkHistory("running", "1 deployed")
}

// A key that someone else added survives a patch, and not a replacement.
func TestGroupOptionForce(t *testing.T) {
	g := parallelGroup(t)
	apps := []appBuilder{app("plain"), app("upgrade").release("upgrade: {force: true}"), app("rollback").release("rollback: {force: true}")}
	g.rollOut(apps...)
	for i, a := range apps {
		g.patchConfigMap(a.Name, `{"data": {"added": "by hand"}}`)
		apps[i] = a.note("two")
	}
	g.rollBack(thenFailure(apps...)...)
	checkEqual(g, "the patched data", map[string]string{"note": "1.0.0", "added": "by hand"}, g.configMap("plain").Data)
	checkEqual(g, "the data after a forced upgrade", map[string]string{"note": "1.0.0"}, g.configMap("upgrade").Data)
	checkEqual(g, "the data after a forced rollback", map[string]string{"note": "1.0.0"}, g.configMap("rollback").Data)
}

// The rollback makes a-extra anew, and fails on the marker, which has become immutable.
// An upgrade's cleanupOnFail shows only where no rollback follows: see testFailuresStay.
func TestGroupOptionCleanupOnFailedRollback(t *testing.T) {
	t.Parallel()
	fail := func(g *appGroup, options string) {
		a := app("a").release(options)
		g.rollOut(a.note("one").values("extra: true"))
		g.apply(thenFailure(a.note("two").values("immutable: true"))...)
		g.checkSays(g.await(orkestrav1.ConditionRollback, "False Failed"), "immutable")
	}
	t.Run("on", func(t *testing.T) {
		g := parallelGroup(t)
		fail(g, "rollback: {cleanupOnFail: true}")
		g.awaitJournalStart("a-extra=extra -a-extra a-extra=extra -a-extra", "a-extra")
	})
	t.Run("off", func(t *testing.T) {
		g := parallelGroup(t)
		fail(g, "")
		g.journalStays(glance, "a-extra=extra -a-extra a-extra=extra", "a-extra")
	})
}

func TestGroupOptionPreserveValues(t *testing.T) {
	g := parallelGroup(t)
	plain, merged := app("plain"), app("merged").release("upgrade: {preserveValues: true}")
	g.rollOut(plain.values("note: one, size: s"), merged.values("note: one, size: s"))
	g.rollOut(plain.values("size: m"), merged.values("size: m"))
	checkEqual(g, "the plain values", map[string]any{"size": "m"}, g.latest("plain").Config)
	checkEqual(g, "the merged values", map[string]any{"note": "one", "size": "m"}, g.latest("merged").Config)

	// The record now differs from the spec, which is no change.
	g.rollOut(merged.values("size: m"))
	g.checkHistory("merged", "1 superseded, 2 deployed")
}

func TestGroupOptionRecreate(t *testing.T) {
	g := parallelGroup(t)
	plain, fresh := app("plain").values("pod: ok"), app("fresh").values("pod: ok").release("rollback: {recreate: true}")
	g.rollOut(plain, fresh)
	plainPod, freshPod := g.awaitPod("plain", ""), g.awaitPod("fresh", "")
	g.rollBack(thenFailure(plain.note("two"), fresh.note("two"))...)
	checkEqual(g, "the pod without recreate", plainPod.UID, g.awaitPod("plain", "").UID)
	if g.awaitPod("fresh", "").UID == freshPod.UID {
		t.Error("the pod was not recreated")
	}
}

func TestGroupOptionKeepHistory(t *testing.T) {
	g := parallelGroup(t)
	kept := app("kept").release("uninstall: {keepHistory: true}")
	g.rollOut(app("stays"), app("plain"), kept)
	g.rollOut(app("stays"))
	g.checkMarkers("stays=1.0.0")
	g.checkHistory("plain", "")
	g.checkHistory("kept", "1 uninstalled")

	// The group's own name is reused without install.replace.
	g.rollOut(kept)
	g.checkMarkers("kept=1.0.0")
	g.checkSays(g.history("kept"), "2 deployed")
}

func TestGroupNeverRunsChartTests(t *testing.T) {
	g := parallelGroup(t)
	g.rollOut(app("a").values("job: failed, jobHook: test").release("install: {createNamespace: false, remediation: {ignoreTestFailures: false}}"))
	if hooks := g.latest("a").Hooks; len(hooks) != 1 || !hooks[0].LastRun.StartedAt.IsZero() {
		t.Errorf("want one hook that never ran, got %+v", hooks)
	}
}

func TestGroupRetries(t *testing.T) {
	t.Parallel()
	t.Run("an install is uninstalled between tries", func(t *testing.T) {
		g := parallelGroup(t)
		g.rollBack(app("a").note("one").broken().release("install: {remediation: {retries: 2}}"))
		g.awaitJournal(strings.Join(slices.Repeat([]string{"a=one -a"}, 3), " "))
	})
	for strategy, journal := range map[string]string{
		"rollback":  "a=one a=two a=one a=two a=one",
		"uninstall": "a=one a=two -a a=two -a a=one",
	} {
		t.Run("an upgrade is undone by "+strategy, func(t *testing.T) {
			g := parallelGroup(t)
			g.rollOut(app("a").note("one"))
			g.rollBack(app("a").note("two").broken().release("upgrade: {remediation: {retries: 1, strategy: " + strategy + "}}"))
			g.awaitJournal(journal)
			checkEqual(g, "the latest revision", common.StatusDeployed, g.latest("a").Info.Status)
		})
	}
	t.Run("without a limit, until it works", func(t *testing.T) {
		g := parallelGroup(t)
		g.apply(app("a").note("one").broken().release("install: {remediation: {retries: -1}}"), app("b").after("a"))
		g.awaitJournalStart("a=one -a a=one -a")
		g.await(orkestrav1.ConditionReady, "Unknown Progressing")
		g.mend()
		g.awaitVerdict("True Succeeded")
		g.checkMarkers("a=one", "b=1.0.0")
	})
}
