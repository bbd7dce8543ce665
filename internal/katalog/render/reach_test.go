package render_test

import (
	"errors"
	"testing"

	"coppice.dev/coppice/internal/katalog/render"
)

func TestEveryNamespaceFromAValueMustBeInReach(t *testing.T) {
	const values = `spec: {other: victim, list: [victim], subjects: [{name: a, namespace: victim}], ref: {backend: {namespace: victim}},
		user: "system:serviceaccount:victim:a", group: "system:serviceaccounts:victim"}`
	binding := func(subjects string) string {
		return "roleBindings: [{roleRef: {name: r}, subjects: " + subjects + "}]"
	}
	custom := func(spec string) string {
		return "custom: [{apiVersion: x.invalid/v1, kind: Thing, spec: " + spec + "}]"
	}
	for lists, limited := range map[string]bool{
		`configMaps: [{toNamespaces: ["{{ .spec.other }}"]}]`:                                  true,
		`configMaps: [{fromConfigMap: c, fromNamespace: "{{ .spec.other }}"}]`:                 true,
		binding(`[{name: a, namespace: "{{ .spec.other }}"}]`):                                 true,
		binding(`"{{ .spec.subjects }}"`):                                                      true,
		binding(`[{kind: User, name: "{{ .spec.user }}"}]`):                                    true,
		binding(`[{kind: Group, name: "{{ .spec.group }}"}]`):                                  true,
		binding(`[{name: a, namespace: victim}, {name: b, namespace: "{{ .spec.other }}"}]`):   true,
		custom(`{targetNamespace: "{{ .spec.other }}"}`):                                       true,
		custom(`{namespaces: "{{ .spec.list }}"}`):                                             true,
		custom(`"{{ .spec.ref }}"`):                                                            true,
		binding(`[{name: a, namespace: victim}, {name: b, namespace: "{{ .spec.nothing }}"}]`): false,
		binding(`[{name: a, namespace: "{{ .metadata.namespace }}"}]`):                         false,
		custom(`{namespace: victim, labels: {namespace: "{{ .spec.other }}"}}`):                false,
		`configMaps: [{data: {namespace: "{{ .spec.other }}"}}]`:                               false,
	} {
		_, err := widget(t, reconciling(lists), values, nil).Children(anyKind)
		if errors.Is(err, render.ErrOutOfReach) != limited || !limited && err != nil {
			t.Errorf("%s: got %v", lists, err)
		}
		if _, err := widget(t, "reachableNamespaces: [victim], "+reconciling(lists), values, nil).Children(anyKind); err != nil {
			t.Errorf("%s, with the namespace listed: got %v", lists, err)
		}
	}
}

func TestAResourceInNoNamespaceIsLimitedToo(t *testing.T) {
	r := widget(t, reconciling(`configMaps: [{namespace: "{{ .spec.other }}"}]`), "spec: {other: victim}", nil)
	r.View().SetNamespace("")
	if _, err := r.Children(anyKind); !errors.Is(err, render.ErrOutOfReach) {
		t.Errorf("got %v", err)
	}
}
