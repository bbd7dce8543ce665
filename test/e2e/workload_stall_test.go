package e2e

import (
	"maps"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"coppice.dev/coppice/internal/sandbox/fleet"
	"coppice.dev/coppice/internal/workload/settest"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
	"coppice.dev/coppice/test/harness"
)

func (w *workspace) awaitBreach(clique string) {
	w.t.Helper()
	awaitEqual(w, clique+" is breached", "True "+grovev1.ReasonScheduledReplicasBelowMinAvailable, func() string {
		return stateOfCondition(w.clique(clique).Status.Conditions, grovev1.ConditionMinAvailableBreached)
	})
}

func TestUnschedulableTemplateIsNotSpreadByHealing(t *testing.T) {
	t.Parallel()
	for broken, routers := range map[string]int32{"router": 2, "engine": 1} {
		t.Run(broken, func(t *testing.T) {
			t.Parallel()
			w := newWorkspace(t, cluster, harness.Layout{{1}})
			brisk := func(c *grovev1.PodCliqueTemplateSpec) { c.Spec.PodSpec.TerminationGracePeriodSeconds = new(int64(1)) }
			w.create(settest.Set("s", settest.Clique("router", routers).With(brisk), settest.Clique("engine", 1)).
				Group("g", 3, 1, "", "engine").HealAfter(3 * time.Second))
			w.awaitPhases(phases{"s-0": "Running", "s-0-g-0": "Running", "s-0-g-1": "Running"})
			w.awaitAvailable("s")
			before := w.podUIDs()

			w.edit("s", func(template *grovev1.PodCliqueSetTemplateSpec) {
				template.Clique(broken).Spec.PodSpec.NodeSelector["mistyped"] = "true"
			})
			w.awaitCondition("s", grovev1.ConditionUpdateStalled, metav1.ConditionTrue)
			if broken == "engine" {
				w.deletePod(w.pod("s-0-router-0"))
			}
			w.awaitBreach("s-0-router")
			w.keepsPods(7 * time.Second)

			w.edit("s", func(template *grovev1.PodCliqueSetTemplateSpec) {
				delete(template.Clique(broken).Spec.PodSpec.NodeSelector, "mistyped")
			})
			w.awaitUpdated("s")
			w.checkKept(before, func(hostname string) bool { return hostname == "s-0-g-1-engine-0" || hostname == "s-0-g-2-engine-0" })
		})
	}
}

func TestStallKeepsOldUnitsOnTheOldTemplate(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, cluster, harness.Layout{{1}})
	w.create(settest.Set("s", settest.Clique("a", 3).Min(1), settest.Clique("b", 1)).Group("g", 4, 1, "", "b"))
	w.awaitPhases(phases{"s-0": "Running", "s-0-g-0": "Running", "s-0-g-1": "Running", "s-0-g-2": "Running"})
	w.awaitAvailable("s")
	all := slices.Sorted(maps.Keys(w.podUIDs()))
	w.release("s", "bad", "a", "b")
	w.awaitCondition("s", grovev1.ConditionUpdateStalled, metav1.ConditionTrue)
	bad := w.hostnames(runs("bad"))
	old := slices.DeleteFunc(slices.Clone(all), func(hostname string) bool { return slices.Contains(bad, hostname) })

	before := w.podUIDs()
	w.Stage(t, w.pod(old[0]), fleet.Unready)
	w.Stage(t, w.pod("s-0-g-1-b-0"), fleet.Unready)
	w.deletePod(w.pod(old[1]))
	w.deletePod(w.pod("s-0-g-2-b-0"))
	w.kubectl("delete", "pclq/s-0-g-3-b", "--wait=false")
	w.awaitReplaced(before, old[1], "s-0-g-2-b-0", "s-0-g-3-b-0")
	w.keepsPods(3 * time.Second)
	w.awaitVersion("bad", bad...)

	w.release("s", "v2", "a", "b")
	w.awaitUpdated("s")
	w.awaitVersion("v2", all...)
}

func TestWaitingReplicaKeepsItsRevisionWithoutItsService(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, cluster, harness.Layout{{1}})
	w.create(settest.Set("s", settest.Clique("a", 1), settest.Clique("same", 1)).Replicas(2))
	w.awaitAvailable("s")
	first := *w.set("s").Status.CurrentGenerationHash
	w.release("s", "bad", "a")
	w.awaitVersion("bad", "s-0-a-0")
	before := w.podUIDs()

	w.kubectl("delete", "service/s-1", "--wait=false")
	awaitEqual(w, "the Service returns with its revision", first, func() string {
		service, err := w.Kube.CoreV1().Services(w.ns).Get(t.Context(), "s-1", metav1.GetOptions{})
		if err != nil {
			service = &corev1.Service{}
		}
		return service.Annotations[grovev1.AnnotationRevision]
	})
	w.kubectl("delete", "pclq/s-1-a", "--wait=false")
	w.awaitReplaced(before, "s-1-a-0")
	w.awaitVersion("bad", "s-0-a-0")
}
