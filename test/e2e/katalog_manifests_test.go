package e2e

import (
	"strings"
	"testing"

	"coppice.dev/coppice/internal/sandbox/apply"
	"coppice.dev/coppice/test/harness"
)

// The sandbox applies a Katalog's setup and crFiles this way.
func TestKatalogManifestsAreReadHoweverTheyWereSaved(t *testing.T) {
	k := newKatalogTest(t)
	configMap := func(name, rest string) string {
		return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + ", namespace: " + k.ns + "}\n" + rest + "\n"
	}
	const data = "data:\n  a: |\n    x/y"
	for name, text := range map[string]string{
		"crlf":    strings.ReplaceAll("---\n"+configMap("crlf", data), "\n", "\r\n"),
		"bom":     "\ufeff" + configMap("bom", data),
		"anchors": configMap("anchors", `data: {<<: {b: &text "x/y\n"}, a: *text}`),
		"empty":   "---\n# Nothing.\n---\n{}\n---\n" + configMap("empty", data) + "---\n",
		"json":    `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "json", "namespace": "` + k.ns + `"}, "data": {"a": "x\/y\n"}}`,
	} {
		harness.Must(t, apply.File(t.Context(), k.Config, k.write(name, text)))
		k.check("configmaps/"+name, `{data: {a: "x/y\n"}}`)
	}
	for text, want := range map[string]string{
		configMap("a", "data:\n\ta: b"):                            "m.yaml:5: this line is indented with a tab",
		configMap("a", "---\nkind: ConfigMap"):                     "m.yaml:5: needs apiVersion",
		configMap("a", "---\n- a"):                                 "m.yaml:5: must be a map",
		configMap("a", "---") + configMap("b", "immutable: maybe"): "m.yaml:5: ConfigMap b: ",
	} {
		if err := apply.File(t.Context(), k.Config, k.write("m.yaml", text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot %v, want %q", text, err, want)
		}
	}
}

func TestAManifestMayDefineAKindAndUseIt(t *testing.T) {
	t.Parallel()
	harness.Must(t, apply.YAML(t.Context(), cluster.Config, `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: notes.one-file.coppice.dev}
spec:
  group: one-file.coppice.dev
  scope: Cluster
  names: {kind: Note, plural: notes}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
---
apiVersion: one-file.coppice.dev/v1
kind: Note
metadata: {name: first}
`))
	harness.Must(t, cluster.Kube.Discovery().RESTClient().Get().AbsPath("/apis/one-file.coppice.dev/v1/notes/first").Do(t.Context()).Error())
}
