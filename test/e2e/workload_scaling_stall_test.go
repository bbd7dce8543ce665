package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"coppice.dev/coppice/internal/sandbox/fleet"
	"coppice.dev/coppice/internal/workload/settest"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
	"coppice.dev/coppice/test/harness"
)

// awaitOnly waits until these are all the pods, and Ready on a version.
func (w *workspace) awaitOnly(version string, hostnames ...string) {
	w.t.Helper()
	var want []string
	for _, hostname := range hostnames {
		want = append(want, hostname+" "+version+" Ready")
	}
	awaitEqual(w, "just these pods serve", want, func() (got []string) {
		for _, pod := range w.pods() {
			got = append(got, pod.Spec.Hostname+" "+versionOf(&pod)+map[bool]string{true: " Ready"}[podutil.IsPodReady(&pod)])
		}
		return got
	})
}

// checkAlwaysServed fails the test if at some moment no pod was Ready, or two had one hostname.
func checkAlwaysServed(t *testing.T, before []corev1.Pod, history []*corev1.Pod) {
	t.Helper()
	live := map[types.UID]*corev1.Pod{}
	for i := range before {
		live[before[i].UID] = &before[i]
	}
	for _, pod := range history {
		if live[pod.UID] = pod; pod.DeletionTimestamp != nil {
			delete(live, pod.UID)
		}
		var hostnames []string
		serving := false
		for _, other := range live {
			if slices.Contains(hostnames, other.Spec.Hostname) {
				t.Fatalf("two pods were %s", other.Spec.Hostname)
			}
			hostnames, serving = append(hostnames, other.Spec.Hostname), serving || podutil.IsPodReady(other)
		}
		if !serving {
			t.Fatalf("none of %v was Ready", hostnames)
		}
	}
}

func awaitTrial(w *workspace, withdrawn bool) {
	w.t.Helper()
	awaitEqual(w, "whether the template is withdrawn", withdrawn, func() bool { return w.set("s").Status.RollingUpdateProgress.Trial.WithdrawnAt != nil })
}

func TestScalingAStalledUpdateKeepsWhatWorks(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		set              *settest.SetBuilder
		object, hostname string
	}{
		"pods":     {settest.Set("s", settest.Clique("a", 1)), "pclq/s-0-a", "s-0-a-#"},
		"copies":   {settest.Set("s", settest.Clique("a", 1)).Group("g", 1, 1, "", "a"), "pcsg/s-0-g", "s-0-g-#-a-0"},
		"replicas": {settest.Set("s", settest.Clique("a", 1)).Group("g", 1, 1, "", "a"), "pcs/s", "s-#-g-0-a-0"},
	} {
		var all []string
		for _, index := range []string{"0", "1", "2", "3"} {
			all = append(all, strings.Replace(c.hostname, "#", index, 1))
		}
		stalled := func(t *testing.T) *workspace {
			w := newWorkspace(t, cluster, harness.Layout{{1}})
			w.create(c.set)
			w.awaitAvailable("s")
			w.scale(c.object, 3)
			w.awaitOnly("", all[:3]...)
			w.awaitAvailable("s")
			w.release("s", "bad", "a")
			w.awaitCondition("s", grovev1.ConditionUpdateStalled, metav1.ConditionTrue)
			w.awaitVersion("bad", all[0])
			return w
		}
		t.Run(name+" in", func(t *testing.T) {
			t.Parallel()
			w := stalled(t)
			before, history := w.pods(), w.podHistory()
			w.scale(c.object, 1)
			awaitEqual(w, "one pod stands in", all[:2], func() []string { return w.hostnames(func(*corev1.Pod) bool { return true }) })
			w.keepsPods(3 * time.Second)

			// The template was only slow.
			w.Stage(t, w.pod(all[0]), fleet.Healthy)
			w.awaitUpdated("s")
			w.awaitOnly("bad", all[0])
			checkAlwaysServed(t, before, history())
		})
		t.Run(name+" out, and to zero", func(t *testing.T) {
			t.Parallel()
			w := stalled(t)
			w.scale(c.object, 4)
			w.awaitVersion("", all[1:]...)
			w.awaitReady(3)

			w.scale(c.object, 0)
			w.awaitOnly("")
			awaitEqual(w, "the template is withdrawn", "True "+grovev1.ReasonTemplateWithdrawn, func() string {
				return stateOfCondition(w.set("s").Status.Conditions, grovev1.ConditionUpdateStalled)
			})
			w.scale(c.object, 2)
			w.awaitOnly("", all[:2]...)
			w.keepsPods(3 * time.Second)

			before := w.podUIDs()
			w.release("s", "", "a")
			w.awaitUpdated("s")
			w.awaitReplaced(before)
		})
		t.Run(name+" to zero, and out twice", func(t *testing.T) {
			t.Parallel()
			w := stalled(t)
			w.scale(c.object, 0)
			w.awaitOnly("")
			awaitTrial(w, true)
			w.scale(c.object, 1)
			w.awaitOnly("", all[0])
			awaitTrial(w, false)

			// A lost pod returns as it was, and only one that is added tries the template again.
			lost := w.podUIDs()
			harness.Must(t, w.Kube.CoreV1().Pods(w.pod(all[0]).Namespace).Delete(t.Context(), w.pod(all[0]).Name, metav1.DeleteOptions{}))
			w.awaitReplaced(lost, all[0])
			w.awaitOnly("", all[0])
			w.keepsPods(3 * time.Second)
			w.scale(c.object, 3)
			w.awaitVersion("bad", all[1])
			w.awaitReady(2)

			for _, i := range []int{1, 0, 2} {
				awaitEqual(w, "it is the turn of "+all[i], true, func() bool { return slices.Contains(w.hostnames(runs("bad")), all[i]) })
				w.Stage(t, w.pod(all[i]), fleet.Healthy)
			}
			w.awaitUpdated("s")
			w.awaitOnly("bad", all[:3]...)
		})
	}
}

func TestAServerThatExitsWellIsReplaced(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, cluster, harness.Layout{{1}})
	w.create(settest.Set("s", settest.Clique("a", 2)))
	w.awaitAvailable("s")
	before := w.podUIDs()
	for _, pod := range w.pods() {
		w.Stage(t, &pod, fleet.Succeeded)
	}
	w.awaitReplaced(before, "s-0-a-0", "s-0-a-1")
	w.awaitPhases(phases{"s-0": "Running"})
}
