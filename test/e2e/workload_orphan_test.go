package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"coppice.dev/coppice/internal/workload/settest"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
	"coppice.dev/coppice/test/harness"
)

// ownership lists each child by kind, name and UID, with the kind of its owner.
func (w *workspace) ownership(kinds string) []string {
	return strings.Fields(w.kubectl("get", kinds,
		`--output=jsonpath={range .items[*]}{.kind}/{.metadata.name}/{.metadata.uid}/{.metadata.ownerReferences[*].kind} {end}`))
}

func TestOrphansAreAdoptedWithNoRestart(t *testing.T) {
	t.Parallel()
	const kinds = "pclq,pcsg,pg,svc,hpa,controllerrevisions,pods"
	w := newWorkspace(t, cluster, harness.Layout{{1}})
	set := settest.Set("s", settest.Clique("a", 2).With(func(c *grovev1.PodCliqueTemplateSpec) {
		c.Spec.ScaleConfig = &grovev1.AutoScalingConfig{MaxReplicas: 3}
	}), settest.Clique("b", 1)).Replicas(2).Group("g", 2, 1, "", "b")
	w.create(set)
	w.awaitAvailable("s")
	w.edit("s", func(template *grovev1.PodCliqueSetTemplateSpec) {
		template.Clique("a").Annotations = map[string]string{grovev1.AnnotationRestartedAt: "2026-01-01T00:00:00Z"}
	})
	awaitEqual(w, "a restart has reached the pods", 4, func() int {
		return len(w.hostnames(func(pod *corev1.Pod) bool { return pod.Annotations[grovev1.AnnotationRestartedAt] != "" }))
	})
	w.awaitUpdated("s")
	w.scale("pcsg/s-0-g", 3)
	w.awaitPhases(phases{"s-0": "Running", "s-0-g-0": "Running", "s-0-g-1": "Running", "s-1": "Running", "s-1-g-0": "Running"})

	// Earlier releases did not sort a revision's keys.
	revisions := w.Kube.AppsV1().ControllerRevisions(w.ns)
	unsorted, err := revisions.Get(t.Context(), "s-"+*w.set("s").Status.CurrentGenerationHash, metav1.GetOptions{})
	harness.Must(t, err)
	w.kubectl("patch", "controllerrevision/"+unsorted.Name, "--type=strategic", `--patch={"metadata":{"annotations":{"patched":"true"}}}`)
	unsorted.ObjectMeta = metav1.ObjectMeta{Name: "s-0123456789abcdef", Labels: unsorted.Labels, OwnerReferences: unsorted.OwnerReferences}
	unsorted.Revision, unsorted.Data.Raw = 0, []byte(`{"pods":{"a":{"metadata":{},"spec":{"containers":[{"name":"main","image":"example.invalid/older"}]}}}}`)
	_, err = revisions.Create(t.Context(), unsorted, metav1.CreateOptions{})
	harness.Must(t, err)
	before := w.ownership(kinds)

	w.kubectl("delete", "pcs/s", "--cascade=orphan", "--timeout=60s")
	w.create(set)
	awaitEqual(w, "the same children have owners again", before, func() []string { return w.ownership(kinds) })
	w.awaitAvailable("s")
	w.awaitError("s", "")
	w.keepsPods(2 * time.Second)

	before = w.ownership("pods")
	w.kubectl("delete", "pclq/s-0-a", "pcsg/s-1-g", "--cascade=orphan", "--wait=false")
	w.keepsPods(3 * time.Second)
	awaitEqual(w, "the pods have owners again", before, func() []string { return w.ownership("pods") })

	// What was adopted is scaled away and deleted like any child.
	w.kubectl("delete", "pcs/s", "--cascade=orphan", "--timeout=60s")
	w.create(set.Replicas(1))
	w.awaitPods("s-0-a-0", "s-0-a-1", "s-0-g-0-b-0", "s-0-g-1-b-0", "s-0-g-2-b-0")
	w.kubectl("delete", "pcs/s", "--wait=false")
	awaitEqual(w, "nothing is left", nil, func() []string {
		return slices.DeleteFunc(w.ownership(kinds), func(line string) bool { return !strings.Contains(line, "/") })
	})
}

func TestOrphansRollInTurnToAnotherTemplate(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, cluster, harness.Layout{{1}})
	w.create(settest.Set("s", settest.Clique("a", 1)).Replicas(2))
	w.awaitAvailable("s")
	before, history := w.podUIDs(), w.podHistory()
	w.kubectl("delete", "pcs/s", "--cascade=orphan", "--timeout=60s")

	w.create(settest.Set("s", settest.Clique("a", 1).With(func(c *grovev1.PodCliqueTemplateSpec) {
		c.Spec.PodSpec.Containers[0].Image += ":v2"
	})).Replicas(2))
	w.awaitOnly("v2", "s-0-a-0", "s-1-a-0")
	w.awaitUpdated("s")
	checkOneAtATime(t, before, history())
}
