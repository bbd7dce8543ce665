package e2e

import (
	"strings"
	"testing"
	"unicode/utf8"

	"coppice.dev/coppice/internal/sandbox/fleet"
)

func TestKatalogStatusHasThreeLayers(t *testing.T) {
	k := newKatalogTest(t, "App")
	k.addNode()
	k.runApp(`
operatorBox:
  onReconcile:
    deployments:
    - {name: spare, image: example.invalid/app, replicas: 0}
    - {image: example.invalid/app, replicas: "{{ .spec.size }}", $ON_NODE}
    services: [{port: 80}]
    configMaps: [{data: {colour: blue}}]
  status:
    fields:
    - {path: text, value: "{{ .spec.size }}"}
    - {path: deep.whole, value: "{{ .spec.size }}", type: int}
    - {path: deep.half, value: "{{ div .spec.size 4 }}", type: float}
    - {path: deep.several, value: "{{ gt .spec.size 1 }}", type: bool}
    - {path: deep.guessed, value: "{{ .spec.size }}", type: auto}
    - {path: class, value: small}
    - {path: class, value: large, when: [{field: spec.size, gt: 1}]}
    - {path: kept, value: was large, when: [{field: spec.size, gt: 1}]}
    - {path: cleared, value: is large, when: [{field: spec.size, gt: 1}], clearOnFalse: true}
    - {path: up, value: "{{ readyReplicas .children.deployment }}", type: int}
    - {path: allUp, value: "{{ allReplicasReady .children.deployment }}"}
    - {path: spare, value: '{{ get .children.deployments "spare" "spec" "replicas" }}'}
    - {path: address, value: "{{ serviceClusterIP .children.service }}"}
    - {path: colours, value: "{{ .children.configMap.data.colour }} {{ .children.configmap.data.colour }}"}
    - {path: hasJob, value: "{{ resourceExists .children.job }}"}`)
	k.put("App", "a", "{size: 2}")
	k.expect("apps/a", `
status:
  observedGeneration: 1
  conditions: [{type: Ready, status: "True", reason: ReconcileSucceeded}]
  text: "2"
  deep: {whole: 2, half: 0.5, several: true, guessed: 2}
  class: large
  kept: was large
  cleared: is large
  up: 2
  allUp: "true"
  spare: "0"
  colours: blue blue
  hasJob: "false"`)
	k.check("apps/a", "status: {address: "+k.get("services/a-svc").Object["spec"].(map[string]any)["clusterIP"].(string)+"}")

	k.Stage(t, &k.pods()[0], fleet.Unready)
	k.expect("apps/a", `status: {up: 1, allUp: "false"}`)

	k.patch("apps/a", "status: {theirs: kept}", "status")
	k.put("App", "a", "{size: 1}")
	k.expect("apps/a", `status: {observedGeneration: 2, class: small, kept: was large, cleared: "", theirs: kept}`)

	k.put("App", "a", "{size: "+strings.Repeat("é", 400)+"}")
	ready := k.readyCondition(k.awaitFailure("apps/a", ""))
	if length := utf8.RuneCountInString(ready.Message); ready.Reason != "ReconcileError" || length == 0 || length > 256 || strings.ContainsRune(ready.Message, utf8.RuneError) {
		t.Errorf("the condition is %+v", ready)
	}
	k.awaitEvent("a", "ReconcileError", "")
}

func TestKatalogStatusFitsTheKind(t *testing.T) {
	k := newKatalogTest(t, "Quiet")
	k.install(k.crd(katalogKind{name: "Bare", noSubresource: true}))
	k.install(k.crd(katalogKind{name: "Strict", status: `{type: object, properties: {
        size: {type: integer}, large: {type: boolean}, label: {type: string}, zones: {type: array, items: {type: string}}}}`}))
	p := k.run(`
quiet:
  crdFile: quiet.yaml
  operatorBox:
    status: {conditions: false, fields: [{path: phase, value: Done}]}
bare:
  crdFile: bare.yaml
  resync: 200ms
  operatorBox:
    onReconcile: {configMaps: [{data: {a: b}}]}
    status: {fields: [{path: phase, value: Done}]}
strict:
  crdFile: strict.yaml
  resync: 200ms
  operatorBox:
    status:
      fields:
      - {path: size, value: "{{ .spec.size }}"}
      - {path: large, value: "{{ gt .spec.size 1 }}"}
      - {path: label, value: "{{ .spec.size }}"}
      - {path: zones, value: "{{ .spec.zones }}"}
      - {path: unknown, value: dropped}`)
	k.put("Quiet", "q", "{}")
	k.put("Bare", "b", "{}")
	k.put("Strict", "s", "{size: 3, zones: [east, west]}")
	k.expect("quiets/q", "status: {phase: Done, conditions: null, observedGeneration: null}")
	k.expect("stricts/s", `status: {size: 3, large: true, label: "3", zones: [east, west]}`)
	k.get("configmaps/b-config")

	p.awaitPasses("bare", 3)
	k.check("bares/b", "status: null")
	p.expect("/katalog/bare/health", `{state: healthy, lastError: ""}`)
	p.checkSettled("strict", 3)
}

func TestKatalogStatusThatNeverSettlesSlowsDown(t *testing.T) {
	k := newKatalogTest(t, "App")
	p := k.runApp(`
operatorBox:
  status:
    fields: [{path: passes, value: "{{ add (default 0 .status.passes) 1 }}", type: int}]`)
	k.put("App", "a", "{}")
	k.awaitReady("apps/a")
	// Only an operator that holds back is ever idle twice with no pass between.
	last, idle := int64(0), 0
	awaitEqual(k.workspace, "the operator rests", true, func() bool {
		o := p.operator("app")
		if idle++; o.TotalReconciles != last || o.Workers.Busy > 0 || o.QueueDepth > 0 {
			last, idle = o.TotalReconciles, 0
		}
		return idle >= 5
	})
	if last < 3 || last > 100 {
		t.Errorf("it made %d passes before it rested, want a few", last)
	}
}
