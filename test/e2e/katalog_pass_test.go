package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestKatalogReconcileSteps(t *testing.T) {
	k := newKatalogTest(t, "App")
	p := k.runApp(`
normalize:
  spec:
    tier: "{{ toLower (trimSpace .spec.tier) }}"
    net.host: "{{ .metadata.name }}.example.invalid"
mutation:
  rules:
  - {field: spec.size, default: "2", valueType: int}
  - {field: spec.owner, override: platform}
validation:
  rules:
  - {field: spec.size, between: "1,8", message: size must be from 1 to 8}
  - {field: spec.tier, in: "gold,silver", message: no such tier, action: deny}
  - {field: spec.contact, exists: true, message: name a contact, action: warn}
operatorBox:
  finalizers: [example.invalid/extra]
  onReconcile:
    configMaps:
    - data: {all: "{{ .spec.tier }} {{ .spec.size }} {{ .spec.owner }} {{ .spec.net.host }}"}
    - {name: "{{ .metadata.name }}-small", when: [{field: spec.size, lt: 5}]}`)
	// It is valid only once it is normalized and mutated.
	k.put("App", "a", `{tier: " GOLD ", owner: me}`)
	a := k.awaitReady("apps/a")
	k.check("configmaps/a-config", "data: {all: gold 2 platform a.example.invalid}")
	k.check("apps/a", `
metadata:
  labels: {orkestra.orkspace.io/managed: "true"}
  annotations: {orkestra.orkspace.io/managed-by: $NS}
spec: {tier: " GOLD ", size: 2, owner: platform, net: null}`)
	if got := slices.Sorted(slices.Values(a.GetFinalizers())); !slices.Equal(got, []string{"example.invalid/extra", katalogFinalizer}) {
		t.Errorf("the finalizers are %v", got)
	}
	if _, err := time.Parse(time.RFC3339, a.GetAnnotations()["orkestra.orkspace.io/managed-since"]); err != nil {
		t.Errorf("managed-since: %v", err)
	}
	k.awaitEvent("a", "Reconciled", "")
	k.awaitEvent("a", "ValidationWarning", "name a contact")

	k.patch("apps/a", "spec: {size: 9}")
	k.awaitFailure("apps/a", "size must be from 1 to 8")
	k.check("configmaps/a-config", "data: {all: gold 2 platform a.example.invalid}")
	k.check("configmaps/a-small", "{}")
	k.put("App", "b", "{tier: tin}")
	k.awaitFailure("apps/b", "no such tier")
	k.checkAbsent("configmaps/b-config")
	p.expect("/katalog/app/health", "{state: healthy, consecutiveFails: 0}")

	k.patch("apps/a", "spec: {size: 8}")
	k.awaitReady("apps/a")
	k.check("configmaps/a-config", "data: {all: gold 8 platform a.example.invalid}")
	k.remove("apps/a")
	k.awaitGone("apps/a")
}

func TestKatalogRefusesAnOverrideThatNeverSettles(t *testing.T) {
	k := newKatalogTest(t, "App")
	k.runApp(`
mutation:
  rules: [{field: spec.image, override: "example.invalid/{{ .spec.image }}"}]`)
	k.put("App", "a", "{image: app}")
	k.awaitFailure("apps/a", "changes its own result")
	k.check("apps/a", "spec: {image: app}")
}

// checkSettled fails unless the operator makes that many passes with no write, events included.
// What it sends after its last change, such as that change's event, is let through first.
func (p *katalogProcess) checkSettled(operator string, passes int64) {
	p.k.t.Helper()
	p.awaitPasses(operator, passes)
	before := len(p.line.written())
	p.awaitPasses(operator, passes)
	if writes := p.line.written()[before:]; len(writes) > 0 {
		p.k.t.Errorf("once settled, it sent %v", writes)
	}
}

