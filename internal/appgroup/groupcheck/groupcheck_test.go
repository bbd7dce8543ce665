package groupcheck

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	orkestrav1 "coppice.dev/coppice/pkg/apis/orkestra/v1alpha1"
)

func parse(t *testing.T, spec string) *orkestrav1.ApplicationGroup {
	t.Helper()
	group := &orkestrav1.ApplicationGroup{}
	if err := yaml.UnmarshalStrict([]byte(spec), &group.Spec); err != nil {
		t.Fatal(err)
	}
	for i := range group.Spec.Applications {
		group.Spec.Applications[i].Spec.Chart.Name = "chart"
	}
	return group
}

func TestValidationNamesTheFieldAndTheCure(t *testing.T) {
	for applications, want := range map[string]string{
		`{name: a, dependencies: [B]}, {name: B, spec: {subcharts: [{name: c, dependencies: [unlisted]}], workflow: [{name: w, type: helmrelease}]}}`: "",
		`{name: a, spec: {subcharts: [{name: c}]}}, {name: b, spec: {subcharts: [{name: c}], release: {targetNamespace: other}}}`:                     "",

		`{name: a, dependencies: [b]}, {name: b, dependencies: [c]}, {name: c, dependencies: [a]}`: "a -> b -> c -> a",
		`{name: a, dependencies: [a]}`:                                "a -> a",
		`{name: a, dependencies: [x]}`:                                `[0].dependencies[0]: Invalid value: "x": is not an application`,
		`{name: a}, {name: a, spec: {release: {targetNamespace: b}}}`: "[1].name: Invalid value: \"a\": is also the name of",
		`{name: My_App}, {name: my-app}`:                              "release default/my-app is also that of spec.applications[0].name",
		`{name: a, spec: {subcharts: [{name: c}]}}, {name: c}`:        "also that of spec.applications[0].spec.subcharts[0].name",
		`{name: a_}`: "begin and end with a letter or digit",
		`{name: ` + strings.Repeat("a", 54) + `}`:                                                    "1 to 53 characters",
		`{name: a, spec: {subcharts: [{name: c, dependencies: [d]}, {name: d, dependencies: [c]}]}}`: "c -> d -> c",
		`{name: a, spec: {workflow: [{name: w, type: keptn}]}}`:                                      `workflow[0].type: Unsupported value: "keptn"`,
		`{name: a, spec: {release: {values: "password: hunter2"}}}`:                                  "release.values: Invalid value: must be a map",
		`{name: a, spec: {release: {targetNamespace: A}}}`:                                           "release.targetNamespace",
		`{name: a, spec: {release: {install: {skipCRDs: true, crds: Create}}}}`:                      "contradicts crds: Create",
		`{name: a, spec: {chart: {authSecretRef: {namespace: b}}}}`:                                  "authSecretRef.name",
	} {
		err := validateSpec(parse(t, "applications: ["+applications+"]")).ToAggregate()
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", applications, err, want)
		}
	}
}
