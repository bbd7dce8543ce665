package routes

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func TestResourcePaths(t *testing.T) {
	for _, c := range []struct {
		rest       string
		namespaced bool
		want       string
	}{
		{"team/a", true, "team/a false true"},
		{"team/a/events", true, "team/a true true"},
		{"team/events", true, "team/events false true"},
		{"a", false, "a false true"},
		{"a/events", false, "a true true"},
		{"team/a", false, "a false true"},
		{"team/a/events", false, "a true true"},
	} {
		if got := fmt.Sprint(parseName(c.rest, c.namespaced)); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
	// An empty namespace would mean all of them.
	for _, rest := range []string{"", "a", "/a", "team/", "team/a/b", "team/a/b/events"} {
		if name, _, ok := parseName(rest, true); ok {
			t.Errorf("%q names %s", rest, name)
		}
	}
}

func TestDeclarationsHideSecrets(t *testing.T) {
	var document any
	if err := json.Unmarshal([]byte(`{
		"imports": [{"motif": "shown", "with": {"password": "SECRET"}}],
		"cross": [{"source": {"token": "SECRET", "auth": {"token": "SECRET"}, "host": "shown"}}],
		"onDelete": {"groups": [{"secrets": [{"name": "shown", "data": {"shown": "SECRET"}, "inputs": {"a": ["SECRET"]}}, {"data": "SECRET"}]}]},
		"custom": [{"kind": "Secret", "stringData": {"a": "SECRET"}}],
		"configMaps": [{"data": {"a": "shown"}}]
	}`), &document); err != nil {
		t.Fatal(err)
	}
	redact(document, "")
	if got := fmt.Sprint(document); strings.Contains(got, "SECRET") || strings.Count(got, "shown") != 5 {
		t.Errorf("got %s", got)
	}
}

func TestAWithheldErrorKeepsOnlyItsPlace(t *testing.T) {
	for failure, want := range map[string]string{
		`k.yaml:7: spec.crds.a[0]: "SECRET" is not a number`:        "k.yaml:7: spec.crds.a[0]: ",
		`motifs/m.yaml:7: resources.a[0]: "SECRET" is not a number`: "m.yaml:7: resources.a[0]: ",
		`apply Secret team/SECRET: k.yaml:7: spec: refused`:         "",
	} {
		if got := withhold(failure); got != want+"a reconcile failed: the controller's log says why" {
			t.Errorf("%s: got %s", failure, got)
		}
	}
}
