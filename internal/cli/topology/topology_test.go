package topology

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
	"coppice.dev/coppice/pkg/topology"
)

func TestDetect(t *testing.T) {
	const layer = "topology.k8s.aws/network-node-layer-"
	for name, test := range map[string]struct{ nodes, want []string }{
		"EKS's layers, under the standard labels": {
			[]string{layer + "3=c," + layer + "1=a," + layer + "2=b,topology.kubernetes.io/zone=z,kubernetes.io/hostname=h"},
			[]string{"zone topology.kubernetes.io/zone []", "datacenter " + layer + "1 []", "block " + layer + "2 []", "rack " + layer + "3 []", "host kubernetes.io/hostname []"},
		},
		"AKS with NVLink": {
			[]string{"kubernetes.azure.com/agentpool=p,nvidia.com/gpu.clique=u.1"},
			[]string{"block kubernetes.azure.com/agentpool []", "rack nvidia.com/gpu.clique []"},
		},
		"the label that more nodes have wins": {
			[]string{"example.com/rack=1,nvidia.com/gpu.clique=u", "example.com/rack=2"},
			[]string{"rack example.com/rack []", "or nvidia.com/gpu.clique"},
		},
		"names that repeat are pointed out": {[]string{"block=1,rack=r", "block=2,rack=r", "block=2,rack=s"}, []string{"block block []", "rack rack [r]"}},
		"an empty value is no label":        {[]string{"rack=,example.com/colour=red"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			var nodes []map[string]string
			for _, text := range test.nodes {
				set, err := labels.ConvertSelectorToLabelsMap(text)
				if err != nil {
					t.Fatal(err)
				}
				nodes = append(nodes, set)
			}
			var got []string
			proposal := detect(nodes)
			for _, c := range proposal.Levels {
				got = append(got, fmt.Sprint(c.Domain, " ", c.Key, " ", c.Straddling))
			}
			for _, c := range proposal.Others {
				got = append(got, "or "+c.Key)
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestWhatCountsAsAGPU(t *testing.T) {
	const class = "deviceclass.resource.kubernetes.io/gpu.nvidia.com"
	for name, test := range map[string]struct {
		capacity topology.Resources
		resource corev1.ResourceName
		want     int64
	}{
		"any make, and nothing else":       {topology.Resources{"amd.com/gpu": 4, "rdma/ib": 2, "cpu": 1}, "", 4},
		"a DRA device":                     {topology.Resources{class: 4}, "", 4},
		"once, though it has another name": {topology.Resources{class: 4, "nvidia.com/gpu": 4}, "", 4},
		"what was asked for":               {topology.Resources{"amd.com/gpu": 4, "rdma/ib": 2}, "rdma/ib", 2},
	} {
		if got := hostOf(&corev1.Node{}, topology.Node{Capacity: test.capacity}, test.resource).total; got != test.want {
			t.Errorf("%s: got %d, want %d", name, got, test.want)
		}
	}
}

func TestRacksOfOneNameInTwoBlocksAreTwo(t *testing.T) {
	report := survey([]host{
		{labels: map[string]string{"b": "1", "r": "x"}, total: 8, free: 8},
		{labels: map[string]string{"b": "2", "r": "x"}, total: 8, free: 3},
	}, []grovev1.TopologyLevel{{Domain: "block", Key: "b"}, {Domain: "rack", Key: "r"}}, 2)
	blocks := report.Cluster.Children
	if len(blocks) != 2 || blocks[0].Children[0].Free != 8 || blocks[1].Children[0].Free != 3 {
		t.Errorf("got %+v", blocks)
	}
}

func TestAmountsAreShownInANamedUnit(t *testing.T) {
	for resource, test := range map[corev1.ResourceName]struct {
		amount int64
		want   string
	}{
		"cpu":           {63_500, "CPU(cores) 63.5"},
		"memory":        {1000 << 20, "MEMORY(GiB) 0.98"},
		"hugepages-2Mi": {4 << 30, "HUGEPAGES-2MI(GiB) 4"},
		"rdma/ib":       {4_000_000, "RDMA/IB 4000000"},
	} {
		if unit := unitOf(resource); unit.heading(string(resource))+" "+unit.format(test.amount) != test.want {
			t.Errorf("got %s %s, want %s", unit.heading(string(resource)), unit.format(test.amount), test.want)
		}
	}
}
