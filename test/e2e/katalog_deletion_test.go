package e2e

import (
	"errors"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"coppice.dev/coppice/internal/sandbox/fleet"
	"coppice.dev/coppice/test/harness"
)

const (
	katalogPinned    = "metadata: {finalizers: [example.invalid/pin]}"
	katalogUnpinned  = "metadata: {finalizers: null}"
	katalogUndeleted = "metadata: {deletionTimestamp: null}"
)

func (k *katalogTest) awaitDeleting(ref string) {
	k.t.Helper()
	k.await(ref, "is being deleted", func(object *unstructured.Unstructured) error {
		if object.GetDeletionTimestamp() == nil {
			return errors.New("it is not")
		}
		return nil
	})
}

func TestKatalogOrderedDeletion(t *testing.T) {
	k := newKatalogTest(t, "App")
	k.addNode()
	p := k.runApp(`
workers: 1
operatorBox:
  onReconcile:
    deployments: [{image: example.invalid/app, replicas: "{{ .spec.size }}", $ON_NODE}]
    configMaps: [{}]
  onDelete:
    ordered: true
    groups:
    - jobs: [{name: "{{ .metadata.name }}-backup", image: example.invalid/backup, backoffLimit: 0, $ON_NODE}]
    - deployments: [{}]
    - configMaps: [{}]`)
	k.put("App", "a", "{size: 1}")
	k.expect("deployments/a-deployment", "status: {readyReplicas: 1}")
	pod := "pods/" + k.pods()[0].Name
	k.patch(pod, katalogPinned)

	k.remove("apps/a")
	k.endJob("a-backup", fleet.Failed)
	k.awaitEvent("a", "DeletionJobFailed", "a-backup")
	k.awaitFailure("apps/a", "a-backup")
	// The only worker is free meanwhile.
	k.put("App", "b", "{size: 0}")
	k.awaitReady("apps/b")
	k.check("deployments/a-deployment", katalogUndeleted)

	k.remove("jobs/a-backup")
	k.endJob("a-backup", fleet.Succeeded)
	k.awaitDeleting(pod)
	job := k.get("jobs/a-backup").GetUID()
	p.restart()
	k.put("App", "b", "{size: 0, again: true}")
	k.awaitReady("apps/b")
	k.check("configmaps/a-config", katalogUndeleted)
	k.check("jobs/a-backup", "metadata: {uid: "+string(job)+"}")
	if k.get("apps/a").GetAnnotations()["coppice.dev/deleted-groups"] == "" {
		t.Error("the progress is not recorded")
	}

	k.patch(pod, katalogUnpinned)
	k.awaitGone("apps/a")
	k.checkAbsent("deployments/a-deployment", "configmaps/a-config")
	k.awaitGone("jobs/a-backup")
	k.check("configmaps/b-config", katalogUndeleted)
}

func TestKatalogOrderedDeletionOutlastsItsTimeout(t *testing.T) {
	k := newKatalogTest(t, "App")
	k.runApp(`
operatorBox:
  onCreate: {services: [{port: 80}], configMaps: [{}]}
  onDelete:
    ordered: true
    timeout: 1s
    services: [{}]
    configMaps: [{}]`)
	k.put("App", "a", "{}")
	k.awaitReady("apps/a")
	k.patch("services/a-svc", katalogPinned)
	k.remove("apps/a")
	k.awaitEvent("a", "DeletionTimeout", "")
	k.awaitFailure("apps/a", "a-svc")
	k.check("configmaps/a-config", katalogUndeleted)

	k.patch("services/a-svc", katalogUnpinned)
	k.awaitGone("apps/a")
	k.checkAbsent("configmaps/a-config")
}

func TestKatalogConditionBasedDeletion(t *testing.T) {
	k := newKatalogTest(t, "App")
	k.runApp(`
operatorBox:
  onCreate: {configMaps: [{}]}
  onDelete:
    configMaps: [{}]
    jobs:
    - {name: export, image: example.invalid/job, schedulerName: nobody, when: [{field: "{{ resourceExists .children.configmap }}", equals: true}]}
    - {name: notify, image: example.invalid/job, schedulerName: nobody, anyOf: [{field: spec.notify, equals: true}]}`)
	k.put("App", "a", "{notify: false}")
	k.awaitReady("apps/a")
	k.checkAbsent("jobs/export")
	k.patch("configmaps/a-config", katalogPinned)

	// Neither the job nor the pinned child holds it.
	k.remove("apps/a")
	k.awaitGone("apps/a")
	k.check("jobs/export", "{metadata: {ownerReferences: null, deletionTimestamp: null}, spec: {ttlSecondsAfterFinished: 86400}}")
	k.checkAbsent("jobs/notify")
	k.awaitDeleting("configmaps/a-config")
	k.patch("configmaps/a-config", katalogUnpinned)
}

