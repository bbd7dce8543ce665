package e2e

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"

	"helm.sh/helm/v4/pkg/release/common"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	orkestrav1 "coppice.dev/coppice/pkg/apis/orkestra/v1alpha1"
	"coppice.dev/coppice/test/harness"
)

// dataTemplate lets values turn on:
//
//   - claim: a claim of this name, with the given annotations.
//   - listed: a claim of this name inside a List.
//   - replicas: the StatefulSet "db", which deletes its claims whenever it can.
//   - shared: a marker whose name is the same in every release.
//   - mount: a pod that mounts this claim.
const dataTemplate = `
{{- $spec := "{accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}" }}
{{ with .Values.claim }}
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: {{ . }}, annotations: {{ toJson ($.Values.annotations | default dict) }}}, spec: {{ $spec }}}
{{ end }}
---
{{ with .Values.listed }}
{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: {{ . }}}, spec: {{ $spec }}}]}
{{ end }}
---
{{ with .Values.replicas }}
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: {{ . }}
  podManagementPolicy: Parallel
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Delete}
  selector: {matchLabels: {app: db}}
  template: {metadata: {labels: {app: db}}, spec: {{ toJson $.Values.podSpec }}}
  volumeClaimTemplates: [{metadata: {name: disk}, spec: {{ $spec }}}]
{{ end }}
---
{{ if .Values.shared }}
{apiVersion: v1, kind: ConfigMap, metadata: {name: shared, labels: {marker: ""}}, data: {note: {{ .Release.Name }}}}
{{ end }}
---
{{ with .Values.mount }}
apiVersion: v1
kind: Pod
metadata: {name: user}
spec: {{ merge (dict "volumes" (list (dict "name" "v" "persistentVolumeClaim" (dict "claimName" .)))) $.Values.podSpec | toJson }}
{{ end }}
`

func (g *appGroup) dataChart() chartFiles {
	return g.appChart("1.0.0").with("Chart.yaml", "{apiVersion: v2, name: store, version: 1.0.0}").with("templates/data.yaml", dataTemplate)
}

func dataGroup(t *testing.T) *appGroup {
	g := parallelGroup(t)
	g.publish(g.dataChart())
	return g
}

// store does not wait, as nothing binds its claims.
func store(name string) appBuilder {
	return app(name).chart("store", "").release("install: {disableWait: true}, upgrade: {disableWait: true}")
}

func (g *appGroup) liveClaims() []corev1.PersistentVolumeClaim {
	g.t.Helper()
	list, err := g.Kube.CoreV1().PersistentVolumeClaims(g.ns).List(g.t.Context(), metav1.ListOptions{})
	harness.Must(g.t, err)
	return slices.DeleteFunc(list.Items, func(claim corev1.PersistentVolumeClaim) bool { return claim.DeletionTimestamp != nil })
}

func (g *appGroup) claims() map[string]types.UID {
	g.t.Helper()
	claims := map[string]types.UID{}
	for _, claim := range g.liveClaims() {
		claims[claim.Name] = claim.UID
	}
	return claims
}

func (g *appGroup) claimNames() []string { return slices.Collect(maps.Keys(g.claims())) }

// checkClaims ends the test unless these very claims exist, and no others.
func (g *appGroup) checkClaims(want map[string]types.UID) {
	g.t.Helper()
	if got := g.claims(); len(want) == 0 || !maps.Equal(got, want) {
		g.t.Fatalf("the claims are %v, want %v", got, want)
	}
}

// checkKeptObjects compares the names in status.kept, and those of the claims with the group's label.
func (g *appGroup) checkKeptObjects(want ...string) {
	g.t.Helper()
	var named, labelled []string
	for _, object := range g.get().Status.Kept {
		named = append(named, object.Name)
	}
	for _, claim := range g.liveClaims() {
		if claim.Labels[orkestrav1.LabelKeptBy] == g.name {
			labelled = append(labelled, claim.Name)
		}
	}
	checkEqual(g, "status.kept", want, named)
	checkEqual(g, "the labelled claims", want, labelled)
}

func TestGroupKeepsClaimsUntilTheirReleaseReturns(t *testing.T) {
	t.Parallel()
	const values = "claim: data, listed: more"
	a := store("a").values(values)
	for name, without := range map[string]appBuilder{
		"removed":           app("other"),
		"dropped":           store("a"),
		"dropped, by force": store("a").release("upgrade: {force: true}"),
	} {
		t.Run(name, func(t *testing.T) {
			g := dataGroup(t)
			g.rollOut(a)
			claims := g.claims()
			g.rollOut(without)
			g.checkClaims(claims)
			g.checkKeptObjects("data", "more")
			g.rollOut(a)
			g.checkKeptObjects()
			g.delete()
			g.awaitGone()
			g.checkClaims(claims)

			g.rollOut(store("later").values(values))
			g.checkClaims(claims)
			g.checkKeptObjects()
		})
	}
}

