package floorplan

import (
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var hosts = []Host{
	{Block: "b0", Rack: "r1", Name: "n-3", GPUs: 4},
	{Block: "b0", Rack: "r0", Name: "n-2", GPUs: 4, Pods: []Pod{{Team: "web"}, {Team: "a", Role: "worker", GPUs: 2}}},
	{Block: "b0", Rack: "r0", Name: "n-1", GPUs: 4, Pods: []Pod{{Team: "a", Role: "leader", GPUs: 4}}},
	{Block: "b1", Rack: "r2", Name: "n-4", GPUs: 2},
}

func TestDraw(t *testing.T) {
	for name, test := range map[string]struct {
		width int
		want  string
	}{
		"racks stand side by side where they just fit": {width: 43, want: `
b0
┌ r0 ───────────────┐ ┌ r1 ───────────────┐
│ n-1 ■■■■ a leader │ │ n-3 ····          │
│ n-2 ■■·· a worker │ │                   │
│        + web      │ │                   │
└───────────────────┘ └───────────────────┘
b1
┌ r2 ───────────────┐
│ n-4 ··            │
└───────────────────┘
`},
		"racks are stacked on a narrow screen": {width: 42, want: `
b0
┌ r0 ───────────────┐
│ n-1 ■■■■ a leader │
│ n-2 ■■·· a worker │
│        + web      │
└───────────────────┘
┌ r1 ───────────────┐
│ n-3 ····          │
└───────────────────┘
b1
┌ r2 ───────────────┐
│ n-4 ··            │
└───────────────────┘
`},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(test.want, "\n"+Draw(hosts, Style{Width: test.width})); diff != "" {
				t.Errorf("drawing (-want +got):\n%s", diff)
			}
		})
	}
}

func TestColorChangesNoText(t *testing.T) {
	plain, colored := Draw(hosts, Style{Width: 80}), Draw(hosts, Style{Width: 80, Color: true})
	if !strings.Contains(colored, "\x1b[") {
		t.Fatal("the coloured drawing has no colour")
	}
	if diff := cmp.Diff(plain, regexp.MustCompile("\x1b\\[[0-9]+m").ReplaceAllString(colored, "")); diff != "" {
		t.Errorf("text (-plain +coloured):\n%s", diff)
	}
}
