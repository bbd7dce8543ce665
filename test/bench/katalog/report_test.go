package katalog

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"coppice.dev/coppice/test/bench/meter"
)

func TestMissedTargets(t *testing.T) {
	good := result{peakBytes: 79 << 20}
	for name, test := range map[string]struct {
		results []result
		want    string
	}{
		"all just met":             {results: []result{good}},
		"memory":                   {results: []result{{peakBytes: 80 << 20}}, want: "peak memory"},
		"memory in a run of three": {results: []result{good, good, {peakBytes: 1 << 30}}},
		"an event in a run of three": {
			results: []result{good, good, {resting: cost{writes: meter.Writes{eventWrite: 1}}}},
			want:    "writes once settled",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := report{results: test.results}
			if err := r.missedTargets(); (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want an error with %q", err, test.want)
			}
		})
	}
}

func TestOnlyTheControllersWritesCount(t *testing.T) {
	got := byController(meter.Writes{"POST app0s": 5, "POST ipaddresses": 5, "PUT app0s/status": 2, "PUT app14s/status": 3, "APPLY services": 5})
	if diff := cmp.Diff(meter.Writes{"PUT resources/status": 5, "APPLY services": 5}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
