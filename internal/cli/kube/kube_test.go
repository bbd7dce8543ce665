package kube

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
)

func TestParse(t *testing.T) {
	for args, want := range map[string]string{
		"pcs/llm":                             "PodCliqueSet llm",
		"PodCliqueSet llm":                    "PodCliqueSet llm",
		"podcliquesets.grove.io/llm":          "PodCliqueSet llm",
		"podcliquesets.v1alpha1.grove.io/llm": "PodCliqueSet llm",
		"job.batch/a.b":                       "Job a.b",
		"jobs":                                "Job ",
		"llm":                                 "as in pcs/llm",
		"jbo/a":                               `"job"`,
		"jobs.batch.volcano.sh/a":             "does not take the type",
		"pcs/":                                "has no name",
		"pcs/a pcs/b":                         "name one object",
	} {
		t.Run(args, func(t *testing.T) {
			switch target, err := (Kinds{PodCliqueSet, Job}).Parse(strings.Fields(args)); {
			case err != nil && !strings.Contains(err.Error(), want):
				t.Errorf("got the error %q, want %q", err, want)
			case err == nil && target.Kind.Name+" "+target.Name != want:
				t.Errorf("got %s %s, want %q", target.Kind.Name, target.Name, want)
			}
		})
	}
}

func TestTheOnlyKindNeedNotBeNamed(t *testing.T) {
	for args, want := range map[string]Target{"llm": {PodCliqueSet, "llm"}, "pcs": {PodCliqueSet, ""}, "job/llm": {}, "job llm": {}} {
		if got, err := (Kinds{PodCliqueSet}).Parse(strings.Fields(args)); got != want || (err != nil) != (want.Kind == nil) {
			t.Errorf("%s: got %q and %v", args, got.Name, err)
		}
	}
}

func TestPlace(t *testing.T) {
	atlas := Atlas{
		Levels: []grovev1.TopologyLevel{{Domain: "block", Key: "b"}, {Domain: "rack", Key: "r"}, {Domain: "host", Key: corev1.LabelHostname}},
		Labels: map[string]map[string]string{"a": {"b": "1", "r": "x"}, "b": {"b": "1", "r": "x"}, "c": {"b": "1", "r": "y"}, "d": {"b": "2", "r": "x"}, "e": {"b": "1"}},
	}
	for nodes, want := range map[string]string{
		"":      "",
		"a a":   "a",
		"a b":   "rack x (2 hosts)",
		"a b c": "block 1 (2 racks)",
		"a d":   "2 blocks",
		"a e":   "block 1 (2 hosts)",
		"y z":   "2 hosts",
	} {
		if got := atlas.Place(strings.Fields(nodes)); got != want {
			t.Errorf("%q are in %q, want %q", nodes, got, want)
		}
	}
}