func TestKatalogWritesNothingOnceSettled(t *testing.T) {
	k := newKatalogTest(t, "App")
	k.another("$OTHER")
	// The API server and the webhook fill in or respell much of this, which is no drift.
	p := k.runApp(`
resync: 200ms
normalize: {spec: {tier: "{{ toLower .spec.tier }}"}}
mutation: {rules: [{field: spec.size, default: 0}, {field: spec.owner, override: platform}]}
operatorBox:
  onCreate:
    secrets: [{data: {password: "{{ randomAlphanumeric 16 }}"}}]
  onReconcile:
    deployments:
    - image: example.invalid/app
      replicas: "{{ .spec.size }}"
      port: 80
      env: [{name: EMPTY, value: ""}, {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
      resources: {requests: {cpu: "0.5", memory: 1024Mi}, limits: {cpu: 2}}
      probes: {startup: {path: /, profile: slow-start}}
      volumes: [{name: config, configMap: {name: a-config}}]
    statefulSets:
    - {image: example.invalid/app, replicas: 0, volumeClaimTemplates: [{name: data, mountPath: /data, storage: 1024Mi}]}
    services: [{port: 80, type: NodePort}]
    configMaps: [{data: {tier: "{{ .spec.tier }}"}}, {name: empty}, {name: far, namespace: $OTHER}]
    secrets: [{name: plain, data: {user: admin}}, {name: random, data: {key: "{{ randomHex 8 }}"}}]
    cronJobs: [{image: example.invalid/app, schedule: "0 0 1 1 *", suspend: true}]
    ingresses: [{host: a.example.invalid}]
    roleBindings: [{roleRef: {name: a-role}, subjects: [{name: default}]}]
    roles: [{rules: [{apiGroups: [""], resources: [configmaps], verbs: [get]}]}]
    custom:
    - apiVersion: grove.io/v1alpha1
      kind: PodCliqueSet
      spec:
        replicas: 0
        template:
          cliques:
          - {name: w, spec: {replicas: 1, podSpec: {containers: [{name: main, image: example.invalid/app}]}}}
  status:
    fields: [{path: address, value: "{{ serviceClusterIP .children.service }}"}]`)
	k.put("App", "a", "{tier: GOLD}")
	k.awaitReady("apps/a")
	k.awaitEvent("a", "Reconciled", "")
	p.checkSettled("app", 6)

	// A child is made like this while the API server has yet to learn its owner's kind.
	p.stop()
	owner := k.get("apps/a")
	k.patch("secrets/plain", fmt.Sprintf("{metadata: {ownerReferences: [{apiVersion: %s, kind: App, name: a, uid: %q, controller: true}]}}",
		owner.GetAPIVersion(), owner.GetUID()))
	p = p.restart()
	p.awaitPasses("app", 5)
	if writes := p.line.written(); len(writes) > 0 {
		t.Errorf("after a restart, it sent %s", strings.Join(writes, ", "))
	}
}

func TestKatalogMotifs(t *testing.T) {
	k := newKatalogTest(t, "App")
	k.write("cache.yaml", `
apiVersion: orkestra.orkspace.io/v1
kind: Motif
metadata: {name: cache}
inputs:
- {name: role, required: true}
- {name: port, default: 6379}
resources:
  onCreate:
    configMaps: [{name: "{{ .inputs.role }}-first", data: {port: "{{ .inputs.port }}"}}]
  services:
  - {name: "{{ .inputs.role }}", port: "{{ .inputs.port }}", when: [{field: spec.cached, equals: true}]}
status:
  fields:
  - {path: cachePort, value: "{{ .inputs.port }}"}
  - {path: author, value: motif}
admission:
  mutation: {rules: [{field: spec.cached, default: true, valueType: bool}]}
  validation: {rules: [{field: spec.port, lt: 65536, message: the port is too high}]}`)
	k.runApp(`
imports:
- {motif: cache.yaml, with: {role: sessions}}
- {motif: cache.yaml, with: {role: "{{ .metadata.name }}-pages", port: "{{ .spec.port }}"}}
operatorBox:
  status: {fields: [{path: author, value: operator}]}`)
	k.put("App", "a", "{port: 7000}")
	k.expect("apps/a", `{spec: {cached: true}, status: {cachePort: "7000", author: operator}}`)
	k.check("services/sessions", "spec: {ports: [{port: 6379}]}")
	k.check("services/a-pages", "spec: {ports: [{port: 7000}]}")

	k.put("App", "a", "{port: 7001}")
	k.awaitReady("apps/a")
	k.check("services/a-pages", "spec: {ports: [{port: 7001}]}")
	k.check("configmaps/a-pages-first", `data: {port: "7000"}`)
	k.put("App", "a", "{port: 70000}")
	k.awaitFailure("apps/a", "the port is too high")
	k.put("App", "a", "{port: 7001, cached: false}")
	k.awaitChildren("a", "services")
}

