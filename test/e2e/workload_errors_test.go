package e2e

import (
	"errors"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"coppice.dev/coppice/internal/workload/settest"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
	schedulerv1 "coppice.dev/coppice/pkg/apis/scheduler/v1alpha1"
	"coppice.dev/coppice/test/harness"
)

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

func TestSetSaysWhyItsGangWaits(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, cluster, harness.Layout{{1}})
	w.create(settest.Set("s", settest.Clique("a", 2).GPUs(8)))
	w.Eventually(t, "the set quotes its gang", func() error {
		message := w.awaitCondition("s", grovev1.ConditionAvailable, metav1.ConditionFalse).Message
		for _, gang := range w.gangs() {
			scheduled := meta.FindStatusCondition(gang.Status.Conditions, schedulerv1.ConditionScheduled)
			if scheduled != nil && strings.HasSuffix(message, "PodGang s-0 is not scheduled ("+scheduled.Reason+"): "+scheduled.Message) {
				return nil
			}
		}
		return errors.New(message)
	})
}
