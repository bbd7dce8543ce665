package podgang_test

import (
	"testing"

	"coppice.dev/coppice/pkg/podgang"
	"coppice.dev/coppice/pkg/topology"
)

func TestLack(t *testing.T) {
	hosts := func(reason podgang.Reason, level string, s podgang.Shortfall) podgang.Lack {
		s.Need, s.Unit, s.Each = 6, podgang.Host, topology.Resources{"nvidia.com/gpu": 8, "pods": 1}
		return podgang.Lack{Reason: reason, Group: "g", Level: level, Room: &s}
	}
	const needs = "g needs 6 hosts (8 nvidia.com/gpu each)"
	own := podgang.Key{Namespace: "ours"}
	for _, test := range []struct {
		lack podgang.Lack
		want string
		hint podgang.Hint
	}{
		{},
		{lack: podgang.Lack{Reason: podgang.InvalidGang, Detail: "a is wrong"}, want: "a is wrong"},
		{lack: podgang.Lack{Reason: podgang.WaitingForVolumes, Claim: "c", Detail: "does not exist"}, want: "volume claim c does not exist"},
		{lack: podgang.Lack{Reason: podgang.WaitingForBaseGang, Other: podgang.Name{Name: "b"}}, want: "its base gang, b, must be placed first"},
		{lack: hosts(podgang.InsufficientCapacity, "", podgang.Shortfall{Have: 2}), want: needs + "; the cluster has room for 2"},
		{lack: hosts(podgang.Fragmented, "rack", podgang.Shortfall{Have: 5, Best: "b/r"}), want: needs + " in one rack; the best rack, b/r, has room for 5"},
		{lack: hosts(podgang.DomainFull, "rack", podgang.Shortfall{BoundTo: "rack r", BoundToBest: true}), want: needs + " in one rack; rack r, where its bound pods are, has room for 0"},
		{
			hosts(podgang.NeverFits, "rack", podgang.Shortfall{Unknown: "a/b"}),
			needs + " in one rack; even with nothing else running, the best rack has room for 0; no node has a/b", podgang.UnknownResource,
		},
		{hosts(podgang.NeverFits, "rack", podgang.Shortfall{Labels: []string{"a", "b"}}), "g must be in one rack, but no node is labelled a and b", podgang.UnlabelledNodes},
		{
			hosts(podgang.InsufficientCapacity, "", podgang.Shortfall{Refusals: []podgang.Refusal{{Reason: "node(s) were unschedulable", Count: 2}, {Reason: "no port", Count: 1}}}),
			needs + "; the cluster has room for 0; not counted: 2 node(s) were unschedulable, 1 node(s) with: no port", podgang.RefusedNodes,
		},
		{
			lack: hosts(podgang.Fragmented, "block", podgang.Shortfall{PerGroup: 2, GroupLevel: "rack"}),
			want: "g needs 6 groups, each of 2 hosts (8 nvidia.com/gpu each) in one rack, in one block; the best block has room for 0",
		},
		{
			lack: podgang.Lack{Reason: podgang.InsufficientCapacity, Group: "g", Room: &podgang.Shortfall{Need: 1, Unit: podgang.Pod, Each: topology.Resources{"cpu": 500, "memory": 1 << 30}}},
			want: "g needs 1 pod (500m cpu, 1Gi memory); the cluster has room for 0",
		},
		{
			lack: podgang.Lack{Reason: podgang.Reserved, Group: "g", Other: podgang.NameFor(own, "ours", "big"), Purpose: podgang.ForTurn},
			want: "g would fit, but the room is kept for gang big as it is first in line",
		},
		{
			lack: podgang.Lack{Reason: podgang.Reserved, Group: "g", Other: podgang.NameFor(own, "theirs", "secret"), Purpose: podgang.ForRepair},
			want: "g would fit, but the room is kept for a gang in another namespace to replace a lost pod",
		},
		{lack: podgang.Lack{Reason: podgang.Preempting, Group: "g", Blockers: 3}, want: "room is being made for g; pods still to leave it: 3"},
		{
			lack: podgang.Lack{Reason: podgang.FilterConflict, Group: "g", Objections: []podgang.Refusal{{Reason: "a"}, {Reason: "b"}}},
			want: "there is room for g, but the filters accept no arrangement of its pods: a, b",
		},
		{
			lack: podgang.Lack{Reason: podgang.Fragmented, Detail: "m", Budget: podgang.Name{Name: "keep"}, Barred: true, Blockers: 2},
			want: "m; preempting would make room, but PodDisruptionBudget keep forbids it; it evicts nobody for now, since its last starts came to nothing" +
				"; room is being kept for it as other pods finish (2 to go)",
		},
	} {
		if got, hint := test.lack.Message(), test.lack.Hint(); got != test.want || hint != test.hint {
			t.Errorf("got  %q, hint %q\nwant %q, hint %q", got, hint, test.want, test.hint)
		}
	}
}
