package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"coppice.dev/coppice/internal/sandbox/fleet"
	grove "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
	"coppice.dev/coppice/test/harness"
)

// run places gangs one after another, so that each one's nodes are known.
func (s *site) run(gangs ...*handGang) {
	s.t.Helper()
	for _, g := range gangs {
		s.submit(g)
		pods := 0
		for _, role := range g.roles {
			pods += role.pods
		}
		s.awaitBound(g.Name, pods)
	}
}

func TestPreemptionChoosesTheCheapestRack(t *testing.T) {
	s := newSite(t, harness.Layout{{3, 3, 3}})
	middle, high := s.priority(5, corev1.PreemptLowerPriority), s.priority(10, corev1.PreemptLowerPriority)
	s.run(gangOf("dear", hosts("w", 3)).in(fleet.RackLabel), gangOf("cheap", hosts("w", 2)).in(fleet.RackLabel))
	s.createPod("favoured", 8, middle, s.onHost(6))

	s.run(gangOf("urgent", hosts("w", 3).with(high)).in(fleet.RackLabel))
	s.wantIn(fleet.RackLabel, "urgent", "b0-r1")
	s.wantBound("cheap", 0)
	s.wantBound("dear", 3)
	s.wantBound("favoured", 1)
	s.awaitEvent("Pod", "cheap", "Preempted: coppice: evicted, with all of its gang, to make room")
}

func TestPreemptionTakesSurplusPodsAndThenWholeGangs(t *testing.T) {
	s := newSite(t, harness.Layout{{2, 4}})
	high := s.priority(10, corev1.PreemptLowerPriority)
	s.createJob("job", 2, 2, inRackOf("2"))
	s.awaitBound("job", 2)
	s.run(gangOf("elastic", hosts("w", 4).atLeast(3)))

	s.run(gangOf("one", hosts("w", 1).with(high)))
	s.wantBound("elastic-w-3", 0)
	s.wantBound("elastic", 3)
	s.wantBound("job", 2)

	// A pod in no gang needs only one of the Job's hosts, but the Job is no use with the other.
	s.createPod("single", 8, high)
	s.awaitBound("single", 1)
	s.awaitPodsSay("job", "needs 2 hosts")
	s.wantBound("job", 0)
	s.wantBound("elastic", 3)
}

func TestNobodyIsEvictedWithoutACompletePlan(t *testing.T) {
	s := newSite(t, harness.Layout{{3}})
	high := s.priority(10, corev1.PreemptLowerPriority)
	s.run(gangOf("low", hosts("w", 2)), gangOf("peer", hosts("w", 1).with(high)))
	s.submit(gangOf("large", hosts("w", 3).with(high)), gangOf("polite", hosts("w", 1).with(s.priority(10, corev1.PreemptNever))))
	s.awaitReason("large", "InsufficientCapacity", "")
	s.awaitReason("polite", "InsufficientCapacity", "")
	s.wantBound("low", 2)
}

func TestPreemptionHonoursDisruptionBudgets(t *testing.T) {
	s := newSite(t, harness.Layout{{2}})
	s.run(gangOf("guarded", hosts("w", 2)))
	budgets := s.Kube.PolicyV1().PodDisruptionBudgets(s.ns)
	_, err := budgets.Create(t.Context(), &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Name: "keep-one"},
		Spec: policyv1.PodDisruptionBudgetSpec{
			MinAvailable: new(intstr.FromInt32(1)), Selector: &metav1.LabelSelector{MatchLabels: map[string]string{grove.LabelPodGang: "guarded"}},
		},
	}, metav1.CreateOptions{})
	harness.Must(t, err)
	s.Eventually(t, "the budget lets one pod go", func() error {
		pdb, err := budgets.Get(t.Context(), "keep-one", metav1.GetOptions{})
		if err == nil && pdb.Status.DisruptionsAllowed != 1 {
			return fmt.Errorf("its status is %+v", pdb.Status)
		}
		return err
	})

	s.submit(gangOf("urgent", hosts("w", 1).with(s.priority(10, corev1.PreemptLowerPriority))))
	s.awaitReason("urgent", "InsufficientCapacity", "PodDisruptionBudget keep-one forbids it")
	s.wantBound("guarded", 2)

	_, err = budgets.Patch(t.Context(), "keep-one", types.MergePatchType, []byte(`{"spec":{"minAvailable":0}}`), metav1.PatchOptions{})
	harness.Must(t, err)
	s.awaitBound("urgent", 1)
	s.awaitBound("guarded", 0)
}

func TestPreemptionFreesAHostPort(t *testing.T) {
	s := newSite(t, harness.Layout{{1}})
	s.createPod("server", 0, listening, s.onHost(0))
	s.createPod("bystander", 1, s.onHost(0))
	s.run(gangOf("urgent", hosts("w", 1).of(1).with(listening, s.priority(10, corev1.PreemptLowerPriority))))
	s.wantBound("server", 0)
	s.wantBound("bystander", 1)
}

