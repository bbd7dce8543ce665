package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"coppice.dev/coppice/internal/sandbox"
	"coppice.dev/coppice/internal/sandbox/fleet"
	"coppice.dev/coppice/test/harness"
)

// The example's names are fixed and its DaemonSet takes every node, so it has a sandbox of its own.
func TestStackExample(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	// A manifest from an earlier run has to work, since a resumed group holds the same URL.
	earlier := harness.PrivateIn(t, dir, fmt.Sprintf("--nodes=%d", sandbox.DefaultNodes))
	harness.Must(t, earlier.Stop())
	manifest := earlier.Dir.Path("earlier.yaml")
	harness.Must(t, os.Rename(earlier.Dir.Path(sandbox.StackFile), manifest))

	c := harness.PrivateIn(t, dir)
	kubectl := func(args ...string) string {
		t.Helper()
		output, err := c.Kubectl(t, args...)
		if err != nil {
			groups, _ := c.Kubectl(t, "get", "applicationgroups")
			t.Fatalf("%v\n%s%s", err, groups, c.Dir.LogTail(sandbox.Controller, 15))
		}
		return output
	}
	releases := func() []string {
		t.Helper()
		return strings.Fields(kubectl("get", "secrets", "--all-namespaces", "--selector=owner=helm",
			"--output=jsonpath={range .items[*].metadata}{.namespace}/{.labels.name}:{.labels.status} {end}"))
	}

	kubectl("apply", "--filename", manifest, "--warnings-as-errors")
	kubectl("wait", "ag/stack", "--for=condition=Ready", "--timeout=3m")
	want := []string{
		"gateway/cache:deployed", "gateway/gateway:deployed", "gateway/router:deployed",
		"gpu/driver:deployed", "monitoring/monitoring:deployed", "serving/model:deployed",
	}
	if diff := cmp.Diff(want, releases()); diff != "" {
		t.Errorf("Helm's records (-want +got):\n%s", diff)
	}
	kubectl("get", "gpuprofile/model", "--namespace=serving")
	if pods, racks := readyPodsAndRacks(t, c, "serving"); pods != 4 || len(racks) != 1 {
		t.Errorf("the model has %d Ready pods in the racks %v, want 4 in one", pods, racks)
	}

	kubectl("delete", "--filename", manifest, "--timeout=3m")
	if left := releases(); len(left) > 0 {
		t.Errorf("the group is gone, but left the records %v", left)
	}
	if left := kubectl("get", "pods", "--all-namespaces", "--output=name"); left != "" {
		t.Errorf("the group is gone, but left:\n%s", left)
	}
}

func readyPodsAndRacks(t *testing.T, c *harness.Cluster, namespace string) (ready int, racks []string) {
	t.Helper()
	pods, err := c.Kube.CoreV1().Pods(namespace).List(t.Context(), metav1.ListOptions{})
	harness.Must(t, err)
	seen := sets.New[string]()
	for _, pod := range pods.Items {
		if podutil.IsPodReady(&pod) {
			node, err := c.Kube.CoreV1().Nodes().Get(t.Context(), pod.Spec.NodeName, metav1.GetOptions{})
			harness.Must(t, err)
			seen.Insert(node.Labels[fleet.RackLabel])
			ready++
		}
	}
	return ready, sets.List(seen)
}
