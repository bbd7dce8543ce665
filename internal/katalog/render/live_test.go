package render_test

import (
	"strings"
	"testing"

	"coppice.dev/coppice/internal/katalog/expr"
	"coppice.dev/coppice/internal/katalog/render"
	"coppice.dev/coppice/internal/katalog/shape"
	"coppice.dev/coppice/internal/katalog/shorthand"
)

func TestTheSingularIsTheLastWhoseConditionsHold(t *testing.T) {
	const (
		after  = `when: [{field: "{{ jobSucceeded .children.job }}", equals: true}]`
		chain  = "jobs: [{name: z, image: i}, {name: b, image: i, " + after + "}, {name: c, image: i, " + after + "}], services: [{name: svc, " + after + "}]"
		phases = "jobs: [{name: z, image: i, when: [{field: status.phase, equals: Z}]}, {name: b, image: i, when: [{field: status.phase, equals: B}]}]"
	)
	// In jobs, a plus marks one that has succeeded.
	for _, c := range []struct{ lists, phase, jobs, singular, wanted string }{
		{chain, "", "", "", "z"},
		{chain, "", "z", "z", "z"},
		{chain, "", "z+", "", "z b"},
		{chain, "", "z+ b", "b", "z b"},
		{chain, "", "z+ b+", "", "z b c"},
		{chain, "", "z+ b+ c+", "c", "svc z b c"},
		{phases, "Z", "z+", "z", "z"},
		{phases, "B", "z+", "", "b"},
		{phases, "B", "z+ b", "b", "b"},
		{phases, "Done", "z+ b+", "b", ""},
		{`jobs: [{name: "run-{{ .status.phase }}", image: i}]`, "two", "run-one+", "", "run-two"},
		{`jobs: [{name: z, image: i, when: [{field: children.job, notExists: true}]}]`, "", "z", "z", ""},
	} {
		r := widget(t, reconciling(c.lists), "status: {phase: '"+c.phase+"'}", nil)
		live := map[render.Key]map[string]any{}
		for job := range strings.FieldsSeq(c.jobs) {
			name, succeeded := strings.CutSuffix(job, "+")
			fields := object(t, "is: "+name)
			if succeeded {
				fields["status"] = object(t, "succeeded: 1")
			}
			live[render.Key{GVK: shorthand.Jobs.GVK, Namespace: "team", Name: name}] = fields
		}
		r.SetChildren(live, anyKind)
		children, err := r.Children(anyKind)
		var wanted []string
		for _, child := range children {
			wanted = append(wanted, child.Name)
		}
		singular := shape.AsText(expr.Lookup(r.Scope()["children"], expr.Path{"job", "is"}))
		if err != nil || singular != c.singular || strings.Join(wanted, " ") != c.wanted {
			t.Errorf("%+v: the singular is %q, it wants %v, and the error is %v", c, singular, wanted, err)
		}
	}
}
