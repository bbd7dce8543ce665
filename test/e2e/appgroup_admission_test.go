package e2e

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	orkestrav1 "coppice.dev/coppice/pkg/apis/orkestra/v1alpha1"
	"coppice.dev/coppice/test/harness"
)

func TestGroupAdmission(t *testing.T) {
	g := parallelGroup(t)
	workflow := func(kind orkestrav1.ExecutorType) appBuilder {
		a := app("a")
		a.Spec.Workflow = []orkestrav1.Executor{{DAG: orkestrav1.DAG{Name: "step"}, Type: kind}}
		return a
	}
	type apps = []appBuilder
	for name, c := range map[string]struct {
		apps apps
		// want is a field below spec.applications, and words of its message.
		want string
	}{
		"a cycle":               {apps{app("a").after("b"), app("b").after("c"), app("c").after("a"), app("d").after("a")}, "[0].dependencies a -> b -> c -> a"},
		"a cycle of one":        {apps{app("a").after("a")}, "[0].dependencies a -> a"},
		"a cycle of subcharts":  {apps{app("a").subcharts("{name: p, dependencies: [q]}, {name: q, dependencies: [p]}")}, "[0].spec.subcharts[0].dependencies p -> q -> p"},
		"an unknown dependency": {apps{app("a"), app("b").after("c")}, "[1].dependencies[0] not an application of this group"},
		"one name twice":        {apps{app("a"), app("a").release("targetNamespace: other")}, "[1].name spec.applications[0]"},
		"one release twice":     {apps{app("my-db"), app("My_DB")}, "[1].name " + g.ns + "/my-db"},
		"one subchart twice":    {apps{app("a").subcharts("{name: redis}"), app("b").subcharts("{name: redis}")}, "[1].spec.subcharts[0].name " + g.ns + "/redis"},
		"one subchart in two namespaces": {
			apps: apps{app("a").subcharts("{name: redis}"), app("b").subcharts("{name: redis}").release("targetNamespace: " + g.ns + "-other")},
		},
		"a name too long for Helm": {apps{app(strings.Repeat("a", 54))}, "[0].name 53"},
		"an unknown scheme":        {apps{app("a").from("git://example.invalid/charts")}, "[0].spec.chart.url"},
		"a malformed version":      {apps{app("a").chart("app", "one point two")}, "[0].spec.chart.version"},
		"a Secret out of bounds":   {apps{app("a").secret(&corev1.ObjectReference{Namespace: g.ns, Name: "login"})}, "[0].spec.chart.authSecretRef.namespace secretNamespaces"},
		"values that are no map":   {apps{app("a").release("values: [1]")}, "[0].spec.release.values"},
		"an unknown CRD policy":    {apps{app("a").release("install: {crds: Delete}")}, "[0].spec.release.install.crds"},
		"a Helm step":              {apps: apps{workflow(orkestrav1.ExecutorHelmRelease)}},
		"a custom step":            {apps{workflow("custom")}, "[0].spec.workflow[0].type helmrelease"},
	} {
		t.Run(name, func(t *testing.T) {
			err := g.submit(g.build(c.apps...), metav1.DryRunAll)
			if c.want == "" {
				harness.Must(t, err)
				return
			}
			field, words, _ := strings.Cut(c.want, " ")
			if err == nil || !strings.Contains(err.Error(), "spec.applications"+field+":") || !strings.Contains(err.Error(), words) {
				t.Errorf("got %v, want a refusal of %s", err, c.want)
			}
		})
	}
}

func TestGroupAdmissionOfEditsAndRivals(t *testing.T) {
	g := parallelGroup(t)
	g.rollOut(app("a"), app("b").after("a"))
	wantRefusal(t, g.submit(g.build(app("a").after("b"), app("b").after("a"))), "spec.applications[0].dependencies a -> b -> a")

	rival := g.rival()
	wantRefusal(t, rival.submit(rival.build(app("c"), app("b"))), "spec.applications[1].name "+g.name)
	rival.rollOut(app("c"))
	wantRefusal(t, g.submit(g.build(app("a"), app("b").subcharts("{name: c}"))), "spec.applications[1].spec.subcharts[0].name "+rival.name)

	// A name is free again once its release has gone.
	g.rollOut(app("a"))
	g.Eventually(t, "the rival may have the name", func() error { return rival.submit(rival.build(app("c"), app("b"))) })
	rival.awaitVerdict("True Succeeded")
	checkEqual(g, "the owner of b", rival.name, g.latest("b").Labels[orkestrav1.LabelOwner])
}
