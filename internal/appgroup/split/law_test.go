package split

import (
	"fmt"
	"io"
	"log"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

func TestPartsRenderWhatHelmDoes(t *testing.T) {
	a, b := newChart("a").values("{x: a, m: {k: a, l: a}}"), newChart("b")
	pair := newChart("top", "name: a", "name: b").sub("a", a).packed("b", b)
	const hook = "kind: Job\nmetadata: {name: j, annotations: {helm.sh/hook: pre-install}}\n"
	const checksum = `include (print $.Template.BasePath "/probe.yaml") . | sha256sum`

	for name, tc := range map[string]struct {
		chart  files
		values string
	}{
		"no subcharts":                     {chart: a},
		"an undeclared subchart":           {chart: newChart("top").sub("a", a), values: "a: {x: user}"},
		"a subchart named like its parent": {chart: newChart("a", "name: a").sub("a", a)},
		"two aliases": {
			chart:  newChart("top", "name: a, alias: one", "name: a, alias: two").sub("a", a).values("one: {x: top}"),
			values: "two: {x: user}",
		},
		"conditions and tags": {
			chart:  newChart("top", "name: a, condition: wanted", "name: b, tags: [t]").sub("a", a).sub("b", b).values("tags: {t: false}"),
			values: "wanted: true",
		},
		"nested subcharts follow the top's tags": {
			chart: newChart("top", "name: mid").sub("mid",
				newChart("mid", "name: a, alias: z, condition: z.wanted", "name: b, tags: [t]").sub("a", a).packed("b", b)),
			values: "{tags: {t: false}, mid: {z: {wanted: true}}}",
		},
		"globals": {
			chart:  pair.values("global: {g: top, h: top}").sub("a", a.values("global: {g: a, i: a}")),
			values: "{global: {h: user}, a: {global: {g: user, j: user}}}",
		},
		"deep globals leak between siblings": {
			chart:  newChart("top").sub("a", a.values("global: {p: {q: {a: 1}}}")).sub("b", b),
			values: "{global: {p: {q: {user: 1}}}, a: {global: {p: {q: {section: 1}}}}}",
		},
		"a null leaks from a sibling with a section": {
			chart:  pair.values("a: {global: {p: {q: {leaked: null}}}}"),
			values: "{global: {p: {q: {user: 1}}}, a: {x: user}}",
		},
		"imports at two levels": {
			chart: newChart("top", "name: mid, import-values: [{child: got, parent: b.got}]", "name: b").sub("b", b).
				sub("mid", newChart("mid", "name: a, import-values: [{child: m, parent: got}]").sub("a", a)),
		},
		"nulls": {chart: pair.values("a: {m: {k: null}}"), values: "a: {x: null, absent: null}"},
		"files, hooks and notes": {
			chart: pair.with("data", "top").with("templates/hook.yaml", hook).
				sub("a", a.with("data", "a").with("templates/hook.yaml", hook).with("templates/NOTES.txt", "notes")),
		},
		"the parent's helper wins": {
			chart: pair.defines("_z.tpl", "h", "top").sub("a", a.defines("_a.tpl", "h", "a").prints("p.yaml", `include "h" .`)),
		},
		"an earlier sibling's helper wins": {
			chart: newChart("top").sub("a", a.defines("_h.tpl", "h", "a")).
				sub("b", b.defines("_h.tpl", "h", "b").prints("p.yaml", `include "h" .`)),
		},
		"a helper in a manifest": {
			chart: pair.prints("p.yaml", `include "h" .Subcharts.a`).
				sub("a", a.defines("H.yaml", "h", "{{ .Chart.Name }}").defines("_h.tpl", "h", "loser")),
		},
		"a library, and a chart inside it": {
			chart: pair.sub("lib", newChart("lib").library().defines("_h.tpl", "h", "lib").defines("A.yaml", "h", "ignored").sub("b", b)).
				sub("a", a.prints("p.yaml", `tpl "{{ include \"h\" . }}" .`)),
		},
		"checksums": {chart: pair.prints("p.yaml", checksum).sub("a", a.prints("p.yaml", checksum))},
		"another chart's file by path": {
			chart: pair.prints("p.yaml", `include (print .Subcharts.a.Template.BasePath "/p.yaml") .Subcharts.a`).
				sub("a", a.prints("p.yaml", `include "top/charts/b/templates/probe.yaml" (dict "Values" .Values)`)),
		},
		"a subchart's kubeVersion is ignored": {chart: pair.replace("charts/a/Chart.yaml", "name:", "kubeVersion: <1.0.0\nname:")},
		"a disabled chart may be broken": {
			chart:  newChart("top", "name: a, condition: wanted").sub("a", a.with("values.schema.json", "{").with("templates/x", "{{ define")),
			values: "wanted: false",
		},
		"apiVersion v1": {
			chart: newChart("top").replace("Chart.yaml", "v2", "v1").sub("a", a).
				with("requirements.yaml", "dependencies: [{name: a, version: 1.0.0, alias: z}]"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			archive, values := tc.chart.archive(), valuesOf(tc.values)
			checkLaw(t, archive, values, must(plainHelm(archive, values)))
		})
	}
}

func TestRandomChartsRenderWhatHelmDoes(t *testing.T) {
	// Helm warns of every clash between a map and a scalar.
	defer log.SetOutput(log.Writer())
	log.SetOutput(io.Discard)
	const seeds = 40
	rendered := 0
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			g := generator{rand.New(rand.NewPCG(seed, 0))}
			c, subcharts := g.chart("top", 0)
			archive, values := c.archive(), g.values(subcharts)
			if want, err := plainHelm(archive, values); err == nil {
				rendered++
				checkLaw(t, archive, values, want)
			}
		})
	}
	if rendered < seeds*3/4 {
		t.Errorf("Helm rendered only %d of %d charts", rendered, seeds)
	}
}

