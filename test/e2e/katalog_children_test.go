package e2e

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"
)

func TestKatalogForEach(t *testing.T) {
	k := newKatalogTest(t, "App")
	k.runApp(`
operatorBox:
  onReconcile:
    configMaps:
    - name: "zone-{{ .item }}"
      forEach: {field: spec.zones, as: zone}
      when: [{field: "{{ .zone }}", notEquals: closed}]
      data: {place: "{{ .index }} {{ .zone }}"}
    services:
    - {name: "{{ .item.name }}", port: "{{ .item.port }}", forEach: {field: spec.doors}}
    serviceAccounts:
    - {name: "{{ .item }}", labels: {level: "{{ .value.level }}"}, forEach: {field: spec.users}}`)
	k.put("App", "a", "{zones: [east, closed, west], doors: [{name: front, port: 80}, {name: back, port: 81}], users: {ann: {level: high}, bob: {level: low}}}")
	k.awaitChildren("a", "configmaps", "zone-east", "zone-west")
	k.expect("configmaps/zone-west", "data: {place: 2 west}")
	k.expect("services/back", "spec: {ports: [{port: 81}]}")
	k.expect("serviceaccounts/bob", "metadata: {labels: {level: low}}")
	west := k.get("configmaps/zone-west").GetUID()

	k.put("App", "a", "{zones: [west, north], users: {ann: {level: high}}}")
	k.awaitChildren("a", "configmaps", "zone-west", "zone-north")
	k.awaitChildren("a", "services")
	k.awaitChildren("a", "serviceaccounts", "ann")
	k.check("configmaps/zone-west", "{data: {place: 0 west}, metadata: {uid: "+string(west)+"}}")

	k.put("App", "a", "{zones: ["+strings.Repeat("z,", 1001)+"]}")
	k.awaitFailure("apps/a", "")
	k.awaitChildren("a", "configmaps", "zone-west", "zone-north")
}

func TestKatalogPrunesWhatIsNoLongerWanted(t *testing.T) {
	k := newKatalogTest(t, "App")
	k.define("$WANTED", "when: [{field: spec.wanted, equals: true}]")
	p := k.runApp(`
operatorBox:
  onCreate:
    configMaps:
    - {name: created, $WANTED}
    - {name: reconciled, reconcile: true, $WANTED}
  onReconcile:
    configMaps:
    - {name: conditional, $WANTED}
    - {name: "named-{{ .spec.name }}"}
    - {name: either, data: {by: first}, $WANTED}
    - {name: either, data: {by: second}, when: [{field: spec.wanted, equals: false}]}
    jobs: [{image: example.invalid/job, schedulerName: nobody, $WANTED}]`)
	k.put("App", "a", "{wanted: true, name: one}")
	k.awaitChildren("a", "configmaps", "created", "reconciled", "conditional", "named-one", "either")
	either := k.get("configmaps/either").GetUID()
	k.awaitReady("apps/a")

	k.put("App", "a", "{wanted: false, name: two}")
	k.awaitReady("apps/a")
	k.awaitChildren("a", "configmaps", "created", "named-two", "either")
	k.check("configmaps/either", "{data: {by: second}, metadata: {uid: "+string(either)+"}}")
	k.check("jobs/a-job", "metadata: {deletionTimestamp: null}")

	// What it made is known from the cluster, not from memory.
	p.stop()
	k.put("App", "a", "{wanted: false, name: three}")
	p.restart()
	k.awaitChildren("a", "configmaps", "created", "named-three", "either")
}

func TestKatalogRepairsDrift(t *testing.T) {
	k := newKatalogTest(t, "App")
	k.runApp(`
operatorBox:
  onCreate:
    configMaps:
    - {name: seed, data: {colour: "{{ .spec.colour }}"}}
    - {name: mixed, data: {colour: never}, labels: {from: create}}
  onReconcile:
    configMaps:
    - {data: {colour: "{{ .spec.colour }}"}, labels: {team: blue}}
    - {name: mixed, data: {colour: "{{ .spec.colour }}"}}
    deployments:
    - {image: example.invalid/app, schedulerName: nobody, args: "{{ .spec.args }}"}
    jobs: [{image: "example.invalid/{{ .spec.colour }}", schedulerName: nobody}]`)
	k.put("App", "a", "{colour: red, args: [--fast]}")
	k.awaitReady("apps/a")
	k.check("configmaps/mixed", "{data: {colour: red}, metadata: {labels: {from: create}}}")
	k.check("configmaps/a-config", "metadata: {managedFields: [{manager: coppice-katalog, operation: Apply}]}")

	k.patch("configmaps/seed", "data: {colour: mine}")
	k.patch("configmaps/a-config", "{data: {colour: green, theirs: kept}, metadata: {labels: {team: null, theirs: kept}}}")
	k.expect("configmaps/a-config", "{data: {colour: red, theirs: kept}, metadata: {labels: {team: blue, theirs: kept}}}")
	k.patch("configmaps/a-config", "metadata: {labels: null}")
	k.expect("configmaps/a-config", "metadata: {labels: {team: blue, orkestra-owner: a}}")

	// Replicas were not declared, so they are an autoscaler's to set.
	k.patch("deployments/a-deployment", "spec: {replicas: 3}")
	k.put("App", "a", "{colour: pink}")
	k.awaitReady("apps/a")
	k.check("deployments/a-deployment", "spec: {replicas: 3, template: {spec: {containers: [{args: null}]}}}")
	k.check("configmaps/a-config", "data: {colour: pink, theirs: kept}")
	k.check("configmaps/seed", "data: {colour: mine}")
	k.check("jobs/a-job", "spec: {template: {spec: {containers: [{image: example.invalid/red}]}}}")

	k.remove("configmaps/seed")
	k.remove("configmaps/a-config")
	k.expect("configmaps/seed", "data: {colour: pink}")
	k.expect("configmaps/a-config", "data: {colour: pink, theirs: null}")
}

