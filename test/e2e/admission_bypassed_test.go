package e2e

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"coppice.dev/coppice/internal/workload/settest"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
	"coppice.dev/coppice/test/harness"
)

// A set can get in while no webhook is installed. These tests show what becomes of it.

func TestInvalidSetSaysWhyAndRecovers(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, cluster, harness.Layout{{1}})
	w.BypassWebhooks(t, w.ns)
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

func TestRefusedPodSpecIsReportedAtEveryLevel(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, cluster, harness.Layout{{1}})
	w.BypassWebhooks(t, w.ns)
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