func TestGroupKeepsTheClaimOfAMovedApplication(t *testing.T) {
	g := dataGroup(t)
	a := store("a").values("claim: data")
	g.rollOut(a)
	claims := g.claims()
	g.rollOut(a.release("targetNamespace: " + g.Namespace(t)))
	g.checkClaims(claims)
	g.checkKeptObjects("data")

	g.kubectl("delete", "pvc/data")
	g.retry("look again")
	awaitEqual(g.workspace, "the claim is struck out", 0, func() int { return len(g.get().Status.Kept) })
}

func TestGroupKeepsTheClaimsOfAFailedRollout(t *testing.T) {
	g := dataGroup(t)
	g.rollOut(store("a"))
	a, b := store("a").values("claim: upgraded"), store("b").values("claim: installed")
	g.rollBack(a, b, app("slow").after("a", "b").unready().release("install: {timeout: 1s}"))
	checkEqual(g, "the claims", []string{"installed", "upgraded"}, g.claimNames())
	g.rollBack(a.values("claim: cleaned").broken().release("upgrade: {cleanupOnFail: true}"))
	g.rollBack(store("a"), b.values("claim: remedied").broken().release("install: {remediation: {remediateLastFailure: true}}"))
	g.checkKeptObjects("cleaned", "installed", "remedied", "upgraded")

	claims := g.claims()
	g.rollOut(a, b)
	g.checkClaims(claims)
	g.checkKeptObjects("cleaned", "remedied")
}

func TestGroupKeepsAClaimThatWasAddedByHand(t *testing.T) {
	g := dataGroup(t)
	g.checkEverySecond()
	g.rollOut(store("a"))
	manifest := fmt.Sprintf(`{"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data",
		"labels": {"app.kubernetes.io/managed-by": "Helm"}, "annotations": {"meta.helm.sh/release-name": "a", "meta.helm.sh/release-namespace": %q}},
		"spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}}`, g.ns)
	harness.Must(t, g.Kube.CoreV1().RESTClient().Post().Namespace(g.ns).Resource("persistentvolumeclaims").
		SetHeader("Content-Type", "application/json").Body([]byte(manifest)).Do(t.Context()).Error())
	claims, byHand := g.claims(), g.latest("a")
	byHand.Version, byHand.Manifest = 2, byHand.Manifest+"\n---\n"+manifest
	harness.Must(t, g.helmStorage().Create(byHand))

	awaitEqual(g.workspace, "it is undone", "3 deployed", func() string { return fmt.Sprint(g.latest("a").Version, " ", g.latest("a").Info.Status) })
	g.checkClaims(claims)
	g.checkKeptObjects("data")
}

func TestGroupPassesAClaimToARenamedApplication(t *testing.T) {
	g := dataGroup(t)
	const values = "claim: data, shared: true"
	g.rollOut(store("a").values(values))
	claims := g.claims()

	// Neither on the way there nor on the way back do both run at once.
	g.rollBack(thenFailure(store("b").values(values))...)
	g.awaitJournal("a=1.0.0 -a b=1.0.0 -b a=1.0.0", "a", "b")
	g.checkMarkers("a=1.0.0", "shared=a")
	g.checkReleases("a")
	g.checkKeptObjects()

	g.rollOut(store("b").values(values))
	g.checkMarkers("b=1.0.0", "shared=b")
	g.checkReleases("b")
	g.checkClaims(claims)
	g.checkKeptObjects()
}

func TestGroupTakesNoClaimThatIsAnothers(t *testing.T) {
	g := dataGroup(t)
	a, b, rival := store("a").values("claim: data"), store("b").values("claim: data"), g.rival()
	g.rollOut(a)
	g.rollBack(a, b)
	g.checkSays(g.statusOf("b").Error, "two releases cannot share")

	g.rollOut(app("other"))
	g.checkKeptObjects("data")
	rival.rollBack(b)
	rival.checkSays(rival.statusOf("b").Error, "two releases cannot share")

	// Someone installs it again by hand.
	claims := g.claims()
	g.plantRelease("a", common.StatusDeployed, "")
	g.policy = orkestrav1.VolumeClaimsDelete
	g.rollOut(app("other"))
	g.checkClaims(claims)
	g.checkKeptObjects()
}

