package placement_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"coppice.dev/coppice/internal/scheduler/placement"
	"coppice.dev/coppice/pkg/podgang"
	"coppice.dev/coppice/pkg/topology"
)

func TestPlanPacks(t *testing.T) {
	const byBlock, byRack, byHost = 1, 2, 3
	router := &placement.Shape{Class: anywhere, Request: topology.Resources{corev1.ResourceCPU: 1000}}
	for name, tc := range map[string]struct {
		cluster string
		gang    group
		surplus bool
		by      int
		want    []string
	}{
		"backtracks across sibling groups": {
			cluster: "88888880 88888800",
			gang: gang("g", role("a", 5, wholeHost).in(rack), role("b", 3, wholeHost).in(rack),
				role("c", 3, wholeHost).in(rack), role("d", 2, wholeHost).in(rack)),
			by: byRack, want: []string{"a@b0-r0×5", "b@b0-r1×3", "c@b0-r1×3", "d@b0-r0×2"},
		},
		"backtracks across hosts": {
			cluster: "76",
			gang:    gang("g", role("a", 1, gpus(5)), role("b", 2, gpus(3)), role("c", 1, gpus(2))).in(rack),
			by:      byHost, want: []string{"a@b0-r0-h0×1", "b@b0-r0-h1×2", "c@b0-r0-h0×1"},
		},
		"takes the rack that it fills, in any block": {
			cluster: "8888 0000 | 8880 8800", gang: role("a", 2, wholeHost).in(rack),
			by: byRack, want: []string{"a@b1-r1×2"},
		},
		"puts like groups in one rack, though each would fill another": {
			cluster: "8800 8800 888880", gang: gang("g", role("a", 2, wholeHost).in(rack), role("b", 2, wholeHost).in(rack)),
			by: byRack, want: []string{"a@b0-r2×2", "b@b0-r2×2"},
		},
		"puts them all in an idle rack if it must break one anyway": {
			cluster: "8800 8888", gang: gang("g", role("a", 2, wholeHost).in(rack), role("b", 2, wholeHost).in(rack)),
			by: byRack, want: []string{"a@b0-r1×2", "b@b0-r1×2"},
		},
		"takes the block in which it enters the fewest racks": {
			cluster: "8880 8880 | 888880", gang: gang("g", role("a", 2, wholeHost).in(rack), role("b", 2, wholeHost).in(rack)).in(block),
			by: byRack, want: []string{"a@b1-r0×2", "b@b1-r0×2"},
		},
		"enters two racks in use before it breaks an idle one": {
			cluster: "8888 0000 | 8880 8880", gang: gang("g", role("a", 2, wholeHost).in(rack), role("b", 2, wholeHost).in(rack)).in(block),
			by: byBlock, want: []string{"a@b1×2", "b@b1×2"},
		},
		"keeps an idle rack whole even if it fits exactly": {
			cluster: "88 88880", gang: role("a", 2, wholeHost).in(rack),
			by: byRack, want: []string{"a@b0-r1×2"},
		},
		"keeps a host whole before it takes a tighter rack": {
			cluster: "8000 4444", gang: role("a", 4, oneGPU).in(rack),
			by: byHost, want: []string{"a@b0-r1-h0×4"},
		},
		"fills gaps in hosts when it asks for no closeness": {
			cluster: "8882 8820", gang: role("a", 4, oneGPU),
			by: byHost, want: []string{"a@b0-r0-h3×2", "a@b0-r1-h2×2"},
		},
		"fills gaps in racks when it asks for no closeness": {
			cluster: "8888 8800 8800", gang: role("a", 4, wholeHost),
			by: byRack, want: []string{"a@b0-r1×2", "a@b0-r2×2"},
		},
		"fills an idle rack if it must break one anyway": {
			cluster: "8888 8000 8000", gang: role("a", 4, wholeHost),
			by: byRack, want: []string{"a@b0-r0×4"},
		},
		"puts a pod without GPUs where it strands none": {
			cluster: "8840", gang: role("a", 1, router),
			by: byHost, want: []string{"a@b0-r0-h3×1"},
		},
		"meets a preference before it keeps a rack whole": {
			cluster: "8888 8800 8800", gang: role("a", 4, wholeHost).near(rack),
			by: byRack, want: []string{"a@b0-r0×4"},
		},
		"spans the fewest racks of one block when a preference cannot be met": {
			cluster: "8888 8000 | 8000 8888 8000 8800", gang: role("a", 6, wholeHost).near(rack),
			by: byRack, want: []string{"a@b1-r1×4", "a@b1-r3×2"},
		},
		"spans two racks of one block, not five of a tighter one": {
			cluster: "8800 8000 8000 8000 8000 | 8888 8888", gang: role("a", 6, wholeHost).near(rack).in(block),
			by: byRack, want: []string{"a@b1-r0×4", "a@b1-r1×2"},
		},
		"spans two racks of two blocks, not five of one": {
			cluster: "8800 8000 8000 8000 8000 | 8880 | 8880", gang: role("a", 6, wholeHost).near(rack),
			by: byRack, want: []string{"a@b1-r0×3", "a@b2-r0×3"},
		},
		"chooses the block in which its roles' preferences hold": {
			cluster: "8800 8800 | 8888 8880", gang: gang("g", role("a", 3, wholeHost).near(rack)).in(block),
			by: byRack, want: []string{"a@b1-r1×3"},
		},
		"leaves room for later groups": {
			cluster: "8800 0000 | 8800 8800",
			gang:    gang("g", role("a", 2, wholeHost).in(rack), role("b", 2, wholeHost).in(rack).later()).in(block),
			by:      byBlock, want: []string{"a@b1×2"},
		},
		"leaves room for as many later groups as it can": {
			cluster: "8800 0000 | 8800 8800",
			gang: gang("g", role("a", 2, wholeHost).in(rack),
				role("b", 2, wholeHost).in(rack).later(), role("c", 2, wholeHost).in(rack).later()).in(block),
			by: byBlock, want: []string{"a@b1×2"},
		},
		"goes ahead when later groups fit nowhere": {
			cluster: "8800", gang: gang("g", role("a", 2, wholeHost), role("b", 1, wholeHost).later()).in(block),
			by: byBlock, want: []string{"a@b0×2"},
		},
		"places only the minimum, where the surplus fits too": {
			cluster: "8800 8888", gang: role("a", 4, wholeHost).atLeast(2).in(rack),
			by: byRack, want: []string{"a@b0-r1×2"},
		},
		"shares room for surplus pods among roles": {
			cluster: "8888", gang: gang("g", role("a", 4, wholeHost).atLeast(0), role("b", 4, wholeHost).atLeast(0)), surplus: true,
			by: byRack, want: []string{"a@b0-r0×2", "b@b0-r0×2"},
		},
		"keeps surplus pods in the required domain": {
			cluster: "8888 0008", gang: role("a", 3, wholeHost).atLeast(0).in(rack).boundTo("b0-r1-h0"), surplus: true,
			by: byRack, want: []string{"a@b0-r1×1"},
		},
		"lets surplus pods spill out of a preferred domain": {
			cluster: "8888 0008", gang: role("a", 3, wholeHost).atLeast(0).near(rack).boundTo("b0-r1-h0"), surplus: true,
			by: byRack, want: []string{"a@b0-r0×2", "a@b0-r1×1"},
		},
		"lets a group with no bound member move within its parent": {
			cluster: "8800 | 0000 8888", gang: gang("g", role("a", 0, wholeHost).boundTo("b1-r0-h0"), role("b", 2, wholeHost).in(rack)).in(block),
			by: byRack, want: []string{"b@b1-r1×2"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			result := placement.Plan(t.Context(), draw(tc.cluster), placement.Request{Root: tc.gang.Group, Levels: levels, Surplus: tc.surplus})
			if diff := cmp.Diff(tc.want, tally(result, tc.by)); diff != "" {
				t.Errorf("placement (-want +got):\n%s%s", diff, result.Message())
			}
		})
	}
}

