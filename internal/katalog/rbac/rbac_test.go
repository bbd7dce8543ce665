package rbac_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"coppice.dev/coppice/internal/katalog/rbac"
	"coppice.dev/coppice/internal/katalog/spec"
)

func TestRulesGrantWhatIsUsedAndNoMore(t *testing.T) {
	documents, err := spec.Parse("k.yaml", []byte(`
apiVersion: orkestra.orkspace.io/v1
kind: Katalog
metadata: {name: My Plants}
spec:
  crds:
    cactus:
      enabled: false
      apiTypes: {group: x.invalid, version: v1, kind: Cactus, plural: cacti}
      operatorBox: {onCreate: {secrets: [{}]}}
    garden:
      apiTypes: {group: x.invalid, version: v1, kind: Garden}
      operatorBox:
        onCreate:
          roleBindings: [{roleRef: {kind: ClusterRole, name: view}}, {roleRef: {name: "{{ .metadata.name }}"}}]
          custom: [{apiVersion: x.invalid/v1, kind: Cactus}, {apiVersion: y.invalid/v1, kind: Gateway}]
`))
	if err != nil {
		t.Fatal(err)
	}
	set, err := spec.Decode(documents)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, rule := range rbac.Rules(set) {
		got = append(got, fmt.Sprint(rule.Resources[0], rule.ResourceNames, " ", strings.Join(rule.Verbs, " ")))
	}
	const all = "[] create delete get list patch watch"
	want := []string{
		"events[] create list patch", "customresourcedefinitions[] get list watch", "controllerrevisions[] create delete list",
		"tokenreviews[] create", "subjectaccessreviews[] create",
		"clusterroles[view] bind", "rolebindings" + all, "roles[] bind",
		"cacti" + all, "gardens[] get list patch watch", "gardens/finalizers[] update", "gardens/status[] patch", "gateways" + all,
	}
	if diff := cmp.Diff(want, got); diff != "" || rbac.Name(set) != "katalog-my-plants" {
		t.Errorf("named %s; -want +got:\n%s", rbac.Name(set), diff)
	}
}
