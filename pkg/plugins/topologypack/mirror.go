package topologypack

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"

	"coppice.dev/coppice/pkg/topology"
)

// mirror is the snapshot as the planner sees it.
type mirror struct {
	cluster    *topology.Cluster
	names      sets.Set[string]
	generation int64 // the newest that has been copied; they rise across all nodes
	// selected has the label keys that running pods' anti-affinity looks at.
	selected sets.Set[string]
}

// Sync brings the snapshot and the topology up to date, and returns the most
// helpful change among the nodes.
func (p *Plugin) Sync(ctx context.Context) (topology.Change, error) {
	if err := p.sched.Cache.UpdateSnapshot(klog.FromContext(ctx), p.snapshot); err != nil {
		return topology.NoGain, fmt.Errorf("updating the snapshot: %w", err)
	}
	infos, err := p.snapshot.List()
	if err != nil {
		return topology.NoGain, fmt.Errorf("listing nodes: %w", err)
	}

	change, copied := topology.NoGain, p.generation
	for _, info := range infos {
		if info.GetGeneration() <= copied {
			continue
		}
		p.generation = max(p.generation, info.GetGeneration())
		change = max(change, p.cluster.Set(nodeOf(info)))
		p.names.Insert(info.Node().Name)
		for _, pod := range info.GetPodsWithRequiredAntiAffinity() {
			for _, term := range pod.GetRequiredAntiAffinityTerms() {
				p.selected.Insert(keysOf(term.Selector)...)
			}
		}
	}
	if p.names.Len() > len(infos) {
		for name := range p.names {
			if _, err := p.snapshot.Get(name); err != nil {
				p.cluster.Remove(name)
				p.names.Delete(name)
				change = topology.Reshaped // gangs that it tied down may move now
			}
		}
	}
	return change, nil
}

func nodeOf(info fwk.NodeInfo) topology.Node {
	node := info.Node()
	n := topology.Node{
		Name: node.Name, Labels: node.Labels, Traits: traitsOf(node),
		Capacity: resourcesOf(info.GetAllocatable(), info.GetAllocatable().GetAllowedPodNumber()),
		Free:     topology.Resources{},
	}
	n.Free.Add(n.Capacity, 1)
	n.Free.Add(resourcesOf(info.GetRequested(), len(info.GetPods())), -1)
	for _, pod := range info.GetPods() {
		if isFixture(pod.GetPod()) {
			n.Capacity.Add(resourcesOf(pod.CalculateResource().Resource, 1), -1)
		} else {
			n.Busy = true
		}
	}
	return n
}

// isFixture reports whether a pod comes with its node, and will never leave it.
func isFixture(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && (owner.Kind == "DaemonSet" || owner.Kind == "Node")
}

func traitsOf(node *corev1.Node) string {
	var traits strings.Builder
	if node.Spec.Unschedulable {
		traits.WriteString("cordoned")
	}
	for _, taint := range node.Spec.Taints {
		traits.WriteString(" " + taint.ToString())
	}
	return traits.String()
}

func resourcesOf(r fwk.Resource, pods int) topology.Resources {
	resources := topology.Resources{
		corev1.ResourceCPU:              r.GetMilliCPU(),
		corev1.ResourceMemory:           r.GetMemory(),
		corev1.ResourceEphemeralStorage: r.GetEphemeralStorage(),
		corev1.ResourcePods:             int64(pods),
	}
	resources.Add(r.GetScalarResources(), 1)
	return resources
}

func keysOf(selector labels.Selector) []string {
	requirements, _ := selector.Requirements()
	keys := make([]string, len(requirements))
	for i := range requirements {
		keys[i] = requirements[i].Key()
	}
	return keys
}
