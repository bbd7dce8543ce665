package e2e

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestKatalogKeepsAPasswordWithItsData(t *testing.T) {
	k := newKatalogTest(t, "App")
	k.define("$WANTED", "when: [{field: spec.wanted, equals: true}]")
	const secrets = `
operatorBox:
  onReconcile:
    secrets:
    - {name: login, data: {key: "{{ randomHex 16 }}"}, $WANTED}
    - {name: plain, data: {key: value}, $WANTED}
    - {name: rotated, rotateAfter: 1h, data: {key: "{{ randomHex 16 }}"}, $WANTED}`
	const claim = "\n    persistentVolumeClaims: [{storage: 1Gi, $WANTED}]"

	// The Secret starts out as an ordinary child.
	p := k.runApp(secrets)
	k.put("App", "a", "{wanted: true}")
	k.awaitReady("apps/a")
	k.check("secrets/login", "metadata: {ownerReferences: [{kind: App}]}")
	password := k.secret("login", "key")
	p.stop()
	p = k.runApp(secrets + claim)
	k.get("persistentvolumeclaims/a-pvc")

	k.put("App", "a", "{wanted: false}")
	k.awaitVerdict("apps/a", metav1.ConditionTrue, "PersistentVolumeClaim $NS/a-pvc, Secret $NS/login")
	k.checkAbsent("secrets/plain", "secrets/rotated")
	k.remove("apps/a")
	k.awaitGone("apps/a")
	k.checkLeft("secrets/login")

	p.stop()
	k.runApp(secrets + claim + "\n  onDelete: {persistentVolumeClaims: [{}]}")
	k.put("App", "a", "{wanted: true}")
	k.awaitReady("apps/a")
	if got := k.secret("login", "key"); got != password {
		t.Errorf("the password is %q, want %q", got, password)
	}
	k.remove("apps/a")
	k.awaitGone("apps/a", "secrets/login")
}

func TestKatalogKeepsAPasswordForAStatefulSetsClaims(t *testing.T) {
	k := newKatalogTest(t, "App")
	k.runApp(`
operatorBox:
  onCreate:
    secrets: [{data: {key: "{{ randomHex 16 }}"}}]
    persistentVolumeClaims: [{storage: 1Gi}]
    statefulSets: [{image: i, schedulerName: nobody, volumeClaimTemplates: [{name: disk, mountPath: /data, storage: 1Gi}]}]
  onDelete: {persistentVolumeClaims: [{}]}`)
	k.put("App", "a", "{}")
	k.awaitReady("apps/a")
	k.remove("apps/a")
	k.awaitGone("apps/a", "persistentvolumeclaims/a-pvc")
	k.checkLeft("secrets/a-secret")
}
