package e2e

import (
	"context"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	orkestrav1 "coppice.dev/coppice/pkg/apis/orkestra/v1alpha1"
	"coppice.dev/coppice/test/harness"
)

// passwordTemplate generates a password unless it finds one, as database charts do.
const passwordTemplate = `
{{ if .Values.login }}
{{ $password := dig "data" "password" (randAlphaNum 16 | b64enc) (lookup "v1" "Secret" .Release.Namespace "login") }}
{apiVersion: v1, kind: Secret, metadata: {name: login}, data: {password: {{ quote $password }}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: pull}, type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: "{}"}}
{{ end }}
`

func passwordGroup(t *testing.T) *appGroup {
	g := parallelGroup(t)
	g.publish(g.dataChart().with("templates/password.yaml", passwordTemplate))
	return g
}

// password returns "" if the Secret is gone.
func (g *appGroup) password() string {
	g.t.Helper()
	secret, err := g.Kube.CoreV1().Secrets(g.ns).Get(g.t.Context(), "login", metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return ""
	}
	harness.Must(g.t, err)
	return string(secret.Data["password"])
}

func (g *appGroup) checkKeptNames(want ...string) {
	g.t.Helper()
	var names []string
	for _, object := range g.get().Status.Kept {
		names = append(names, object.Name)
	}
	checkEqual(g, "status.kept", want, names)
}

func TestGroupKeepsAPasswordWithItsClaim(t *testing.T) {
	g := passwordGroup(t)
	const values = "claim: data, login: true"
	a := store("a").values(values)
	g.rollOut(a)
	password := g.password()
	check := func(after string, kept ...string) {
		t.Helper()
		if got := g.password(); got == "" || got != password {
			t.Fatalf("after %s the password is %q, want %q", after, got, password)
		}
		g.checkKeptNames(kept...)
	}

	g.rollBack(thenFailure(store("a"))...)
	check("a rollback")
	g.rollOut(store("a").values("claim: data"))
	check("an upgrade without it", "login")
	g.rollOut(a)
	check("its return")
	g.rollOut(a.release("targetNamespace: " + g.Namespace(t)))
	check("a move", "data", "login")
	g.delete()
	g.awaitGone()
	g.rollOut(store("later").values(values))
	check("a new group")
	g.rollBack(thenFailure(store("renamed").values(values))...)
	check("a rename that failed")
}

func TestGroupDeletesAPasswordThatOpensNothing(t *testing.T) {
	g := passwordGroup(t)
	g.rollOut(store("a").values("login: true"))
	g.rollOut(store("a"))
	checkEqual(g, "the password without a claim", "", g.password())

	g.policy = orkestrav1.VolumeClaimsDelete
	g.rollOut(store("a").values("claim: data, login: true"))
	g.rollOut(store("a").values("mount: data"))
	g.checkKeptNames("data", "login")
	g.delete()
	g.awaitGone()
	checkEqual(g, "the password of a deleted claim", "", g.password())
}

func TestGroupKeepsSnapshots(t *testing.T) {
	g := parallelGroup(t)
	const crd = "volumesnapshots.snapshot.storage.k8s.io"
	crds := g.crds()
	t.Cleanup(func() { _ = crds.Delete(context.WithoutCancel(t.Context()), crd, metav1.DeleteOptions{}) })
	g.publish(markerChart("backup", "1.0.0").with("crds/snapshots.yaml", `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: `+crd+`, annotations: {api-approved.kubernetes.io: "unapproved, a stand-in"}}
spec:
  group: snapshot.storage.k8s.io
  names: {kind: VolumeSnapshot, plural: volumesnapshots}
  scope: Namespaced
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`).with("templates/snapshot.yaml", "{apiVersion: snapshot.storage.k8s.io/v1, kind: VolumeSnapshot, metadata: {name: nightly}}"))
	g.rollOut(app("a").chart("backup", ""))
	g.rollOut(app("other"))
	g.checkKeptNames("nightly")
	g.kubectl("get", crd+"/nightly")
	g.rollOut(app("b").chart("backup", ""))
	g.checkKeptNames()
}
