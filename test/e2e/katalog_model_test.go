package e2e

import (
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/dynamic"

	"coppice.dev/coppice/internal/sandbox/fleet"
	"coppice.dev/coppice/test/harness"
)

// The example's pods may land on any node, so it has a sandbox of its own.
func TestKatalogModelExample(t *testing.T) {
	t.Parallel()
	c := harness.Private(t, "--without=kube-scheduler", "--katalog", filepath.Join(harness.Root(), "examples", "model", "katalog.yaml"))
	client, err := dynamic.NewForConfig(c.Config)
	harness.Must(t, err)
	k := &katalogTest{workspace: &workspace{Cluster: c, t: t, ns: metav1.NamespaceDefault}, group: "example.invalid", client: client}
	open := func(node *corev1.Node) { node.Spec.Taints = nil }

	// Six hosts are free, but no rack has the four that it needs.
	c.Pool(t, harness.Layout{{3, 3}}, open)
	k.expect("models/chat", "{spec: {hosts: 4, replicas: 1}, status: {phase: Starting}}")
	k.awaitPhases(phases{"chat-0": "Pending"})

	roomy := c.Pool(t, harness.Layout{{4}}, open)
	k.expect("models/chat", "status: {phase: Serving, available: 1, endpoint: 'http://chat.default.svc:8000'}")
	k.awaitPhases(phases{"chat-0": "Running"})
	if ready, racks := readyPodsAndRacks(t, c, k.ns); ready != 4 || len(racks) != 1 || racks[0] != roomy.Nodes[0].Labels[fleet.RackLabel] {
		t.Errorf("the model has %d Ready pods in the racks %v, want 4 in the one with room", ready, racks)
	}
	k.check("configmaps/chat-config", `data: {MODEL_NAME: chat, NUM_NODES: "4"}`)
	service, err := c.Kube.CoreV1().Services(k.ns).Get(t.Context(), "chat", metav1.GetOptions{})
	harness.Must(t, err)
	awaitEqual(k.workspace, "the Service selects the leader", []string{"chat-0-leader-0"}, func() []string {
		return k.hostnames(func(pod *corev1.Pod) bool {
			return labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(pod.Labels))
		})
	})

	c.Pool(t, harness.Layout{{4}}, open)
	k.patch("models/chat", "spec: {replicas: 2}")
	k.expect("models/chat", "status: {phase: Serving, available: 2}")

	k.apply("{apiVersion: example.invalid/v1, kind: Model, metadata: {name: giant}, spec: {weights: 'https://example.invalid/giant', hosts: 9}}")
	k.awaitFailure("models/giant", "rack")
	k.checkAbsent("podcliquesets/giant")

	k.remove("models/chat")
	k.awaitGone("models/chat", "podcliquesets/chat")
	k.awaitPods()
}