func TestKatalogLeavesAStrangersObjectAlone(t *testing.T) {
	k := newKatalogTest(t, "App")
	k.runApp(`
resync: 1s
operatorBox:
  onReconcile:
    configMaps: [{name: "{{ .spec.name }}", data: {by: "{{ .metadata.name }}"}}]
  onDelete:
    configMaps: [{name: "{{ .spec.name }}"}]`)
	k.put("App", "first", "{name: taken}")
	k.awaitReady("apps/first")
	k.apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: plain}, data: {by: hand}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: lookalike, labels: {orkestra-owner: second}}, data: {by: hand}}`)
	versions := map[string]string{}
	for _, name := range []string{"taken", "lookalike", "plain"} {
		versions[name] = k.get("configmaps/" + name).GetResourceVersion()
		k.put("App", "second", "{name: "+name+"}")
		k.awaitFailure("apps/second", name)
	}
	k.remove("apps/second")
	k.awaitGone("apps/second")
	for name, version := range versions {
		k.check("configmaps/"+name, `metadata: {resourceVersion: "`+version+`"}`)
	}

	k.put("App", "third", "{name: plain}")
	k.awaitFailure("apps/third", "plain")
	k.remove("configmaps/plain")
	k.awaitReady("apps/third")
}

func TestKatalogTellsLongNamesApart(t *testing.T) {
	k := newKatalogTest(t, "App")
	k.runApp(`
operatorBox:
  onReconcile: {configMaps: [{}]}`)
	owners := map[string]types.UID{}
	for _, end := range []string{"x", "y"} {
		name := strings.Repeat("long", 20) + end
		k.put("App", name, "{}")
		uid := k.awaitReady("apps/" + name).GetUID()
		owners[k.get("configmaps/" + name + "-config").GetLabels()["orkestra-owner"]] = uid
	}
	if len(owners) != 2 {
		t.Errorf("two owners share a label, and so would share their Services' pods: %v", owners)
	}
}

// The garbage collector takes up to half a minute to learn of a CRD, so this test alone waits for it.
func TestKatalogOperatorOfOperators(t *testing.T) {
	k := newKatalogTest(t, "Platform")
	k.install(k.crd(katalogKind{name: "Database", spec: "{type: object, properties: {size: {type: integer}, version: {type: string}, backup: {type: boolean}}}"}))
	queue := k.crd(katalogKind{name: "Queue"})
	k.run(`
platform:
  crdFile: platform.yaml
  resync: 1h
  operatorBox:
    onReconcile:
      custom:
      - apiVersion: $GROUP/v1
        kind: Database
        hasStatus: false
        metadata: {labels: {team: blue}}
        spec: {size: "{{ .spec.size }}", version: "{{ .spec.version }}", backup: "{{ .spec.backup }}"}
      - apiVersion: $GROUP/v1
        kind: Queue
        forEach: {field: spec.queues}
        metadata: {name: "{{ .item }}"}
        spec: {depth: "{{ .spec.version }}", title: "v{{ .spec.version }}", all: "{{ .spec.queues }}"}
    status:
      fields:
      - {path: database, value: "{{ phase .children.database }}"}
      - {path: databaseReady, value: '{{ hasCondition .children.custom "Ready" }}'}
database:
  crdFile: database.yaml
  resync: 1h
  operatorBox:
    onReconcile:
      configMaps: [{data: {size: "{{ .spec.size }}"}}]
    status:
      fields: [{path: phase, value: "Holding{{ .spec.size }}"}]`)
	k.put("Platform", "q", "{size: 1, version: 16, queues: [in, out]}")
	k.awaitFailure("platforms/q", "Queue")
	k.put("Platform", "p", `{size: "3", version: 16, backup: "true"}`)
	k.expect("platforms/p", `status: {database: Holding3, databaseReady: "true"}`)
	k.check("databases/p-database", `{spec: {size: 3, version: "16", backup: true}, metadata: {labels: {team: blue}, ownerReferences: [{kind: Platform, name: p}]}}`)
	k.check("configmaps/p-database-config", `{data: {size: "3"}, metadata: {labels: {orkestra-owner: p-database}}}`)

	k.patch("platforms/p", "spec: {size: 4}")
	k.expect("platforms/p", "status: {database: Holding4}")
	k.patch("databases/p-database", "spec: {size: 9}")
	k.expect("databases/p-database", "spec: {size: 4}")

	k.install(queue)
	k.awaitReady("platforms/q")
	k.check("queues/in", "spec: {depth: 16, title: v16, all: [in, out]}")
	k.patch("platforms/q", "spec: {queues: [out]}")
	k.awaitChildren("q", "queues", "out")

	k.remove("platforms/p")
	k.awaitGone("platforms/p", "databases/p-database", "configmaps/p-database-config")
}