func TestPlanFillsWhatHasBeenBusyLongest(t *testing.T) {
	// Each rack has a full host, busy for so many hours, and three with the same room.
	type racks []struct {
		block, hours int
		free         int64
	}
	pair := func(name string) group { return role(name, 2, wholeHost).in(rack) }
	for name, tc := range map[string]struct {
		racks racks
		gang  group
		want  []string
	}{
		"a gang takes the older rack": {
			racks{{0, 1, 8}, {0, 5, 8}}, pair("a"), []string{"a@b0-r1×2"},
		},
		"a small pod takes the older rack, not the tighter": {
			racks{{0, 1, 1}, {0, 5, 6}}, role("a", 1, oneGPU), []string{"a@b0-r1×1"},
		},
		"a small pod keeps hosts whole first": {
			racks{{0, 5, 8}, {0, 1, 6}}, role("a", 1, oneGPU), []string{"a@b0-r1×1"},
		},
		"a block is judged by the racks that the gang needs there": {
			racks{{0, 9, 8}, {0, 1, 8}, {1, 5, 8}, {1, 4, 8}, {1, 0, 8}},
			gang("g", pair("a"), pair("b")).in(block), []string{"a@b1-r2×2", "b@b1-r3×2"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			cluster, now := topology.NewCluster(), time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
			for r, spec := range tc.racks {
				for h, free := range []int64{0, spec.free, spec.free, spec.free} {
					node := gpuNode(spec.block, r, h, free)
					node.BusySince = now.Add(-time.Duration(spec.hours) * time.Hour)
					cluster.Set(node)
				}
			}
			result := placement.Plan(t.Context(), cluster, placement.Request{Root: tc.gang.Group, Levels: levels})
			if diff := cmp.Diff(tc.want, tally(result, 2)); diff != "" {
				t.Errorf("placement (-want +got):\n%s%s", diff, result.Message())
			}
		})
	}
}