func TestKatalogOlderAndLaterSpellings(t *testing.T) {
	k := newKatalogTest(t, "Old", "Later", "Newest")
	p := k.launch(katalogLaunch{file: k.write("katalog.yaml", `
apiVersion: orkestra.konductor.io/v1Alpha
kind: Katalog
metadata: {name: $NS, author: someone, description: An old one}
spec:
  finalizers: [example.invalid/all]
  crds:
    old:
      apiTypes: {group: $GROUP, version: v1, kind: Old, plural: olds}
      workers: "2"
      enabled: "true"
      operatorBox:
        default: true
        onCreate:
          deployments:
          - image: example.invalid/app
            replicas: "0"
            labels: [{key: team, value: "{{ .spec.team }}"}]
            env: {TEAM: {value: "{{ .spec.team }}"}}
---
apiVersion: orkestra.orkspace.io/v1
kind: Katalog
metadata: {name: $NS-later}
spec:
  crds:
    later:
      crdFile: later.yaml
      operatorBox:
        reconciler: {workers: 5, resync: 45s, queue: {maxDepth: 7, failureThreshold: 9}}
        onReconcile:
          configMaps:
          - {name: either, or: [{field: spec.team, equals: red}, {field: spec.team, equals: blue}]}
          - {name: neither, or: [{field: spec.team, equals: red}]}
    newest:
      crdFile: newest.yaml
      operatorBox:
        reconcile:
          onCreate: {configMaps: [{name: made}]}
          onReconcile: {configMaps: [{name: kept}]}
          onDelete: {configMaps: [{name: made}]}
        emit:
          status: {fields: [{path: team, value: "{{ .spec.team }}"}]}
        runtime:
          autoscale: {interval: 100ms, conditions: {or: [{field: metrics.queueDepth, gte: 0}]}, do: {workers: 6}}`)})
	for _, kind := range []string{"Old", "Later", "Newest"} {
		k.put(kind, strings.ToLower(kind), "{team: blue}")
	}
	if old := k.awaitReady("olds/old"); !slices.Contains(old.GetFinalizers(), "example.invalid/all") {
		t.Errorf("the finalizers are %v", old.GetFinalizers())
	}
	k.check("deployments/old-deployment", "{metadata: {labels: {team: blue}}, spec: {replicas: 0, template: {spec: {containers: [{env: [{name: TEAM, value: blue}]}]}}}}")
	p.expect("/katalog/old", "workers: {current: 2}")

	k.awaitReady("laters/later")
	k.awaitChildren("later", "configmaps", "either")
	p.expect("/katalog/later", "{workers: {current: 5}, resync: 45s, queue: {maxQueueDepth: 7, degradeThreshold: 9}}")

	k.expect("newests/newest", "status: {team: blue}")
	k.awaitChildren("newest", "configmaps", "made", "kept")
	p.expect("/katalog/newest", "workers: {current: 6, source: autoscaler}")
}
