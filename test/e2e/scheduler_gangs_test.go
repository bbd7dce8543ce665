package e2e

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"coppice.dev/coppice/internal/sandbox/fleet"
	"coppice.dev/coppice/test/harness"
)

func TestNodesFreedOneAtATimeBindNothingUntilTheMinimumFits(t *testing.T) {
	s := newSite(t, harness.Layout{{5}})
	s.fill(0, 1, 2, 3, 4)
	s.submit(gangOf("g", hosts("leader", 1), hosts("worker", 4).atLeast(3)).in(fleet.RackLabel))

	for free := range 4 {
		s.awaitReason("g", "InsufficientCapacity", fmt.Sprint("has room for ", free))
		s.awaitPodsSay("g", "InsufficientCapacity: g needs 4 hosts (8 nvidia.com/gpu each) in one rack")
		s.wantBound("g", 0)
		s.remove(fmt.Sprint("filler-", free))
	}
	s.awaitReason("g", "Scheduled", "")
	s.wantBound("g-leader", 1)
	s.wantBound("g-worker", 3)

	s.awaitPodsSay("g-worker-3", "DomainFull: the gang has its minimum")
	s.remove("filler-4")
	s.awaitBound("g", 5)
}

func TestCompetingGangsNeverDeadlock(t *testing.T) {
	// Any two gangs would fit if each took part of the room, and neither could start.
	const gangs, size = 6, 3
	s := newSite(t, harness.Layout{{5}})
	var waiting []*handGang
	for i := range gangs {
		waiting = append(waiting, gangOf(fmt.Sprint("g", i), hosts("w", size)))
		s.declare(waiting[i])
	}
	for pod := range size {
		for _, g := range waiting {
			s.createMember(g, g.roles[0], pod)
		}
	}

	for len(waiting) > 0 {
		var winner int
		s.Eventually(t, "one gang is bound", func() error {
			for i, g := range waiting {
				if winner = i; s.hasBound(g.Name, size) == nil {
					return nil
				}
			}
			return fmt.Errorf("none of %d is", len(waiting))
		})
		done := waiting[winner]
		waiting = append(waiting[:winner], waiting[winner+1:]...)
		for _, g := range waiting {
			s.awaitReason(g.Name, "InsufficientCapacity", "room for 2")
			s.wantBound(g.Name, 0)
		}
		s.remove(done.Name)
	}
}

func TestAWaitingGangHoldsNothing(t *testing.T) {
	s := newSite(t, harness.Layout{{4, 4}})
	s.submit(gangOf("big", hosts("w", 5)).in(fleet.RackLabel))
	s.awaitReason("big", "NeverFits", "big needs 5 hosts (8 nvidia.com/gpu each) in one rack; even with nothing else running")
	s.awaitPodsSay("big", "NeverFits: big needs 5 hosts")

	s.submit(gangOf("small", hosts("w", 7)))
	s.createPod("loner", 8)
	s.awaitBound("small", 7)
	s.awaitBound("loner", 1)
	s.wantBound("big", 0)
}

func TestMinimumsGoBeforeSurplusPods(t *testing.T) {
	s := newSite(t, harness.Layout{{6}})
	s.fill(2, 3, 4, 5)
	s.submit(gangOf("older", hosts("w", 6).atLeast(2)))
	s.awaitPodsSay("older-w-5", "the gang has its minimum")
	s.submit(gangOf("younger", hosts("w", 1)), gangOf("youngest", hosts("w", 1)))
	s.awaitReason("youngest", "InsufficientCapacity", "")

	s.remove("filler-2")
	s.awaitBound("younger", 1)
	s.remove("filler-3")
	s.awaitBound("youngest", 1)
	s.wantBound("older", 2)
	s.remove("filler")
	s.awaitBound("older", 4)
}

func TestHigherPriorityGoesFirst(t *testing.T) {
	s := newSite(t, harness.Layout{{1}}, cordoned)
	high := s.priority(10, corev1.PreemptNever)
	s.submit(gangOf("low", hosts("w", 1)))
	s.createPod("loner", 8, s.priority(5, corev1.PreemptNever))
	s.submit(gangOf("high", hosts("w", 1).with(high)))
	s.awaitReason("high", "NeverFits", "1 node(s) were unschedulable")
	s.awaitPodsSay("loner", "unschedulable")

	s.uncordon(0)
	s.awaitBound("high", 1)
	s.awaitReason("low", "InsufficientCapacity", "")
	s.wantBound("loner", 0)
}

func TestAGangWaitsForItsPodsAndItsPodGang(t *testing.T) {
	s := newSite(t, harness.Layout{{3}})
	gated := hosts("b", 1).with(func(pod *corev1.Pod) {
		pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "example.com/quota"}}
	})
	g := gangOf("g", hosts("a", 2), gated)

	s.createMember(g, g.roles[0], 0)
	s.awaitPodsSay("g", "WaitingForPods: PodGang g does not exist")
	s.declare(g)
	s.awaitReason("g", "WaitingForPods", "a has 1 of the 2 pods that it needs")
	s.createMember(g, g.roles[0], 1)
	s.createMember(g, gated, 0)
	s.awaitReason("g", "WaitingForPods", "example.com/quota")
	s.wantBound("g", 0)

	_, err := s.Kube.CoreV1().Pods(s.ns).Patch(t.Context(), "g-b-0", types.MergePatchType, []byte(`{"spec":{"schedulingGates":null}}`), metav1.PatchOptions{})
	harness.Must(t, err)
	s.awaitBound("g", 3)
}

func TestMembersAreFoundByReference(t *testing.T) {
	s := newSite(t, harness.Layout{{2}})
	g := gangOf("g", hosts("w", 3).with(func(pod *corev1.Pod) { pod.Labels = nil }))
	s.declare(g)
	s.awaitReason("g", "WaitingForPods", "w has 0 of the 3")
	for i := range 3 {
		s.createMember(g, g.roles[0], i)
	}
	s.awaitReason("g", "NeverFits", "")
	s.wantBound("g", 0)

	// Without the PodGang they are in no gang, and go one by one.
	harness.Must(t, s.Coppice.SchedulerV1alpha1().PodGangs(s.ns).Delete(t.Context(), "g", metav1.DeleteOptions{}))
	s.awaitBound("g", 2)
}

func TestAnInvalidGangSaysWhatToChange(t *testing.T) {
	s := newSite(t, harness.Layout{{3}})
	s.submit(gangOf("g", hosts("a", 1), hosts("b", 1), hosts("c", 1)).grouping(fleet.RackLabel, "a", "b").grouping(fleet.RackLabel, "b", "c"))
	s.awaitReason("g", "InvalidGang", "spec.topologyConstraintGroupConfigs[1].podGroupNames")
	s.awaitPodsSay("g", "partly overlaps a+b")

	patch := []byte(`[{"op":"remove","path":"/spec/topologyConstraintGroupConfigs/1"}]`)
	_, err := s.Coppice.SchedulerV1alpha1().PodGangs(s.ns).Patch(t.Context(), "g", types.JSONPatchType, patch, metav1.PatchOptions{})
	harness.Must(t, err)
	s.awaitBound("g", 3)

	s.createMember(gangOf("g"), hosts("typo", 1).of(0), 0)
	s.awaitPodsSay("g-typo", "has no role for this pod")
}

func TestPodsInNoGangFillHostsInUse(t *testing.T) {
	s := newSite(t, harness.Layout{{4}})
	for i := range 4 {
		s.createPod(fmt.Sprint("loner-", i), 2)
	}
	s.awaitBound("loner", 4)
	s.wantTogether(corev1.LabelHostname, "loner")
}
