package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"coppice.dev/coppice/test/harness"
)

func TestKatalogMistakesAreFoundOffline(t *testing.T) {
	k := newKatalogTest(t)
	k.crd(katalogKind{name: "App"})
	k.crd(katalogKind{name: "Store"})
	k.write("motif.yaml", "{apiVersion: orkestra.orkspace.io/v1, kind: Motif, metadata: {name: m}, inputs: [{name: flavour, required: true}]}")
	const deployment = "operatorBox: {onCreate: {deployments: [{image: example.invalid/app, %s}]}}"
	for name, mistake := range map[string]struct{ line, want string }{
		"a misspelt key":       {"wokers: 2", "workers"},
		"a misspelt profile":   {fmt.Sprintf(deployment, "resources: {profile: smal}"), "small"},
		"a profile and values": {fmt.Sprintf(deployment, "resources: {profile: small, limits: {cpu: 1}}"), "profile"},
		"a misspelt function":  {fmt.Sprintf(deployment, `name: "{{ toLowr .spec.x }}"`), "toLower"},
		"a misspelt operator":  {fmt.Sprintf(deployment, "when: [{field: spec.x, operator: equal, value: 1}]"), "equals"},
		"a misspelt metric":    {"operatorBox: {autoscale: {conditions: {when: [{field: metrics.queueDept, gt: 1}]}, do: {workers: 2}}}", "queueDepth"},
		"a missing dependency": {"dependsOn: [stor]", "store"},
		"a cycle":              {"dependsOn: [app]", "cycle"},
		"a missing input":      {"imports: [{motif: motif.yaml}]", "flavour"},
		"a host from a value":  {`operatorBox: {cross: [{crd: x, source: {host: "http://{{ .spec.host }}", type: health}}]}`, "host"},
		"a field of no set":    {"operatorBox: {onCreate: {custom: [{apiVersion: grove.io/v1alpha1, kind: PodCliqueSet, spec: {replica: 1}}]}}", "replicas"},
	} {
		text, err := os.ReadFile(k.katalog("store: {crdFile: store.yaml}\napp:\n  crdFile: app.yaml\n  " + mistake.line))
		harness.Must(t, err)
		place := fmt.Sprint("katalog.yaml:", strings.Count(string(text), "\n")+1)
		_, err = k.plugin("validate")
		exit, failed := errors.AsType[*exec.ExitError](err)
		if !failed || exit.ExitCode() != 1 || !strings.Contains(err.Error(), place) || !strings.Contains(err.Error(), mistake.want) {
			t.Errorf("%s: want exit code 1, %s and %q, got %v", name, place, mistake.want, err)
		}
	}

	good := k.write("good.yaml", katalogHeader+"spec: {crds: {app: {crdFile: app.yaml}}}")
	k.mustPlugin("validate", "-f", good)
	k.spawn(katalogLaunch{file: k.katalog("app: {crdFile: app.yaml, wokers: 2}"), rightsOf: good}).awaitRefusalToStart("wokers")
}

func TestKatalogTemplateCommand(t *testing.T) {
	k := newKatalogTest(t, "App", "Store")
	k.katalog(`
app:
  crdFile: app.yaml
  dependsOn: [store]
  mutation: {rules: [{field: spec.tag, default: v1}]}
  operatorBox:
    onReconcile:
      deployments: [{image: "example.invalid/app:{{ .spec.tag }}", replicas: 0, resources: {profile: tiny}}]
      services: [{port: 80, when: [{field: spec.public, equals: true}]}]
store: {crdFile: store.yaml}`)
	if graph := k.mustPlugin("template", "--graph"); !regexp.MustCompile(`(?ms)^store .*^app `).MatchString(graph) {
		t.Errorf("the start order is:\n%s", graph)
	}

	// The API server takes the children as they are printed.
	const child = "spec: {template: {spec: {containers: [{image: 'example.invalid/app:v1', resources: {requests: {cpu: 25m}}}]}}}"
	resource := k.write("resource.yaml", "{apiVersion: $GROUP/v1, kind: App, metadata: {name: shown, namespace: $NS}}")
	if children := k.apply(k.mustPlugin("template", "--resource", resource)); len(children) != 1 {
		t.Errorf("it printed %d children, want 1", len(children))
	}
	k.check("deployments/shown-deployment", child)

	// And the expanded Katalog is one that runs.
	k.launch(katalogLaunch{file: k.write("expanded.yaml", k.mustPlugin("template"))})
	k.put("App", "a", "{}")
	k.expect("deployments/a-deployment", child)
}

func TestKatalogRBACGrantsNoMoreThanNeeded(t *testing.T) {
	k := newKatalogTest(t)
	k.crd(katalogKind{name: "App"})
	k.katalog("app: {crdFile: app.yaml, operatorBox: {onReconcile: {configMaps: [{}]}}}")
	printed := k.mustPlugin("rbac")
	words := regexp.MustCompile(`[\w*./-]+`).FindAllString(printed, -1)
	for word, want := range map[string]bool{
		"apps": true, "apps/status": true, "configmaps": true, "coppice-controller": true, "coppice-system": true,
		"*": false, "secrets": false, "deployments": false, "pods": false, "escalate": false, "bind": false,
	} {
		if slices.Contains(words, word) != want {
			t.Errorf("whether it has %s should be %t:\n%s", word, want, printed)
		}
	}
}