func TestKatalogDeletionFinishesWhereNothingIsAtStake(t *testing.T) {
	k := newKatalogTest(t, "App")
	doomed, far := k.another("$DOOMED"), k.another("$FAR")
	k.runApp(`
validation: {rules: [{field: spec.invalid, notExists: true}]}
operatorBox:
  onReconcile:
    configMaps: [{fromConfigMap: base}]
    persistentVolumeClaims: [{namespace: $FAR, storage: 1Gi}]
  onDelete:
    ordered: true
    groups:
    - jobs: [{image: example.invalid/backup, schedulerName: nobody, when: [{field: spec.backup, equals: true}]}]
    - configMaps: [{}]
    - persistentVolumeClaims: [{namespace: $FAR}]`)
	const base = "{apiVersion: v1, kind: ConfigMap, metadata: {name: base}}"
	k.apply(base)
	k.put("App", "denied", "{}")
	k.put("App", "bereft", "{}")
	k.awaitReady("apps/denied")
	k.awaitReady("apps/bereft")
	k.put("App", "denied", "{invalid: true}")
	k.put("App", "never", "{invalid: true, backup: true}")
	k.remove("configmaps/base")
	k.put("App", "bereft", "{again: true}")
	for _, name := range []string{"denied", "never", "bereft"} {
		k.awaitFailure("apps/"+name, "")
		k.remove("apps/" + name)
		k.awaitGone("apps/" + name)
		k.checkAbsent("configmaps/"+name+"-config", "jobs/"+name+"-job")
		far.checkAbsent("persistentvolumeclaims/" + name + "-pvc")
	}

	// No job can be made in a namespace that is being deleted, so the steps after it never come.
	doomed.apply(base)
	doomed.put("App", "a", "{backup: true}")
	doomed.awaitReady("apps/a")
	k.remove("namespaces/$DOOMED")
	// The namespace controller would do this, but can be minutes behind with other tests' namespaces.
	apps, _ := doomed.api("apps/a")
	harness.Must(t, apps.DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	doomed.awaitGone("apps/a")
	far.checkLeft("persistentvolumeclaims/a-pvc")
}

func TestKatalogRetire(t *testing.T) {
	k := newKatalogTest(t, "App")
	other := k.another("$OTHER")
	p := k.runApp(`
operatorBox:
  finalizers: [example.invalid/extra]
  onReconcile: {configMaps: [{}]}`)
	k.apply("{apiVersion: $GROUP/v1, kind: App, metadata: {name: picked, labels: {pick: me}, finalizers: [example.invalid/theirs]}}")
	k.put("App", "stuck", "{}")
	other.put("App", "far", "{}")
	k.awaitReady("apps/picked")
	k.awaitReady("apps/stuck")
	other.awaitReady("apps/far")
	p.stop()
	k.remove("apps/stuck")

	retire := func(flags ...string) string {
		t.Helper()
		return k.mustPlugin(append([]string{"retire", "apps." + k.group}, flags...)...)
	}
	checkHeld := func(in *katalogTest, ref string) {
		t.Helper()
		if !in.exists(ref) || !slices.Contains(in.get(ref).GetFinalizers(), katalogFinalizer) {
			t.Fatalf("%s was released", ref)
		}
	}
	if listed := retire("--dry-run"); !strings.Contains(listed, "picked") || !strings.Contains(listed, "far") {
		t.Errorf("a dry run lists:\n%s", listed)
	}
	checkHeld(k, "apps/picked")

	retire("-l", "pick=me")
	k.check("apps/picked", "metadata: {finalizers: [example.invalid/theirs], labels: {pick: me, orkestra.orkspace.io/managed: null}}")
	k.check("configmaps/picked-config", katalogUndeleted)
	checkHeld(k, "apps/stuck")

	retire("-n", k.ns)
	k.checkAbsent("apps/stuck")
	checkHeld(other, "apps/far")

	retire()
	other.check("apps/far", "metadata: {finalizers: null, deletionTimestamp: null}")
}