// A generator draws on few names, so that keys and helpers clash often.
type generator struct{ *rand.Rand }

// sections are the keys of a chart's subcharts, and of theirs.
type sections []section

type section struct {
	key    string
	nested sections
}

func (g generator) oneOf(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g generator) chart(name string, depth int) (files, sections) {
	var declared []string
	var keys sections
	nested := files{}
	for _, child := range []string{"a", "a-b", "c"} {
		if depth == 3 || g.IntN(2+2*depth*depth) > 1 {
			continue
		}
		subchart, below := g.chart(child, depth+1)
		if g.IntN(6) == 0 {
			subchart = subchart.library()
		}
		nested = nested.packed(child, subchart)
		if depth == 0 && g.IntN(5) == 0 {
			keys = append(keys, section{child, below})
			continue
		}
		for alias := range strings.SplitSeq(g.oneOf("", "", "z"+child, ",B"+child), ",") {
			key, dependency := child, "name: "+child
			if alias != "" {
				key, dependency = alias, dependency+", alias: "+alias
			}
			keys = append(keys, section{key, below})
			declared = append(declared, dependency+g.oneOf("", ", condition: "+key+".wanted", ", condition: global.wanted", ", tags: [t]")+
				g.oneOf("", ", import-values: [p]", ", import-values: [{child: p, parent: "+g.oneOf("q", "global", "global.p")+"}]"))
		}
	}
	c := newChart(name, declared...).values(string(must(yaml.Marshal(g.values(keys))))).with("data", name)
	maps.Copy(c, nested)
	for _, helper := range []string{"h", "i"} {
		if depth == 0 || g.IntN(2) == 0 {
			c = c.defines(g.oneOf("", "", "deep/", "deep/er/")+g.oneOf("_", "_z", "A", "z")+helper, helper, fmt.Sprint(g.Int()))
		}
	}
	return c.prints("p.yaml", `list (include "h" .) (include "i" .) (include (print .Template.BasePath "/probe.yaml") . | sha1sum)`), keys
}

func (g generator) values(subcharts sections) map[string]any {
	values := g.table(2)
	for _, key := range []string{"global", "exports"} {
		if g.IntN(2) == 0 {
			values[key] = g.table(3)
		}
	}
	if g.IntN(3) == 0 {
		values["wanted"], values["tags"] = g.IntN(3) > 0, map[string]any{"t": g.IntN(3) > 0}
	}
	for _, subchart := range subcharts {
		if g.IntN(2) == 0 {
			values[subchart.key] = g.values(subchart.nested)
		}
	}
	return values
}

func (g generator) table(depth int) map[string]any {
	table := map[string]any{}
	for _, key := range []string{"p", "q"} {
		switch n := g.IntN(8); {
		case n == 0:
			table[key] = nil
		case n < 3:
		case n == 3 || depth == 1:
			table[key] = float64(g.IntN(1000))
		default:
			table[key] = g.table(depth - 1)
		}
	}
	return table
}
