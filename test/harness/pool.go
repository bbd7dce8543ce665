package harness

import (
	"context"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"coppice.dev/coppice/internal/sandbox/fleet"
)

// PoolKey is the label and the taint that keep a pool's nodes and pods together.
const PoolKey = "test.coppice.dev/pool"

// Layout gives the number of hosts in each rack of each block.
// Layout{{7, 6}, {4}} is a block with two racks, and a block with one.
type Layout [][]int

// Pool is a set of nodes that only one test's pods can land on. Its blocks and
// racks hold no other nodes.
type Pool struct {
	Name string
	// Nodes are in the order of the layout. Each has fleet.GPUsPerHost GPUs.
	Nodes []*corev1.Node
}

// Pool makes Ready nodes that go when the test ends. Each edit is applied to
// every node before it is created.
func (c *Cluster) Pool(t testing.TB, layout Layout, edits ...func(*corev1.Node)) *Pool {
	t.Helper()
	pool := &Pool{Name: uniqueName(t)}
	for b, racks := range layout {
		for r, hosts := range racks {
			for h := range hosts {
				block := fmt.Sprintf("%s-b%d", pool.Name, b)
				rack := fmt.Sprintf("%s-r%d", block, r)
				node := fleet.NewNode(fmt.Sprintf("%s-h%d", rack, h), block, rack)
				node.Labels[PoolKey] = pool.Name
				node.Spec.Taints = []corev1.Taint{{Key: PoolKey, Value: pool.Name, Effect: corev1.TaintEffectNoSchedule}}
				for _, edit := range edits {
					edit(node)
				}
				pool.Nodes = append(pool.Nodes, node)
			}
		}
	}
	c.cleanUp(t, func(ctx context.Context) error {
		return c.Kube.CoreV1().Nodes().DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: PoolKey + "=" + pool.Name})
	})
	Must(t, fleet.Create(t.Context(), c.Kube, pool.Nodes))
	return pool
}

// Confine makes a pod spec run in the pool and nowhere else.
func (p *Pool) Confine(spec *corev1.PodSpec) {
	if spec.NodeSelector == nil {
		spec.NodeSelector = map[string]string{}
	}
	spec.NodeSelector[PoolKey] = p.Name
	spec.Tolerations = append(spec.Tolerations, corev1.Toleration{Key: PoolKey, Value: p.Name, Effect: corev1.TaintEffectNoSchedule})
}

// PodSpec returns a spec that is confined to the pool and asks for that many
// GPUs. It names no scheduler.
func (p *Pool) PodSpec(gpus int64) corev1.PodSpec {
	spec := PodSpec(gpus)
	p.Confine(&spec)
	return spec
}

// Domain returns a node's value for a topology label, such as fleet.RackLabel.
// It is empty for a node outside the pool, and so for a pod that is not bound.
func (p *Pool) Domain(nodeName, label string) string {
	for _, node := range p.Nodes {
		if node.Name == nodeName {
			return node.Labels[label]
		}
	}
	return ""
}

// PodSpec returns the spec of a pod with one container that asks for that many GPUs.
func PodSpec(gpus int64) corev1.PodSpec {
	container := corev1.Container{Name: "main", Image: "example.invalid/model"}
	if gpus > 0 {
		container.Resources.Limits = corev1.ResourceList{fleet.GPU: *resource.NewQuantity(gpus, resource.DecimalSI)}
	}
	return corev1.PodSpec{Containers: []corev1.Container{container}}
}
