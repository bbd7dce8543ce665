package reasons

import (
	"strings"
	"testing"
)

func TestAdviceFitsTheMessage(t *testing.T) {
	const miss, volume = "the best rack has room for 0", `; not counted: 14 node(s) with: persistentvolumeclaim "weights" not found`
	for _, test := range []struct{ reason, message, want string }{
		{"InsufficientCapacity", miss, "Wait, add nodes"},
		{"InsufficientCapacity", miss + volume, `First mend what "not counted" names, if those nodes should take it. Otherwise wait, add nodes`},
		{"NeverFits", miss, "Ask for less"},
		{"NeverFits", miss + "; no node has nvidia.com/gpus", "Check the resource's spelling"},
		{"NeverFits", "g must be in one rack, but no node is labelled a/rack", "Give the nodes that label"},
		{"Unschedulable", miss + volume, ""},
	} {
		if got := Advise(test.reason, test.message); !strings.HasPrefix(got, test.want) || test.want == "" && got != "" {
			t.Errorf("%s: %s: got %q, want %q", test.reason, test.message, got, test.want)
		}
	}
}
