package topology_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"coppice.dev/coppice/pkg/topology"
)

const gpu corev1.ResourceName = "nvidia.com/gpu"

var keys = []string{"block", "rack"}

func node(name, block, rack string, free int64) topology.Node {
	return topology.Node{
		Name: name, Labels: map[string]string{"block": block, "rack": rack},
		Capacity: topology.Resources{gpu: 8}, Free: topology.Resources{gpu: free}, Busy: free < 8,
	}
}

func TestDomainsAreKnownByTheirWholePath(t *testing.T) {
	cluster := topology.NewCluster()
	cluster.Set(node("a", "b1", "r10", 8))
	cluster.Set(node("b", "b1", "r2", 8))
	cluster.Set(node("c", "b2", "r2", 8))
	cluster.Set(node("d", "b2", "r2", 8))
	cluster.Set(node("e", "", "r2", 8))
	tree := cluster.Tree(keys)

	var got []string
	for rack, end := tree.Below(topology.Root, 2); rack < end; rack++ {
		first, end := tree.Below(rack, tree.LeafDepth())
		got = append(got, fmt.Sprintf("%s: %d nodes, labels %03b", tree.Path(rack), end-first, tree.Labels(rack)))
	}
	want := []string{"r2: 1 nodes, labels 101", "b1/r2: 1 nodes, labels 111", "b1/r10: 1 nodes, labels 111", "b2/r2: 2 nodes, labels 111"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("racks (-want +got):\n%s", diff)
	}
}

func TestSetSaysWhatChanged(t *testing.T) {
	tainted, larger := node("a", "b", "r", 4), node("a", "b", "r", 4)
	tainted.Traits, larger.Capacity = "tainted", topology.Resources{gpu: 16}
	for name, tc := range map[string]struct {
		node topology.Node
		want topology.Change
	}{
		"the same":   {node("a", "b", "r", 4), topology.NoGain},
		"fuller":     {node("a", "b", "r", 3), topology.NoGain},
		"emptier":    {node("a", "b", "r", 5), topology.Freed},
		"relabelled": {node("a", "b", "r2", 4), topology.Reshaped},
		"tainted":    {tainted, topology.Reshaped},
		"larger":     {larger, topology.Reshaped},
		"new":        {node("b", "b", "r", 0), topology.Reshaped},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := topology.NewCluster()
			cluster.Set(node("a", "b", "r", 4))
			if got := cluster.Set(tc.node); got != tc.want {
				t.Errorf("got %v, want %v", got, tc.want)
			}
		})
	}
}

func TestClassesAreAskedOnlyAboutNodesThatChanged(t *testing.T) {
	cluster := topology.NewCluster()
	for _, name := range []string{"a", "b", "c"} {
		cluster.Set(node(name, "b", "r", 8))
	}
	var asked []string
	count := func(size int64) {
		class := &topology.Class{Key: "k", Refuse: func(node string) string { asked = append(asked, node); return "" }}
		cluster.Tree(keys).Trial(topology.Now, []topology.Gauge{{Classes: []*topology.Class{class}, Request: topology.Resources{gpu: size}}})
	}
	count(1)
	cluster.Set(node("a", "b", "r", 4))
	cluster.Set(node("b", "b", "r2", 8))
	count(1)
	count(2)
	if diff := cmp.Diff([]string{"a", "b", "c", "b"}, asked); diff != "" {
		t.Errorf("nodes asked about (-want +got):\n%s", diff)
	}
}

