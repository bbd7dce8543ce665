package placement_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"coppice.dev/coppice/pkg/placement"
	"coppice.dev/coppice/pkg/topology"
)

// BenchmarkWarmPlan plans eight groups of a leader and seven workers, each
// group in a rack and all in a block, on half-full racks of 16 in blocks of 256.
// As in a running scheduler, a gang's worth of nodes change between plans.
func BenchmarkWarmPlan(b *testing.B) {
	leader := &placement.Shape{Class: anywhere, Request: topology.Resources{gpu: 8, corev1.ResourceCPU: 2000, corev1.ResourcePods: 1}}
	var groups []group
	for i := range 8 {
		groups = append(groups, gang("replica", role(fmt.Sprint("leader", i), 1, leader), role(fmt.Sprint("worker", i), 7, wholeHost)).in(rack))
	}
	req := placement.Request{Root: gang("g", groups...).in(block).Group, Levels: levels}

	for _, size := range []int{5_000, 50_000} {
		b.Run(fmt.Sprint("nodes=", size), func(b *testing.B) {
			r, cluster := rand.New(rand.NewPCG(1, 1)), topology.NewCluster()
			shuffle := func(i int) { cluster.Set(gpuNode(i/256, i/16%16, i%16, 8*r.Int64N(2))) }
			for i := range size {
				shuffle(i)
			}
			placement.Plan(b.Context(), cluster, req)
			for b.Loop() {
				b.StopTimer()
				for range 64 {
					shuffle(r.IntN(size))
				}
				b.StartTimer()
				if got := placement.Plan(b.Context(), cluster, req); got.Outcome != placement.Placed {
					b.Fatal(got.Message)
				}
			}
		})
	}
}
