package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/sets"

	"coppice.dev/coppice/internal/sandbox/fleet"
	"coppice.dev/coppice/internal/workload/settest"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
	schedulerv1 "coppice.dev/coppice/pkg/apis/scheduler/v1alpha1"
	"coppice.dev/coppice/test/harness"
)

type phases = map[string]schedulerv1.PodGangPhase

func (w *workspace) children() []string {
	return slices.DeleteFunc(strings.Fields(w.kubectl("get", "pclq,pcsg,pg,svc,pods", "--output=name")),
		func(name string) bool { return !strings.Contains(name, "/") })
}

func TestSetRunsPackedAndLeavesNothing(t *testing.T) {
	t.Parallel()
	// Only the second block has room for the scaled gang as well as the base.
	w := newWorkspace(t, cluster, harness.Layout{{3}, {3, 3}})
	w.create(settest.Set("llm", settest.Clique("router", 1), settest.Clique("lead", 1).GPUs(8), settest.Clique("work", 2).GPUs(8)).
		Pack("block").Group("fill", 2, 1, "rack", "lead", "work"))

	w.kubectl("wait", "--for=condition=Available", "pcs/llm", "--timeout=90s")
	w.awaitPods("llm-0-router-0",
		"llm-0-fill-0-lead-0", "llm-0-fill-0-work-0", "llm-0-fill-0-work-1",
		"llm-0-fill-1-lead-0", "llm-0-fill-1-work-0", "llm-0-fill-1-work-1")
	w.awaitPhases(phases{"llm-0": "Running", "llm-0-fill-0": "Running"})

	blocks, copiesInRacks := sets.New[string](), sets.New[string]()
	for _, pod := range w.pods() {
		blocks.Insert(w.pool.Domain(pod.Spec.NodeName, fleet.BlockLabel))
		if index, member := pod.Labels[grovev1.LabelScalingGroupReplicaIndex]; member {
			copiesInRacks.Insert(index + " " + w.pool.Domain(pod.Spec.NodeName, fleet.RackLabel))
		}
	}
	if len(blocks) != 1 || len(copiesInRacks) != 2 {
		t.Errorf("want one block and a rack for each copy, got %v and %v", sets.List(blocks), sets.List(copiesInRacks))
	}

	awaitEqual(w, "both writers' conditions stand", []string{"Initialized", "Ready", "Scheduled"}, func() (holding []string) {
		for _, condition := range w.gangs()[0].Status.Conditions {
			if condition.Status == metav1.ConditionTrue {
				holding = append(holding, condition.Type)
			}
		}
		return holding
	})
	awaitEqual(w, "every level reports", "llm 1 1 1,llm-0-fill 2 2 2,", func() string {
		return w.kubectl("get", "pcs,pcsg", "--output=jsonpath={range .items[*]}{.metadata.name} {.status.replicas} {.status.availableReplicas} {.status.updatedReplicas},{end}")
	})
	service, err := w.Kube.CoreV1().Services(w.ns).Get(t.Context(), "llm-0", metav1.GetOptions{})
	harness.Must(t, err)
	selected, err := w.Kube.CoreV1().Pods(w.ns).List(t.Context(), metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(metav1.SetAsLabelSelector(service.Spec.Selector))})
	harness.Must(t, err)
	if service.Spec.ClusterIP != corev1.ClusterIPNone || !service.Spec.PublishNotReadyAddresses || len(selected.Items) != 7 {
		t.Errorf("want a headless Service that publishes 7 pods, got %d from %+v", len(selected.Items), service.Spec)
	}

	w.kubectl("delete", "pcs", "llm")
	awaitEqual(w, "nothing is left", nil, w.children)
}

func TestScaledGangsAreCreatedBeforeTheirBase(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, cluster, harness.Layout{{1}})
	events, err := w.Coppice.SchedulerV1alpha1().PodGangs(w.ns).Watch(t.Context(), metav1.ListOptions{ResourceVersion: w.gangListVersion()})
	harness.Must(t, err)
	defer events.Stop()
	w.create(settest.Set("s", settest.Clique("c", 2)).Group("g", 4, 1, "", "c"))

	created := map[string]string{}
	for event := range events.ResultChan() {
		gang := event.Object.(*schedulerv1.PodGang)
		if _, seen := created[gang.Name]; !seen {
			created[gang.Name] = gang.ResourceVersion
			if refs := gang.Spec.PodGroups[0].PodReferences; len(refs) != 2 {
				t.Errorf("%s was created with the pods %v, want both", gang.Name, refs)
			}
		}
		if len(created) == 4 {
			break
		}
	}
	for _, scaled := range []string{"s-0-g-0", "s-0-g-1", "s-0-g-2"} {
		if order, err := resourceversion.CompareResourceVersion(created[scaled], created["s-0"]); err != nil || order >= 0 {
			t.Errorf("%s was not created before its base: %v", scaled, created)
		}
	}
}

func (w *workspace) gangListVersion() string {
	list, err := w.Coppice.SchedulerV1alpha1().PodGangs(w.ns).List(w.t.Context(), metav1.ListOptions{})
	harness.Must(w.t, err)
	return list.ResourceVersion
}

