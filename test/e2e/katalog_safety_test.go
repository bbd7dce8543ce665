package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"coppice.dev/coppice/test/harness"
)

func TestKatalogValuesStayValues(t *testing.T) {
	k := newKatalogTest(t, "App", "Note")
	k.write("motif.yaml", `
apiVersion: orkestra.orkspace.io/v1
kind: Motif
metadata: {name: echo}
inputs: [{name: text}]
resources: {configMaps: [{name: imported, data: {text: "{{ .inputs.text }}"}}]}`)
	k.runApp(`
normalize: {spec: {normal: "{{ .spec.text }}"}}
mutation: {rules: [{field: spec.copy, override: "{{ .spec.text }}"}]}
imports: [{motif: motif.yaml, with: {text: "{{ .spec.text }}"}}]
operatorBox:
  onReconcile:
    configMaps:
    - data: {text: "{{ .spec.text }}", normal: "{{ .spec.normal }}", copy: "{{ .spec.copy }}"}
    - {name: each, forEach: {field: spec.list}, data: {text: "{{ .item }}"}}
    - {name: compared, when: [{field: "{{ .spec.text }}", equals: a}]}
    deployments: [{image: example.invalid/app, replicas: 0, args: ["{{ .spec.text }}"]}]
    custom: [{apiVersion: $GROUP/v1, kind: Note, spec: {text: "{{ .spec.text }}", list: "{{ .spec.list }}"}}]
  status:
    fields: [{path: text, value: "{{ .spec.text }}"}]`)
	for _, text := range []string{
		"{{ .metadata.name }}",
		"{{ unclosed",
		"metadata.name",
		"x\"\nhostNetwork: true\n---\nkind: Pod",
		`{"privileged": true}`,
		"[a, b]",
		"*alias",
		"007",
		"null",
		"$COPPICE_KATALOG_TOKEN ${HOME}",
	} {
		quoted := strconv.Quote(text)
		with := func(fields string) string { return strings.ReplaceAll(fields, "TEXT", quoted) }
		k.put("App", "a", with("{text: TEXT, list: [TEXT]}"))
		k.awaitReady("apps/a")
		k.check("apps/a", with("{spec: {copy: TEXT}, status: {text: TEXT}}"))
		k.check("configmaps/a-config", with("data: {text: TEXT, normal: TEXT, copy: TEXT}"))
		k.check("configmaps/each", with("data: {text: TEXT}"))
		k.check("configmaps/imported", with("data: {text: TEXT}"))
		k.check("notes/a-note", with("spec: {text: TEXT, list: [TEXT]}"))
		k.check("deployments/a-deployment", with("spec: {template: {spec: {hostNetwork: null, containers: [{args: [TEXT]}]}}}"))
		k.checkAbsent("configmaps/compared")
	}
}

func TestKatalogKeepsOtherNamespacesOutOfReach(t *testing.T) {
	k := newKatalogTest(t, "App")
	private, open := k.another("$PRIVATE"), k.another("$OPEN")
	for _, in := range []*katalogTest{k, private, open} {
		in.apply("{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {from: " + in.ns + "}}")
	}
	k.runApp(`
reachableNamespaces: [$OPEN]
operatorBox:
  onReconcile:
    secrets:
    - {fromSecret: key, fromNamespace: "{{ .spec.from }}", when: [{field: spec.from, exists: true}]}
    - {fromSecret: "{{ .spec.pick }}", fromNamespace: $PRIVATE, when: [{field: spec.pick, exists: true}]}
    - {fromSecret: key, fromNamespace: $PRIVATE, when: [{field: spec.granted, exists: true}]}
    - {data: {a: b}, toNamespaces: ["{{ .spec.to }}"], when: [{field: spec.to, exists: true}]}
    deployments:
    - {namespace: "{{ .spec.run }}", image: example.invalid/app, replicas: 0, when: [{field: spec.run, exists: true}]}
    namespaces:
    - {name: "{{ .spec.claim }}", when: [{field: spec.claim, exists: true}]}
  onDelete:
    namespaces: [{name: "{{ .spec.claim }}"}]`)
	for name, spec := range map[string]string{
		"read":  "{from: $PRIVATE}",
		"pick":  "{pick: key}",
		"plant": "{to: [$PRIVATE]}",
		"run":   "{run: $PRIVATE}",
		// Naming a namespace as a child does not make it one.
		"claim": "{claim: $PRIVATE, from: $PRIVATE, run: $PRIVATE}",
	} {
		k.put("App", name, spec)
		k.awaitFailure("apps/"+name, "$PRIVATE")
		k.checkAbsent("secrets/" + name + "-secret")
		private.checkAbsent("secrets/"+name+"-secret", "deployments/"+name+"-deployment")
	}
	k.remove("apps/claim")
	k.awaitGone("apps/claim")
	k.check("namespaces/$PRIVATE", "{metadata: {labels: {orkestra-owner: null}}, status: {phase: Active}}")

	for name, allowed := range map[string]struct{ spec, source string }{
		"own":     {"{from: $NS}", k.ns},
		"listed":  {"{from: $OPEN}", open.ns},
		"granted": {"{granted: true}", private.ns},
	} {
		k.put("App", name, allowed.spec)
		if got := k.secret(name+"-secret", "from"); got != allowed.source {
			t.Errorf("%s has the Secret of %s, want that of %s", name, got, allowed.source)
		}
	}
	k.put("App", "tenant", "{claim: $NS-t, run: $NS-t}")
	k.in(k.ns + "-t").get("deployments/tenant-deployment")
	k.remove("apps/tenant")
	k.awaitGone("apps/tenant")
	if k.exists("namespaces/$NS-t") {
		k.check("namespaces/$NS-t", "status: {phase: Terminating}")
	}
}

