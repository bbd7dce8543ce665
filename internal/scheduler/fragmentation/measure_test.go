package fragmentation

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"coppice.dev/coppice/pkg/topology"
)

const gpu = "nvidia.com/gpu"

func host(name, block, rack string, free int64) topology.Node {
	return topology.Node{
		Name: name, Labels: map[string]string{"block": block, "rack": rack, "hostname": name},
		Capacity: topology.Resources{gpu: 8}, Free: topology.Resources{gpu: free},
	}
}

func TestMeasure(t *testing.T) {
	block, rack := topology.Level{Name: "block", Key: "block"}, topology.Level{Name: "rack", Key: "rack"}
	for name, test := range map[string]struct {
		nodes  []topology.Node
		levels []topology.Level
		want   map[series]spread
	}{
		"only partly used domains scatter devices": {
			nodes:  []topology.Node{host("a", "", "r1", 3), host("b", "", "r1", 8), host("c", "", "r2", 8), host("d", "", "r3", 0)},
			levels: []topology.Level{rack, {Name: "host", Key: "hostname"}},
			want:   map[series]spread{{"rack", gpu}: {free: 19, scattered: 11, largest: 11}, {"host", gpu}: {free: 19, scattered: 3, largest: 8}},
		},
		"racks of one name in two blocks are two racks": {
			nodes:  []topology.Node{host("a", "b1", "r1", 0), host("b", "b2", "r1", 8)},
			levels: []topology.Level{block, rack},
			want:   map[series]spread{{"block", gpu}: {free: 8, largest: 8}, {"rack", gpu}: {free: 8, largest: 8}, {"host", gpu}: {free: 8, largest: 8}},
		},
		"a node without a level's label is in none of its domains": {
			nodes:  []topology.Node{host("a", "", "r1", 8), host("b", "", "", 8)},
			levels: []topology.Level{rack},
			want:   map[series]spread{{"rack", gpu}: {free: 8, largest: 8}, {"host", gpu}: {free: 16, largest: 8}},
		},
		"an overdrawn node takes nothing from the others": {
			nodes: []topology.Node{host("a", "", "", -1), host("b", "", "", 8)},
			want:  map[series]spread{{"host", gpu}: {free: 8, largest: 8}},
		},
		"only devices that nodes offer make series": {
			nodes: []topology.Node{{
				Name:     "a",
				Capacity: topology.Resources{corev1.ResourceCPU: 1000, "hugepages-2Mi": 1, "example.com/gone": 0},
				Free:     topology.Resources{corev1.ResourceCPU: 1000, "example.com/invented": -1},
			}},
			want: map[series]spread{},
		},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(test.want, measure(test.nodes, test.levels), cmp.AllowUnexported(spread{})); diff != "" {
				t.Errorf("measure (-want +got):\n%s", diff)
			}
		})
	}
}

func TestAFullClusterIsNotFragmented(t *testing.T) {
	if got := (spread{}).ratio(); got != 0 {
		t.Errorf("the ratio is %v, want 0", got)
	}
}
