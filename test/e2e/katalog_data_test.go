package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"coppice.dev/coppice/internal/sandbox/fleet"
	"coppice.dev/coppice/test/harness"
)

// katalogDatabase and katalogBackup are the reference's example of an ordered deletion.
const (
	katalogDatabase = `
operatorBox:
  onReconcile:
    deployments: [{image: example.invalid/db, $ON_NODE}]
    persistentVolumeClaims: [{storage: 1Gi}]
    configMaps: [{}]`
	katalogBackup = `
  onDelete:
    ordered: true
    groups:
    - jobs: [{name: "{{ .metadata.name }}-backup", image: example.invalid/backup, backoffLimit: 0, $ON_NODE}]
    - deployments: [{}]
    - persistentVolumeClaims: [{}]`
)

func (k *katalogTest) removeWith(ref string, cascade metav1.DeletionPropagation) {
	k.t.Helper()
	api, name := k.api(ref)
	harness.Must(k.t, api.Delete(k.t.Context(), name, metav1.DeleteOptions{PropagationPolicy: &cascade}))
}

func (k *katalogTest) removeCRD(plural string) {
	k.t.Helper()
	crds := k.client.Resource(apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions"))
	harness.Must(k.t, crds.Delete(k.t.Context(), plural+"."+k.group, metav1.DeleteOptions{}))
}

// awaitCollector waits until the garbage collector has done its part of a deletion.
func (k *katalogTest) awaitCollector(ref string) {
	k.t.Helper()
	k.expect(ref, "metadata: {finalizers: ["+katalogFinalizer+"]}")
}

// checkLeft checks that objects are there, and that nothing is about to collect them.
func (k *katalogTest) checkLeft(refs ...string) {
	k.t.Helper()
	for _, ref := range refs {
		k.check(ref, "metadata: {deletionTimestamp: null, ownerReferences: null}")
	}
}

func katalogDatabaseOf(name string) []string {
	return []string{"deployments/" + name + "-deployment", "persistentvolumeclaims/" + name + "-pvc", "configmaps/" + name + "-config"}
}

// reattach puts a child in the form that it had before claims went without an owner reference.
func (k *katalogTest) reattach(ref string, owner *unstructured.Unstructured) {
	k.t.Helper()
	k.patch(ref, fmt.Sprintf(`
metadata:
  annotations: {coppice.dev/child: '{"operator":"app","owner":"$NS/%s","hash":"0123456789abcdef"}'}
  ownerReferences: [{apiVersion: $GROUP/v1, kind: App, name: %[1]s, uid: %q, controller: true, blockOwnerDeletion: true}]`, owner.GetName(), owner.GetUID()))
}

func TestKatalogOrderHoldsUnderEveryCascade(t *testing.T) {
	k := newKatalogTest(t, "App")
	k.addNode()
	modes := map[string]metav1.DeletionPropagation{
		"back": metav1.DeletePropagationBackground, "fore": metav1.DeletePropagationForeground, "orphan": metav1.DeletePropagationOrphan,
	}
	// The children start out with owner references.
	p := k.runApp(katalogDatabase)
	for name := range modes {
		k.put("App", name, "{}")
		k.expect("deployments/"+name+"-deployment", "{metadata: {ownerReferences: [{kind: App}]}, status: {readyReplicas: 1}}")
	}
	pods := k.pods()
	p.stop()
	for name := range modes {
		k.reattach("persistentvolumeclaims/"+name+"-pvc", k.get("apps/"+name))
	}
	p = k.runApp(katalogDatabase + katalogBackup)
	for name := range modes {
		k.put("App", name, "{again: true}")
		k.awaitReady("apps/" + name)
	}

	// The operator never sees how they were deleted.
	p.stop()
	for name, mode := range modes {
		k.removeWith("apps/"+name, mode)
	}
	for name := range modes {
		k.awaitCollector("apps/" + name)
	}
	p.restart()
	for name := range modes {
		k.get("jobs/" + name + "-backup")
		for _, ref := range katalogDatabaseOf(name) {
			k.check(ref, katalogUndeleted)
		}
	}
	for _, pod := range pods {
		k.check("pods/"+pod.Name, fmt.Sprintf("metadata: {uid: %q, deletionTimestamp: null}", pod.UID))
	}

	for name := range modes {
		k.endJob(name+"-backup", fleet.Succeeded)
	}
	k.awaitGone("apps/back", "apps/fore", "apps/orphan")
	k.checkAbsent(append(katalogDatabaseOf("back"), katalogDatabaseOf("fore")...)...)
	k.checkLeft(katalogDatabaseOf("orphan")...)
	awaitEqual(k.workspace, "no ControllerRevision is left", 0, func() int {
		list, err := k.Kube.AppsV1().ControllerRevisions(k.ns).List(t.Context(), metav1.ListOptions{})
		harness.Must(t, err)
		return len(list.Items)
	})

	k.put("App", "orphan", "{}")
	uid := k.awaitReady("apps/orphan").GetUID()
	for _, ref := range katalogDatabaseOf("orphan") {
		k.check(ref, fmt.Sprintf("metadata: {labels: {coppice.dev/owner-uid: %q}}", uid))
	}
}

func TestKatalogBacksUpAResourceWithALongName(t *testing.T) {
	k := newKatalogTest(t, "App")
	k.addNode()
	k.runApp(katalogDatabase + katalogBackup)
	name := strings.Repeat("n", 58)
	k.put("App", name, "{}")
	k.awaitReady("apps/" + name)
	k.remove("apps/" + name)

	var job string
	k.Eventually(t, "the backup starts", func() error {
		jobs, err := k.Kube.BatchV1().Jobs(k.ns).List(t.Context(), metav1.ListOptions{})
		if harness.Must(t, err); len(jobs.Items) == 0 {
			return fmt.Errorf("there is no job, and the resource exists: %t", k.exists("apps/"+name))
		}
		job = jobs.Items[0].Name
		return nil
	})
	k.check("persistentvolumeclaims/"+name+"-pvc", katalogUndeleted)
	k.endJob(job, fleet.Succeeded)
	k.awaitGone("apps/" + name)
	k.checkAbsent(katalogDatabaseOf(name)...)
}

func TestKatalogStepThatCannotBeDoneHoldsTheRest(t *testing.T) {
	k := newKatalogTest(t, "App")
	k.addNode()
	k.runApp(`
normalize: {spec: {share: "{{ div 10 .spec.parts }}"}}
validation: {rules: [{field: spec.denied, notExists: true, message: it is denied}]}
operatorBox:
  onReconcile: {persistentVolumeClaims: [{storage: 1Gi}]}
  onDelete:
    ordered: true
    groups:
    - jobs: [{image: "{{ .spec.image }}", imagePullPolicy: "{{ .spec.pull }}", backoffLimit: 0, $ON_NODE}]
    - persistentVolumeClaims: [{}]`)
	for name, c := range map[string]struct{ spec, why string }{
		"invalid":    {"{parts: 1, image: i, pull: Sometimes}", "Sometimes"},
		"unrendered": {"{parts: 1}", "image is empty"},
		"abnormal":   {"{parts: 0, image: i}", "share"},
		"denied":     {"{parts: 1, image: i, denied: true}", "it is denied"},
	} {
		k.put("App", name, "{parts: 1}")
		k.awaitReady("apps/" + name)
		k.put("App", name, c.spec)
		k.remove("apps/" + name)
		k.awaitFailure("apps/"+name, "coppice.dev/waive=1")
		k.awaitEvent(name, "DeletionHeld", c.why)
		k.check("persistentvolumeclaims/"+name+"-pvc", katalogUndeleted)
	}

	k.put("App", "invalid", "{parts: 1, image: i}")
	k.endJob("invalid-job", fleet.Succeeded)
	k.patch("apps/denied", `metadata: {annotations: {coppice.dev/waive: "1"}}`)
	k.put("App", "unrendered", "{parts: 1, image: i}")
	k.endJob("unrendered-job", fleet.Failed)
	k.awaitFailure("apps/unrendered", "has failed")
	k.patch("apps/unrendered", `metadata: {annotations: {coppice.dev/waive: "1"}}`)
	for _, name := range []string{"invalid", "denied", "unrendered"} {
		k.awaitGone("apps/" + name)
		k.checkAbsent("persistentvolumeclaims/"+name+"-pvc", "jobs/"+name+"-job")
	}
	k.patch("apps/abnormal", `metadata: {annotations: {coppice.dev/waive: "1,2"}}`)
	k.awaitGone("apps/abnormal")
	k.checkLeft("persistentvolumeclaims/abnormal-pvc")
}

func TestKatalogOutageHoldsADeletionPastItsTimeout(t *testing.T) {
	k := newKatalogTest(t, "App")
	k.define("$PEER", serveKatalogReplies(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	p := k.runApp(`
operatorBox:
  cross: [{crd: peer, source: {endpoint: $PEER/peer, cacheFor: 100ms}}]
  onReconcile:
    persistentVolumeClaims: [{storage: 1Gi}]
    jobs: [{name: reset, image: i, schedulerName: nobody, when: [{field: cross.peer.found, equals: "false"}]}]
  onDelete:
    ordered: true
    timeout: 1ms
    groups:
    - jobs: [{image: i, schedulerName: nobody, when: [{field: cross.peer.found, equals: "true"}]}]
    - persistentVolumeClaims: [{}]`)
	k.put("App", "a", "{}")
	k.awaitReady("apps/a")
	k.checkAbsent("jobs/reset")
	k.remove("apps/a")
	k.awaitFailure("apps/a", "cannot be read")
	p.awaitPasses("app", 2)
	k.check("persistentvolumeclaims/a-pvc", katalogUndeleted)
}

func TestKatalogDataWaitsForTheJobsBesideIt(t *testing.T) {
	k := newKatalogTest(t, "App")
	k.addNode()
	p := k.runApp(`
resync: 200ms
operatorBox:
  onReconcile: {persistentVolumeClaims: [{storage: 1Gi}]}
  onDelete: {jobs: [{image: example.invalid/backup, $ON_NODE}], persistentVolumeClaims: [{}]}`)
	k.put("App", "a", "{}")
	k.awaitReady("apps/a")
	k.remove("apps/a")
	k.get("jobs/a-job")
	p.awaitPasses("app", 2)
	k.check("persistentvolumeclaims/a-pvc", katalogUndeleted)
	k.endJob("a-job", fleet.Succeeded)
	k.awaitGone("apps/a", "persistentvolumeclaims/a-pvc")
}

func TestKatalogKeepsDataThatIsNoLongerWanted(t *testing.T) {
	k := newKatalogTest(t, "App")
	k.define("$WANTED", "when: [{field: spec.wanted, equals: true}]")
	k.runApp(`
operatorBox:
  onReconcile:
    namespaces: [{name: $NS-child, $WANTED}]
    persistentVolumeClaims:
    - {name: conditional, storage: 1Gi, $WANTED}
    - {name: "{{ .spec.name }}", storage: 1Gi, storageClassName: "{{ .spec.class }}"}
    configMaps: [{$WANTED}]`)
	namespaces, name := k.api("namespaces/$NS-child")
	k.removeLater(namespaces, name)
	k.put("App", "a", "{wanted: true, name: one, class: slow}")
	k.awaitReady("apps/a")
	uids := map[string]string{"namespaces/$NS-child": "", "persistentvolumeclaims/conditional": "", "persistentvolumeclaims/one": ""}
	for ref := range uids {
		uids[ref] = string(k.get(ref).GetUID())
	}
	checkKept := func() {
		t.Helper()
		for ref, uid := range uids {
			k.check(ref, fmt.Sprintf("metadata: {uid: %q, deletionTimestamp: null, ownerReferences: null}", uid))
		}
	}

	k.put("App", "a", "{wanted: true, name: one, class: quick}")
	k.awaitFailure("apps/a", "")
	k.put("App", "a", "{wanted: false, name: two}")
	k.awaitVerdict("apps/a", metav1.ConditionTrue, "Namespace $NS-child, PersistentVolumeClaim $NS/conditional, PersistentVolumeClaim $NS/one")
	k.checkAbsent("configmaps/a-config")
	checkKept()

	k.remove("apps/a")
	k.awaitGone("apps/a")
	k.awaitEvent("a", "DataKept", k.ns+"/two")
	checkKept()

	k.put("App", "stranger", "{name: one, class: slow}")
	k.awaitFailure("apps/stranger", "does not belong")
	k.put("App", "a", "{wanted: true, name: one, class: slow}")
	k.awaitReady("apps/a")
	checkKept()
}

func TestKatalogRemovedCRDUninstallsNothing(t *testing.T) {
	k := newKatalogTest(t, "App", "Plain", "Stopped")
	k.addNode()
	const plain = ".yaml, operatorBox: {onReconcile: {configMaps: [{}]}}}\n"
	p := k.run("plain: {crdFile: plain" + plain + "stopped: {crdFile: stopped" + plain + "app:" + katalogIndented("crdFile: app.yaml"+katalogDatabase+katalogBackup))
	for _, kind := range []string{"App", "Plain", "Stopped"} {
		name := strings.ToLower(kind)
		k.put(kind, name, "{}")
		k.awaitReady(name + "s/" + name)
	}
	k.removeCRD("apps")
	k.removeCRD("plains")
	k.awaitGone("plains/plain", "apps/app")
	k.checkLeft(append(katalogDatabaseOf("app"), "configmaps/plain-config")...)
	k.checkAbsent("jobs/app-backup")

	p.stop()
	k.removeCRD("stoppeds")
	k.awaitDeleting("stoppeds/stopped")
	k.mustPlugin("retire", "stoppeds."+k.group)
	k.awaitGone("stoppeds/stopped")
	k.checkLeft("configmaps/stopped-config")
}

func TestKatalogRemovedCRDPrunesNothingOfItsReaders(t *testing.T) {
	k := newKatalogTest(t, "App", "Store")
	p := k.run(`
store: {crdFile: store.yaml}
app:
  crdFile: app.yaml
  resync: 200ms
  operatorBox:
    cross: [{crd: store, selector: {name: main}}]
    onReconcile: {configMaps: [{when: [{field: cross.store.found, equals: "true"}]}]}`)
	k.put("Store", "main", "{}")
	k.put("App", "a", "{}")
	k.get("configmaps/a-config")
	k.removeCRD("stores")
	k.awaitGone("stores/main")
	p.awaitReason("store", "not installed")
	p.awaitPasses("app", 2)
	k.check("configmaps/a-config", katalogUndeleted)
}

func TestKatalogDeleteHookGetsNoDeniedValues(t *testing.T) {
	k := newKatalogTest(t, "App")
	p := k.launch(katalogLaunch{program: k.unruly(), file: k.katalog(`
app:
  crdFile: app.yaml
  validation: {rules: [{field: spec.word, equals: mine, message: not yours}]}
  operatorBox: {hooks: {function: Obey}}`)})
	k.put("App", "edited", "{word: mine}")
	k.awaitReady("apps/edited")
	for _, name := range []string{"edited", "never"} {
		k.put("App", name, "{word: theirs}")
		k.awaitFailure("apps/"+name, "not yours")
		k.remove("apps/" + name)
	}
	k.awaitFailure("apps/edited", "coppice.dev/waive=hook")
	k.patch("apps/edited", "metadata: {annotations: {coppice.dev/waive: hook}}")
	k.awaitGone("apps/edited", "apps/never")
	if strings.Contains(p.logged(), "OnDelete "+k.ns) {
		t.Error("OnDelete was called")
	}
}

func TestKatalogPipelineWaitsForItsLastJob(t *testing.T) {
	k := newKatalogTest(t, "App")
	k.addNode()
	k.define("$AFTER", `when: [{field: "{{ jobSucceeded .children.job }}", equals: true}]`)
	k.runApp(`
operatorBox:
  onReconcile:
    jobs:
    - {name: train, image: example.invalid/job, $ON_NODE}
    - {name: score, image: example.invalid/job, $AFTER, $ON_NODE}
    services: [{port: 80, $AFTER}]
  status:
    fields:
    - {path: step, value: "{{ .children.job.metadata.name }}"}
    - {path: done, value: "yes", $AFTER}`)
	k.put("App", "a", "{}")
	k.endJob("train", fleet.Succeeded)
	k.expect("apps/a", "status: {step: score, done: null}")
	k.checkAbsent("services/a-svc")
	k.endJob("score", fleet.Succeeded)
	k.expect("apps/a", `status: {step: score, done: "yes"}`)
	k.get("services/a-svc")
}