func TestKatalogShowsNoSecretData(t *testing.T) {
	k := newKatalogTest(t, "App")
	const copied, literal, sourceToken = "copied-c0nfidential", "literal-c0nfidential", "token-c0nfidential"
	k.apply("{apiVersion: v1, kind: Secret, metadata: {name: source}, stringData: {key: " + copied + "}}")
	k.define("$REMOTE", serveKatalogReplies(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	p := k.launch(katalogLaunch{config: "logLevel: debug", file: k.katalog(`
app:
  crdFile: app.yaml
  operatorBox:
    cross: [{crd: far, source: {host: $REMOTE, type: health, token: ` + sourceToken + `}}]
    onReconcile:
      secrets:
      - {name: "{{ .metadata.name }}-copy", fromSecret: source, type: "{{ .spec.type }}"}
      - {name: "{{ .metadata.name }}-made", data: {key: "{{ randomAlphanumeric 32 }}"}}
      - {name: "{{ .metadata.name }}-fixed", data: {key: ` + literal + `}}
    status:
      fields: [{path: all, value: "{{ .children.secrets }} {{ .children.secret.data.key }} {{ .cross }}"}]`)})
	k.put("App", "a", "{type: Opaque}")
	// The API server refuses this one, as it lacks the keys of its type.
	k.put("App", "b", "{type: kubernetes.io/tls}")
	k.awaitReady("apps/a")
	k.awaitFailure("apps/b", "tls")
	k.awaitEvent("a", "CrossUnavailable", "")
	k.awaitEvent("b", "ReconcileError", "")
	p.expect("/katalog/app/cr/$NS/a", "children: {secrets: {a-copy: {kind: Secret}}}")

	shown := map[string]string{"the log": p.logged()}
	for what, value := range map[string]any{"a": k.get("apps/a"), "b": k.get("apps/b"), "the events": k.events(), "a Secret's metadata": k.get("secrets/a-copy").Object["metadata"]} {
		data, err := json.Marshal(value)
		harness.Must(t, err)
		shown[what] = string(data)
	}
	for _, route := range []string{"", "/raw", "/enriched", "/app", "/app/health", "/app/raw", "/app/enriched", "/app/cr", "/app/cr/$NS/a", "/app/cr/$NS/b", "/app/cr/$NS/b/events"} {
		status, body, err := p.fetch("/katalog"+route, katalogToken)
		if harness.Must(t, err); status != http.StatusOK && status != http.StatusServiceUnavailable {
			t.Errorf("/katalog%s answers %d", route, status)
		}
		shown["/katalog"+route] = string(body)
	}
	if !strings.Contains(fmt.Sprint(k.get("apps/a").Object["status"]), "a-made") {
		t.Error("the status does not show the Secrets at all")
	}
	for _, secret := range []string{copied, literal, sourceToken, katalogToken, k.secret("a-made", "key")} {
		for where, text := range shown {
			if strings.Contains(text, secret) || strings.Contains(text, base64.StdEncoding.EncodeToString([]byte(secret))) {
				t.Errorf("%s shows %s", where, secret)
			}
		}
	}
}
