package main

import (
	"maps"
	"strings"
	"testing"

	"coppice.dev/coppice/internal/sandbox/fleet"
)

// A benchmark whose check lets a bad placement through would reward cheating.
func TestCheck(t *testing.T) {
	w := &workload{nodes: 48, grid: fleet.Grid{HostsPerRack: 12, RacksPerBlock: 2}, gangs: 2, nested: true}
	for name, test := range map[string]struct {
		moves    map[string]string
		unpacked bool
		want     string
	}{
		"the solution passes":              {},
		"an unbound pod":                   {moves: map[string]string{"gang-1-0-0": ""}, want: "not a free host"},
		"two pods on a host":               {moves: map[string]string{"gang-0-0-1": "node-000"}, unpacked: true, want: "not a free host"},
		"a group in two racks":             {moves: map[string]string{"gang-0-0-0": "node-023"}, want: "group gang-0-0 is spread"},
		"two racks where none is promised": {moves: map[string]string{"gang-0-0-0": "node-023"}, unpacked: true},
		"a gang in two blocks": {
			moves: map[string]string{"gang-0-1-0": "node-040", "gang-0-1-1": "node-041", "gang-0-1-2": "node-042", "gang-0-1-3": "node-043"},
			want:  "gang gang-0 is spread",
		},
	} {
		t.Run(name, func(t *testing.T) {
			placement := w.solution()
			maps.Copy(placement, test.moves)
			err := w.check(placement, !test.unpacked)
			if (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want an error with %q", err, test.want)
			}
		})
	}
}