func TestPlanLeavesAloneTheRackThatWillDrain(t *testing.T) {
	// A rack is its hosts' ages in hours. Idle hosts have none.
	const idle = -1
	for name, tc := range map[string]struct {
		racks [][]int
		want  string
	}{
		"one arrival leaves sooner than several":  {[][]int{{3, 3, 3, idle, idle}, {0, 1, 2, idle, idle}}, "a@b0-r1×1"},
		"an exact fit is worth some age":          {[][]int{{5, idle, idle}, {0, idle}}, "a@b0-r1×1"},
		"an exact fit is not worth a day's worth": {[][]int{{0, idle}, {24, idle, idle}}, "a@b0-r1×1"},
	} {
		t.Run(name, func(t *testing.T) {
			cluster, now := topology.NewCluster(), time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
			for r, ages := range tc.racks {
				for h, hours := range ages {
					node := gpuNode(0, r, h, 8)
					if hours != idle {
						node = gpuNode(0, r, h, 0)
						node.BusySince = now.Add(-time.Duration(hours) * time.Hour)
					}
					cluster.Set(node)
				}
			}
			result := placement.Plan(t.Context(), cluster, placement.Request{Root: role("a", 1, wholeHost).in(rack).Group, Levels: levels})
			if diff := cmp.Diff([]string{tc.want}, tally(result, 2)); diff != "" {
				t.Errorf("placement (-want +got):\n%s%s", diff, result.Message())
			}
		})
	}
}