func TestGroupKeepsAHooksClaim(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]string{"server-side": "", "client-side": "upgrade: {force: true}"} {
		t.Run(name, func(t *testing.T) {
			g := dataGroup(t)
			a := store("a").values(`claim: data, annotations: {helm.sh/hook: "pre-install,pre-upgrade"}`).release(options)
			g.rollOut(a)
			claims := g.claims()
			g.rollOut(a.note("two"))
			g.checkClaims(claims)
			g.checkKeptObjects()
		})
	}
}

func TestGroupKeepsAStatefulSetsClaims(t *testing.T) {
	g := dataGroup(t)
	owners := func() (count int) {
		for _, claim := range g.liveClaims() {
			count += len(claim.OwnerReferences)
		}
		return count
	}
	g.rollOut(store("a").values("replicas: 2"))
	awaitEqual(g.workspace, "the set owns its claims", 2, owners)
	claims := g.claims()

	g.rollOut(store("a").values("replicas: 1"))
	awaitEqual(g.workspace, "one pod is left", 1, func() int { return len(g.pods()) })
	g.Consistently(t, "the claims stay", glance, func() error { g.checkClaims(claims); return nil })

	for _, without := range []appBuilder{store("a"), app("other")} {
		g.rollOut(store("a").values("replicas: 2"))
		g.checkKeptObjects()
		g.rollOut(without)
		awaitEqual(g.workspace, "the pods are gone", 0, func() int { return len(g.pods()) })
		g.checkClaims(claims)
		checkEqual(g, "the claims' owners", 0, owners())
		g.checkKeptObjects("disk-db-0", "disk-db-1")
	}
}

func TestGroupKeepsAClaimThatAnObjectOwns(t *testing.T) {
	g := dataGroup(t)
	g.rollOut(app("a"), store("b").values("claim: data"))
	g.kubectl("patch", "pvc/data", "--patch", fmt.Sprintf(`{"metadata": {"ownerReferences": [{"apiVersion": "v1", "kind": "ConfigMap", "name": "a", "uid": %q}]}}`, g.configMap("a").UID))
	claims := g.claims()
	g.rollOut(store("b").values("claim: data"))
	g.checkClaims(claims)
	checkEqual(g, "the claim's owners", nil, g.liveClaims()[0].OwnerReferences)
}

func TestGroupKeepsVolumesAndCRDs(t *testing.T) {
	g := parallelGroup(t)
	crds, volumes := g.crds(), g.Kube.CoreV1().PersistentVolumes()
	t.Cleanup(func() { _ = volumes.Delete(context.WithoutCancel(t.Context()), g.ns, metav1.DeleteOptions{}) })
	g.publish(markerChart("wide", "1.0.0").with("templates/crd.yaml", g.crd("gadget", "1")).with("templates/volume.yaml", `
{apiVersion: v1, kind: PersistentVolume, metadata: {name: `+g.ns+`},
 spec: {storageClassName: `+g.ns+`, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: none.example.invalid, volumeHandle: one}}}`))
	left := func() (kinds []string) {
		if volume, err := volumes.Get(t.Context(), g.ns, metav1.GetOptions{}); err == nil && volume.DeletionTimestamp == nil {
			kinds = append(kinds, "volume")
		}
		if crd, err := crds.Get(t.Context(), "gadgets."+g.ns+".example.invalid", metav1.GetOptions{}); err == nil && crd.DeletionTimestamp == nil {
			kinds = append(kinds, "crd")
		}
		return kinds
	}
	g.rollOut(app("a").chart("wide", ""))
	g.rollOut(app("other"))
	checkEqual(g, "what is left", []string{"volume", "crd"}, left())
	checkEqual(g, "the number of kept objects", 2, len(g.get().Status.Kept))

	g.rollOut(app("b").chart("wide", ""))
	g.checkKeptObjects()
	g.policy = orkestrav1.VolumeClaimsDelete
	g.rollOut(app("other"))
	checkEqual(g, "what is left with Delete", []string{"crd"}, left())
}

func TestGroupDeletesClaimsWhenToldTo(t *testing.T) {
	g := dataGroup(t)
	g.policy = orkestrav1.VolumeClaimsDelete
	pinned := store("pinned").values("claim: pinned, annotations: {helm.sh/resource-policy: keep}")
	g.rollOut(store("a").values("claim: data, listed: mounted"), store("b").values("claim: last"), pinned)
	claims := g.claims()

	a, b := store("a").values("mount: mounted"), store("renamed").values("claim: last")
	g.rollBack(thenFailure(a, b)...)
	g.checkClaims(claims)

	g.rollOut(a, b)
	delete(claims, "data")
	g.checkClaims(claims)
	g.checkKeptObjects("mounted", "pinned")

	g.delete()
	g.awaitGone()
	checkEqual(g, "the claims", []string{"pinned"}, g.claimNames())
}