// Whatever happens to the cluster between trials, and however long a gauge goes
// unused, each domain's count is the sum over its nodes.
func TestCountsFollowTheNodes(t *testing.T) {
	class := &topology.Class{Key: "any", Refuse: func(string) string { return "" }}
	for seed := range uint64(50) {
		r := rand.New(rand.NewPCG(seed, 0))
		cluster, nodes := topology.NewCluster(), map[string]topology.Node{}
		for range 300 {
			i := r.IntN(8)
			n := node(fmt.Sprint("n", i), fmt.Sprint("b", i%2), fmt.Sprint("r", (i+r.IntN(30)/29)%3), r.Int64N(10)-1)
			if r.IntN(40) == 0 {
				cluster.Remove(n.Name)
				delete(nodes, n.Name)
			} else {
				cluster.Set(n)
				nodes[n.Name] = n
			}
			if r.IntN(4) > 0 {
				continue
			}

			size := 1 + r.Int64N(4)
			trial := cluster.Tree(keys).Trial(topology.Now, []topology.Gauge{{Classes: []*topology.Class{class}, Request: topology.Resources{gpu: size}}})
			if leaf, ok := trial.Leaf(n.Name); ok && trial.Fits(0, leaf) > 0 {
				trial.Take(0, leaf)
				trial.Give(0, leaf)
			}
			if diff := miscounts(trial, nodes, size); diff != "" {
				t.Fatalf("seed %d (-want +got):\n%s", seed, diff)
			}
		}
	}
}

// However its nodes come and go busy, a domain is as old as its oldest, and counts its arrivals and those refused.
func TestAgesAndRefusalsFollowTheNodes(t *testing.T) {
	class := &topology.Class{Key: "odd", Refuse: func(node string) string { return []string{"even", ""}[node[1]%2] }}
	gauges := []topology.Gauge{{Classes: []*topology.Class{class}, Request: topology.Resources{gpu: 4}}}
	r, cluster, nodes := rand.New(rand.NewPCG(1, 0)), topology.NewCluster(), map[string]topology.Node{}
	var latest int32
	for step := range 1000 {
		i := r.IntN(10)
		n := node(fmt.Sprint("n", i), fmt.Sprint("b", i/6), fmt.Sprint("r", i/3), 4*r.Int64N(3))
		n.BusySince = time.Unix(60*r.Int64N(6), 0)
		if cluster.Set(n); n.Busy {
			latest = max(latest, int32(n.BusySince.Unix()/60))
		}
		nodes[n.Name] = n

		trial := cluster.Tree(keys).Trial(topology.Now, gauges)
		for d := range topology.Domain(trial.Len()) {
			since, refused := int32(math.MaxInt32), 0
			toEmpty, seen := int32(4*60), map[int32]bool{}
			for leaf, end := trial.Below(d, trial.LeafDepth()); leaf < end; leaf++ {
				n := nodes[trial.Name(leaf)]
				if date := int32(n.BusySince.Unix() / 60); n.Busy && !seen[date] {
					since, toEmpty, seen[date] = min(since, date), toEmpty+4*60+latest-date, true
				}
				if n.Free[gpu] >= 4 && class.Refuse(n.Name) != "" {
					refused++
				}
			}
			if got := trial.TimeToEmpty(d); got != toEmpty {
				t.Fatalf("step %d, in %q: got a time to empty of %d, want %d", step, trial.Path(d), got, toEmpty)
			}
			if gotSince, gotRefused := trial.Since(d), trial.Refusals(0, d)["even"]; gotSince != since || gotRefused != refused {
				t.Fatalf("step %d, in %q: got %d and %d refused, want %d and %d", step, trial.Path(d), gotSince, gotRefused, since, refused)
			}
		}
	}
}

func miscounts(trial *topology.Trial, nodes map[string]topology.Node, size int64) string {
	type room struct{ Fits, Loose int32 }
	got, want := make([]room, trial.Len()), make([]room, trial.Len())
	for d := range topology.Domain(trial.Len()) {
		got[d] = room{trial.Fits(0, d), trial.Loose(0, d)}
	}
	for name, n := range nodes {
		leaf, _ := trial.Leaf(name)
		for depth := range trial.LeafDepth() + 1 {
			sum, fits := &want[trial.Above(leaf, depth)], int32(max(n.Free[gpu], 0)/size)
			sum.Fits += fits
			if n.Busy {
				sum.Loose += fits
			}
		}
	}
	return cmp.Diff(want, got)
}