func TestScalingKeepsIndicesAndSurvivors(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, cluster, harness.Layout{{1}})
	w.create(settest.Set("s", settest.Clique("a", 3).Min(1), settest.Clique("b", 1)).Group("g", 1, 1, "", "b"))
	w.awaitPods("s-0-a-0", "s-0-a-1", "s-0-a-2", "s-0-g-0-b-0")
	survivor := w.pod("s-0-a-0").UID

	w.scale("pclq/s-0-a", 1)
	w.scale("pcsg/s-0-g", 3)
	w.awaitPods("s-0-a-0", "s-0-g-0-b-0", "s-0-g-1-b-0", "s-0-g-2-b-0")

	// A new generation of the set must not undo either.
	w.scale("pcs/s", 2)
	w.scale("pcsg/s-0-g", 0)
	w.awaitPods("s-0-a-0", "s-1-a-0", "s-1-a-1", "s-1-a-2", "s-1-g-0-b-0")
	w.awaitPhases(phases{"s-0": "Running", "s-1": "Running"})
	w.awaitAvailable("s")

	w.scale("pcs/s", 1)
	w.edit("s", func(template *grovev1.PodCliqueSetTemplateSpec) { template.Cliques[0].Spec.Replicas = 2 })
	w.awaitPods("s-0-a-0", "s-0-a-1")
	awaitEqual(w, "the second replica is gone", nil, func() []string {
		return slices.DeleteFunc(w.children(), func(name string) bool { return !strings.Contains(name, "/s-1") })
	})
	if w.pod("s-0-a-0").UID != survivor {
		t.Error("scaling restarted a pod that stayed")
	}
}

func TestLostChildrenAreReplaced(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, cluster, harness.Layout{{1}})
	w.create(settest.Set("s", settest.Clique("a", 3)))
	w.awaitAvailable("s")
	deleted, failed, kept := w.pod("s-0-a-0"), w.pod("s-0-a-1"), w.pod("s-0-a-2")

	harness.Must(t, w.Kube.CoreV1().Pods(w.ns).Delete(t.Context(), deleted.Name, metav1.DeleteOptions{}))
	w.Stage(t, failed, fleet.Failed)
	awaitEqual(w, "new pods run under the old hostnames", []string{"s-0-a-0", "s-0-a-1"}, func() []string {
		return w.hostnames(func(pod *corev1.Pod) bool {
			return pod.UID != deleted.UID && pod.UID != failed.UID && pod.UID != kept.UID && pod.Status.Phase == corev1.PodRunning
		})
	})
	w.awaitPods("s-0-a-0", "s-0-a-1", "s-0-a-2")

	w.kubectl("delete", "svc/s-0", "pg/s-0", "--wait=false")
	w.awaitPhases(phases{"s-0": "Running"})
	w.Eventually(t, "the Service is back", func() error {
		_, err := w.Kube.CoreV1().Services(w.ns).Get(t.Context(), "s-0", metav1.GetOptions{})
		return err
	})

	w.Stage(t, kept, fleet.Unready)
	w.awaitCondition("s", grovev1.ConditionAvailable, metav1.ConditionFalse)
	clique, err := w.Coppice.GroveV1alpha1().PodCliques(w.ns).Get(t.Context(), "s-0-a", metav1.GetOptions{})
	harness.Must(t, err)
	if !meta.IsStatusConditionTrue(clique.Status.Conditions, grovev1.ConditionMinAvailableBreached) {
		t.Errorf("want a breach, got %+v", clique.Status)
	}
}

func TestPodsThatFinishAreKept(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, cluster, harness.Layout{{1}})
	never := func(c *grovev1.PodCliqueTemplateSpec) { c.Spec.PodSpec.RestartPolicy = corev1.RestartPolicyNever }
	w.create(settest.Set("job", settest.Clique("a", 1).With(never)).Replicas(2))
	w.awaitAvailable("job")
	w.Stage(t, w.pod("job-0-a-0"), fleet.Succeeded)
	w.Stage(t, w.pod("job-1-a-0"), fleet.Failed)
	w.awaitPhases(phases{"job-0": "Succeeded", "job-1": "Failed"})
	w.awaitPods("job-0-a-0", "job-1-a-0")
}

func TestOtherSchedulersGetTheGate(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, cluster, harness.Layout{{1}})
	theirs := corev1.PodSchedulingGate{Name: "example.com/hold"}
	hold := func(c *grovev1.PodCliqueTemplateSpec) {
		c.Spec.PodSpec.SchedulingGates = []corev1.PodSchedulingGate{theirs}
	}
	w.create(settest.Set("s",
		settest.Clique("a", 1).Scheduler(corev1.DefaultSchedulerName).With(hold),
		settest.Clique("b", 1).Scheduler(corev1.DefaultSchedulerName),
	).Group("g", 2, 1, "", "b"))

	// The user's own gate keeps the base from being scheduled, and so the scaled gang waits.
	w.awaitPhases(phases{"s-0": "Pending", "s-0-g-0": "Pending"})
	awaitEqual(w, "only the base has lost our gate", []string{"s-0-a-0 " + theirs.Name, "s-0-g-1-b-0 " + grovev1.SchedulingGate}, func() (gates []string) {
		for _, pod := range w.pods() {
			for _, gate := range pod.Spec.SchedulingGates {
				gates = append(gates, fmt.Sprint(pod.Spec.Hostname, " ", gate.Name))
			}
		}
		return gates
	})

	w.kubectl("patch", "pod", w.pod("s-0-a-0").Name, "--type=merge", `--patch={"spec":{"schedulingGates":null}}`)
	w.awaitPhases(phases{"s-0": "Running", "s-0-g-0": "Running"})
	for _, gang := range w.gangs() {
		if !meta.IsStatusConditionTrue(gang.Status.Conditions, schedulerv1.ConditionScheduled) {
			t.Errorf("%s is not reported as scheduled: %+v", gang.Name, gang.Status)
		}
	}
}