func TestPlanExplains(t *testing.T) {
	tainted := &placement.Shape{Request: wholeHost.Request, Class: &topology.Class{Key: "not h0", Refuse: func(node string) string {
		if strings.HasSuffix(node, "h0") {
			return "node(s) were tainted"
		}
		return ""
	}}}
	leader := &placement.Shape{Class: anywhere, Request: topology.Resources{gpu: 8, corev1.ResourceCPU: 1500}}
	for name, tc := range map[string]struct {
		cluster string
		gang    group
		reason  podgang.Reason
		message string
	}{
		"larger than any rack": {
			"8888 0000", gang("g", role("decode", 5, wholeHost).in(rack)).in(block), podgang.NeverFits,
			"decode needs 5 hosts (8 nvidia.com/gpu each) in one rack; even with nothing else running, the best rack, b0/b0-r0, has room for 4",
		},
		"a leader and its workers count together": {
			"8888", gang("g", role("leader", 1, leader), role("worker", 4, wholeHost)).in(rack), podgang.NeverFits,
			"g needs 5 hosts (8 nvidia.com/gpu each) in one rack; even with nothing else running, the best rack, b0/b0-r0, has room for 4",
		},
		"a label that no node has": {
			"88", role("a", 1, wholeHost).in("example.com/row"), podgang.NeverFits,
			"a must be in one row, but no node is labelled example.com/row",
		},
		"a resource that no node has": {
			"88", role("a", 1, &placement.Shape{Class: anywhere, Request: topology.Resources{"nvidia.com/gpus": 8}}), podgang.NeverFits,
			"a needs 1 host (8 nvidia.com/gpus); even with nothing else running, the cluster has room for 0; no node has nvidia.com/gpus",
		},
		"no nodes": {
			"", role("a", 1, leader), podgang.NeverFits,
			"a needs 1 host (1500m cpu, 8 nvidia.com/gpu); even with nothing else running, the cluster has room for 0",
		},
		"too little free": {
			"4300", role("a", 8, oneGPU), podgang.InsufficientCapacity,
			"a needs 8 pods (1 nvidia.com/gpu each); the cluster has room for 7",
		},
		"enough free, too far apart": {
			"88800 88000", role("a", 3, tainted).in(rack), podgang.Fragmented,
			"a needs 3 hosts (8 nvidia.com/gpu each) in one rack; the best rack, b0/b0-r0, has room for 2; not counted: 2 node(s) were tainted",
		},
		"too few racks for whole groups": {
			"888880 888000 800000", gang("g", role("a", 3, wholeHost).in(rack), role("b", 3, wholeHost).in(rack), role("c", 3, wholeHost).in(rack)).in(block),
			podgang.Fragmented,
			"g needs 3 groups, each of 3 hosts (8 nvidia.com/gpu each) in one rack, in one block; the best block, b0, has room for 2",
		},
		"tied to a full rack": {
			"8888 0000", role("a", 1, wholeHost).in(rack).boundTo("b0-r1-h0"), podgang.DomainFull,
			"a needs 1 host (8 nvidia.com/gpu) in one rack; rack b0/b0-r1, where its bound pods are, has room for 0",
		},
		"bound pods disagree": {
			"8880 8880", role("a", 1, wholeHost).in(rack).boundTo("b0-r0-h3", "b0-r1-h3"), podgang.DomainSplit,
			"a must be in one rack, but its bound pods are in several; restore their nodes' labels if those changed, or else delete the pods so that they are placed again",
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := placement.Plan(t.Context(), draw(tc.cluster), placement.Request{Root: tc.gang.Group, Levels: levels})
			if diff := cmp.Diff(said{Reason: tc.reason, Message: tc.message}, saidOf(got)); diff != "" {
				t.Errorf("result (-want +got):\n%s", diff)
			}
		})
	}
}

func TestPlanScoresPreferences(t *testing.T) {
	for picture, want := range map[string]float64{"8888": 1, "88 88": 0.5, "88 | 88": 0} {
		got := placement.Plan(t.Context(), draw(picture), placement.Request{Root: role("a", 4, wholeHost).near(rack).Group, Levels: levels})
		if got.Outcome != placement.Placed || got.Score != want {
			t.Errorf("on %q: got %+v, want score %v", picture, got, want)
		}
	}
}

func TestPlanPlacesFollowersAfterTheirLeader(t *testing.T) {
	follower := gpus(4)
	follower.Turn = 1
	filters := &rules{
		screen: func(string, string) string { return "" },
		place: func(pod, node string, placed []placement.Assignment) string {
			if pod == "leader-0" || slices.Contains(placed, placement.Assignment{Pod: "leader-0", Node: node}) {
				return ""
			}
			return "not beside the leader"
		},
	}
	root := gang("g", role("follower", 1, follower).in(rack), role("leader", 1, oneGPU))
	got := placement.Plan(t.Context(), draw("14 5"), placement.Request{Root: root.Group, Levels: levels, Filters: filters})
	want := []placement.Assignment{{Pod: "leader-0", Node: "b0-r1-h0"}, {Pod: "follower-0", Node: "b0-r1-h0"}}
	if diff := cmp.Diff(want, got.Assignments); diff != "" {
		t.Errorf("assignments (-want +got):\n%s%s", diff, got.Message())
	}
}