// With no kubelet, a deleted pod keeps its room until the test removes it.
func TestTheSchedulerPicksUpAfterARestart(t *testing.T) {
	t.Parallel()
	s := siteIn(t, harness.Private(t, "--without", "kubelet,controller,kube-scheduler"), harness.Layout{{2}, {2}, {3, 1}})
	in := func(block int) func(*corev1.Pod) {
		return func(pod *corev1.Pod) { pod.Spec.NodeSelector[fleet.BlockLabel] = fmt.Sprint(s.pool.Name, "-b", block) }
	}

	// A preemption is under way, and an older gang of the same priority would fit in its first freed host.
	s.run(gangOf("victim", hosts("w", 2).with(in(0))))
	s.submit(gangOf("rival", hosts("w", 1).with(in(0), s.priority(10, corev1.PreemptNever))))
	s.awaitReason("rival", "InsufficientCapacity", "")
	s.submit(gangOf("urgent", hosts("w", 2).with(in(0), s.priority(10, corev1.PreemptLowerPriority))))
	s.awaitPodsSay("urgent", "Preempting")
	s.awaitBound("victim", 0)
	if slices.ContainsFunc(s.podsNamed("urgent"), func(pod corev1.Pod) bool { return pod.Status.NominatedNodeName == "" }) {
		t.Fatal("the preemptor's pods do not name their nodes")
	}

	// An eviction has marked one member of a gang, and deleted none.
	s.run(gangOf("marked", hosts("w", 2).with(in(1))))
	s.markEvicted("marked-w-0", time.Now())

	// Another was abandoned, and its gang has had new members since.
	s.run(gangOf("spared", hosts("w", 2).of(0)))
	s.markEvicted("spared-w-0", time.Now().Add(-time.Minute))

	// A gang will get one more member, and the other rack is the tighter.
	growing := gangOf("growing", hosts("w", 2).with(in(2))).in(fleet.RackLabel)
	s.run(growing)

	s.Kill(t, "scheduler")
	s.remove("victim-w-0")
	s.createMember(growing, growing.roles[0], 2)

	s.awaitReason("rival", "Reserved", "the room is kept for gang urgent after preempting")
	s.remove("victim-w-1")
	s.awaitBound("urgent", 2)
	s.wantBound("rival", 0)
	s.awaitBound("marked", 0)
	s.Eventually(t, "the stale mark is withdrawn", func() error {
		if _, c := podutil.GetPodCondition(&s.podsNamed("spared-w-0")[0].Status, corev1.DisruptionTarget); c.Status != corev1.ConditionFalse {
			return fmt.Errorf("it is %+v", c)
		}
		return nil
	})
	s.wantBound("spared", 2)
	s.awaitBound("growing", 3)
	s.wantIn(fleet.RackLabel, "growing", "b2-r0")

	t.Run("and cuts short a year's grace", func(t *testing.T) {
		s := siteIn(t, s.Cluster, harness.Layout{{1}})
		s.fill(0)
		harness.Must(t, s.Kube.CoreV1().Pods(s.ns).Delete(t.Context(), "filler-0", *metav1.NewDeleteOptions(365 * 24 * 3600)))
		s.submit(gangOf("urgent", hosts("w", 1).with(s.priority(10, corev1.PreemptLowerPriority))))
		s.Eventually(t, "the pod has an hour", func() error {
			if grace := *s.podsNamed("filler")[0].DeletionGracePeriodSeconds; grace != 3600 {
				return fmt.Errorf("it has %d seconds", grace)
			}
			return nil
		})
	})
}

func (s *site) markEvicted(pod string, at time.Time) {
	s.t.Helper()
	mark := fmt.Sprintf(`{"status":{"conditions":[{"type":"DisruptionTarget","status":"True","reason":"PreemptionByScheduler",
		"message":"coppice: evicted, with all of its gang, for a test","lastTransitionTime":%q}]}}`, at.Format(time.RFC3339))
	_, err := s.Kube.CoreV1().Pods(s.ns).Patch(s.t.Context(), pod, types.StrategicMergePatchType, []byte(mark), metav1.PatchOptions{}, "status")
	harness.Must(s.t, err)
}

func TestNoVictimGoesUnlessAllCan(t *testing.T) {
	s := newSite(t, harness.Layout{{2}})
	s.run(gangOf("low", hosts("w", 2)))
	allow := s.deny("DELETE", "pods", fmt.Sprintf("request.namespace != '%s' || request.name != 'low-w-0'", s.ns), func() error {
		return s.Kube.CoreV1().Pods(s.ns).Delete(t.Context(), "low-w-0", metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}})
	})
	s.submit(gangOf("urgent", hosts("w", 1).with(s.priority(10, corev1.PreemptLowerPriority))))
	s.awaitPodsSay("urgent", "urgent")
	s.Consistently(t, "the victim is whole", time.Second, func() error { return s.hasBound("low", 2) })
	allow()
	s.awaitBound("urgent", 1)
	s.wantBound("low", 0)
}
