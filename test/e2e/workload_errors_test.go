package e2e

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"coppice.dev/coppice/internal/settest"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
	"coppice.dev/coppice/test/harness"
)

func TestInvalidSetSaysWhyAndRecovers(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, cluster, harness.Layout{{1}})
	w.create(settest.Set("s", settest.Clique("a", 1).Min(2)).Pack("datacenter"))

	message := w.awaitCondition("s", grovev1.ConditionAccepted, metav1.ConditionFalse).Message
	for _, field := range []string{"spec.template.cliques[0].spec.minAvailable", "spec.template.topologyConstraint.packDomain"} {
		if !strings.Contains(message, field) {
			t.Errorf("%q does not name %s", message, field)
		}
	}
	if children := w.children(); len(children) > 0 {
		t.Errorf("an invalid set has the children %v", children)
	}

	w.edit("s", func(template *grovev1.PodCliqueSetTemplateSpec) {
		template.Cliques[0].Spec.Replicas, template.TopologyConstraint.PackDomain = 2, "rack"
	})
	w.awaitAvailable("s")
	w.awaitError("s", "")

	// A bad edit takes nothing down, and lost pods still come back.
	w.edit("s", func(template *grovev1.PodCliqueSetTemplateSpec) { template.Cliques[0].Name = "A" })
	w.awaitError("s", "spec.template.cliques[0].name")
	harness.Must(t, w.Kube.CoreV1().Pods(w.ns).Delete(t.Context(), w.pod("s-0-a-1").Name, metav1.DeleteOptions{}))
	w.awaitPods("s-0-a-0", "s-0-a-1")
}

func TestMinimumRunsWhenQuotaRefusesTheRest(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, cluster, harness.Layout{{1}})
	w.kubectl("create", "quota", "few", "--hard=pods=2")
	w.create(settest.Set("s", settest.Clique("a", 4).Min(2)))

	w.awaitError("s", "exceeded quota")
	w.awaitAvailable("s")

	w.kubectl("delete", "quota", "few")
	w.awaitPods("s-0-a-0", "s-0-a-1", "s-0-a-2", "s-0-a-3")
	w.awaitError("s", "")
}

func TestRefusedPodSpecIsReportedAtEveryLevel(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, cluster, harness.Layout{{1}})
	w.create(settest.Set("s", settest.Clique("a", 1).With(func(c *grovev1.PodCliqueTemplateSpec) {
		c.Spec.PodSpec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "weights", MountPath: "/weights"}}
	})).Group("g", 1, 1, "", "a"))

	w.awaitError("s", "volumeMounts[0].name")
	w.Eventually(t, "the gang says why it has no pods", func() error {
		if gangs := fmt.Sprint(w.gangs()); !strings.Contains(gangs, "volumeMounts[0].name") {
			return fmt.Errorf("the gangs are %s", gangs)
		}
		return nil
	})

	w.edit("s", func(template *grovev1.PodCliqueSetTemplateSpec) {
		template.Cliques[0].Spec.PodSpec.Volumes = []corev1.Volume{{Name: "weights"}}
	})
	w.awaitAvailable("s")
	w.awaitError("s", "")
}

func TestStrangersObjectsAreLeftAlone(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, cluster, harness.Layout{{1}})
	w.kubectl("create", "service", "clusterip", "s-0", "--tcp=80")
	w.create(settest.Set("s", settest.Clique("a", 1)))
	w.awaitError("s", "Service s-0 exists but does not belong to this set")

	services := w.Kube.CoreV1().Services(w.ns)
	service, err := services.Get(t.Context(), "s-0", metav1.GetOptions{})
	harness.Must(t, err)
	if len(service.OwnerReferences) > 0 || service.Spec.Selector["app"] != "s-0" {
		t.Errorf("the stranger's Service was changed: %+v", service)
	}
	harness.Must(t, services.Delete(t.Context(), "s-0", metav1.DeleteOptions{}))
	w.awaitError("s", "")
}

func TestRecreatedSetTakesNothingFromItsNamesake(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, cluster, harness.Layout{{1}})
	set := settest.Set("s", settest.Clique("a", 1)).Group("g", 2, 1, "", "a")
	w.create(set)
	w.awaitPods("s-0-g-0-a-0", "s-0-g-1-a-0")
	first, second := w.pod("s-0-g-0-a-0").UID, w.pod("s-0-g-1-a-0").UID

	harness.Must(t, w.Coppice.GroveV1alpha1().PodCliqueSets(w.ns).Delete(t.Context(), "s", metav1.DeleteOptions{}))
	w.create(set)
	awaitEqual(w, "new pods run", []string{"s-0-g-0-a-0", "s-0-g-1-a-0"}, func() []string {
		return w.hostnames(func(pod *corev1.Pod) bool {
			return pod.UID != first && pod.UID != second && pod.Status.Phase == corev1.PodRunning
		})
	})
	w.awaitPods("s-0-g-0-a-0", "s-0-g-1-a-0")
	w.awaitError("s", "")
}