func TestPlanSaysWhatTheFiltersObjectTo(t *testing.T) {
	got := placement.Plan(t.Context(), draw("888"), placement.Request{Root: role("a", 2, wholeHost).Group, Levels: levels, Filters: onePerRack()})
	want := said{Filtered: true, Reason: podgang.FilterConflict, Message: "there is room for a, but the filters accept no arrangement of its pods: rack taken"}
	if diff := cmp.Diff(want, saidOf(got)); diff != "" {
		t.Errorf("result (-want +got):\n%s", diff)
	}
}

func TestPlanIsUndecidedWhenCutShort(t *testing.T) {
	// Nine pods that avoid each other's racks, on eight racks: only trying shows that it cannot be done.
	cluster := draw(strings.Repeat("8888 ", 8))
	req := placement.Request{Root: role("a", 9, wholeHost).Group, Levels: levels, Filters: onePerRack(), Steps: 500}
	if got := placement.Plan(t.Context(), cluster, req); got.Outcome != placement.Undecided || got.Reason != podgang.SearchUndecided {
		t.Errorf("with few steps: got %+v, want undecided", got)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	req.Steps = 1 << 40
	if got := placement.Plan(ctx, cluster, req); got.Outcome != placement.Undecided {
		t.Errorf("with an ended context: got %+v, want undecided", got)
	}
}

func onePerRack() *rules {
	return &rules{
		screen: func(string, string) string { return "" },
		place: func(_, node string, placed []placement.Assignment) string {
			if slices.ContainsFunc(placed, func(a placement.Assignment) bool { return a.Node[:5] == node[:5] }) {
				return "rack taken"
			}
			return ""
		},
	}
}

// These have astronomically many arrangements. Bounds and the memo must settle
// them within the default budget.
func TestPlanDecidesLargeGangs(t *testing.T) {
	groups := func(sizes ...int) group {
		var roles []group
		for i, size := range sizes {
			roles = append(roles, role(fmt.Sprint("r", i), size, wholeHost).in(rack))
		}
		return gang("g", roles...)
	}
	withPort := gpus(1)
	withPort.Exclusive = []string{"port 80"}
	for name, tc := range map[string]struct {
		cluster string
		gang    group
		want    placement.Outcome
	}{
		"1,024 pods":             {strings.Repeat("88888888 ", 128), role("a", 1024, wholeHost), placement.Placed},
		"64 roles with no slack": {strings.Repeat("8888888 888888 ", 16), groups(slices.Repeat([]int{5, 3, 3, 2}, 16)...), placement.Placed},
		"sums fit, sizes do not": {strings.Repeat("8888888 ", 12), groups(slices.Concat(slices.Repeat([]int{5}, 8), slices.Repeat([]int{3}, 9))...), placement.Impossible},
		"one port too many":      {strings.Repeat("8", 40), role("a", 41, withPort), placement.Impossible},
		"hosts with no slack": {
			strings.Repeat("76", 16), gang("g", role("a", 16, gpus(5)), role("b", 32, gpus(3)), role("c", 16, gpus(2))).in(rack), placement.Placed,
		},
	} {
		t.Run(name, func(t *testing.T) {
			if got := placement.Plan(t.Context(), draw(tc.cluster), placement.Request{Root: tc.gang.Group, Levels: levels}); got.Outcome != tc.want {
				t.Errorf("got outcome %v (%s), want %v", got.Outcome, got.Message(), tc.want)
			}
		})
	}
}

// said is a result with its lack in words.
type said struct {
	Outcome     placement.Outcome
	Assignments []placement.Assignment
	Reason      podgang.Reason
	Message     string
	Filtered    bool
}

func saidOf(r placement.Result) said {
	return said{r.Outcome, r.Assignments, r.Reason, r.Message(), r.Filtered}
}
