package e2e

import (
	"strings"
	"testing"

	"coppice.dev/coppice/internal/settest"
	"coppice.dev/coppice/test/harness"
)

func TestScaleCannotPassTheLimits(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, cluster, harness.Layout{})
	w.create(settest.Set("s", settest.Clique("a", 1), settest.Clique("b", 10)).Group("g", 1, 1, "", "b"))
	awaitEqual(w, "there are 11 pods", 11, func() int { return len(w.pods()) })

	for object, replicas := range map[string]string{"pcs/s": "2000000000", "pcsg/s-0-g": "2000000000", "pclq/s-0-a": "8193"} {
		if output, err := cluster.Kubectl(t, "--namespace", w.ns, "scale", object, "--replicas", replicas); err == nil || !strings.Contains(output, "should be less than or equal to") {
			t.Errorf("scaling %s to %s: got %v and %q", object, replicas, err, output)
		}
	}

	// The schema cannot multiply, so the controller refuses this one.
	w.scale("pcs/s", 100_000)
	if refusal := w.awaitCondition("s", "Accepted", "False"); !strings.Contains(refusal.Message, "would have 1100000 pods") {
		t.Errorf("got %q", refusal.Message)
	}
	w.scale("pcs/s", 1)
	w.awaitCondition("s", "Accepted", "True")
	if pods := w.pods(); len(pods) != 11 {
		t.Errorf("there are %d pods, want the 11 from before", len(pods))
	}
}
