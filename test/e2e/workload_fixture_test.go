package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"coppice.dev/coppice/internal/workload/settest"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
	schedulerv1 "coppice.dev/coppice/pkg/apis/scheduler/v1alpha1"
	"coppice.dev/coppice/test/harness"
)

// workspace is one test's namespace and nodes.
type workspace struct {
	*harness.Cluster
	t    *testing.T
	ns   string
	pool *harness.Pool
}

func newWorkspace(t *testing.T, c *harness.Cluster, layout harness.Layout) *workspace {
	return &workspace{Cluster: c, t: t, ns: c.Namespace(t), pool: c.Pool(t, layout)}
}

func (w *workspace) create(builder *settest.SetBuilder) {
	w.t.Helper()
	set := builder.Build()
	set.Namespace, set.UID = w.ns, ""
	for i := range set.Spec.Template.Cliques {
		w.pool.Confine(&set.Spec.Template.Cliques[i].Spec.PodSpec)
	}
	_, err := w.Coppice.GroveV1alpha1().PodCliqueSets(w.ns).Create(w.t.Context(), set, metav1.CreateOptions{})
	harness.Must(w.t, err)
}

func (w *workspace) edit(name string, change func(*grovev1.PodCliqueSetTemplateSpec)) {
	w.t.Helper()
	harness.Must(w.t, retry.RetryOnConflict(wait.Backoff{Steps: 20, Duration: 10 * time.Millisecond}, func() error {
		set := w.set(name)
		change(&set.Spec.Template)
		_, err := w.Coppice.GroveV1alpha1().PodCliqueSets(w.ns).Update(w.t.Context(), set, metav1.UpdateOptions{})
		return err
	}))
}

func (w *workspace) kubectl(args ...string) string {
	w.t.Helper()
	output, err := w.Kubectl(w.t, append(args, "--namespace", w.ns)...)
	harness.Must(w.t, err)
	return output
}

func (w *workspace) scale(object string, replicas int) {
	w.t.Helper()
	w.kubectl("scale", object, fmt.Sprintf("--replicas=%d", replicas))
}

func (w *workspace) set(name string) *grovev1.PodCliqueSet {
	w.t.Helper()
	set, err := w.Coppice.GroveV1alpha1().PodCliqueSets(w.ns).Get(w.t.Context(), name, metav1.GetOptions{})
	harness.Must(w.t, err)
	return set
}

// pods returns the pods that are not being deleted.
func (w *workspace) pods() []corev1.Pod {
	w.t.Helper()
	list, err := w.Kube.CoreV1().Pods(w.ns).List(w.t.Context(), metav1.ListOptions{})
	harness.Must(w.t, err)
	return slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })
}

func (w *workspace) pod(hostname string) *corev1.Pod {
	w.t.Helper()
	for _, pod := range w.pods() {
		if pod.Spec.Hostname == hostname {
			return &pod
		}
	}
	w.t.Fatalf("no pod has the hostname %s", hostname)
	return nil
}

func (w *workspace) gangs() []schedulerv1.PodGang {
	w.t.Helper()
	list, err := w.Coppice.SchedulerV1alpha1().PodGangs(w.ns).List(w.t.Context(), metav1.ListOptions{})
	harness.Must(w.t, err)
	return list.Items
}

// awaitEqual waits until get returns want. Lists of strings may be in any order.
func awaitEqual[T any](w *workspace, what string, want T, get func() T) {
	w.t.Helper()
	w.Eventually(w.t, what, func() error {
		if diff := cmp.Diff(want, get(), cmpopts.EquateEmpty(), cmpopts.SortSlices(strings.Compare)); diff != "" {
			return fmt.Errorf("(-want +got):\n%s", diff)
		}
		return nil
	})
}

func (w *workspace) hostnames(keep func(*corev1.Pod) bool) (hostnames []string) {
	for _, pod := range w.pods() {
		if keep(&pod) {
			hostnames = append(hostnames, pod.Spec.Hostname)
		}
	}
	return hostnames
}

// awaitPods waits for exactly these hostnames, and for the gangs to list exactly their pods.
func (w *workspace) awaitPods(hostnames ...string) {
	w.t.Helper()
	awaitEqual(w, "the pods exist", hostnames, func() []string { return w.hostnames(func(*corev1.Pod) bool { return true }) })
	var want []string
	for _, pod := range w.pods() {
		want = append(want, pod.Labels[grovev1.LabelPodGang]+" "+pod.Labels[grovev1.LabelPodClique]+" "+pod.Name)
	}
	awaitEqual(w, "the gangs list the pods", want, func() (listed []string) {
		for _, gang := range w.gangs() {
			for _, group := range gang.Spec.PodGroups {
				for _, ref := range group.PodReferences {
					listed = append(listed, gang.Name+" "+group.Name+" "+ref.Name)
				}
			}
		}
		return listed
	})
}

func (w *workspace) awaitPhases(want map[string]schedulerv1.PodGangPhase) {
	w.t.Helper()
	awaitEqual(w, "the gangs reach their phases", want, func() map[string]schedulerv1.PodGangPhase {
		phases := map[string]schedulerv1.PodGangPhase{}
		for _, gang := range w.gangs() {
			phases[gang.Name] = gang.Status.Phase
		}
		return phases
	})
}

// awaitCondition waits for a set's current generation to have a condition.
func (w *workspace) awaitCondition(name, conditionType string, status metav1.ConditionStatus) (found *metav1.Condition) {
	w.t.Helper()
	w.Eventually(w.t, fmt.Sprintf("%s is %s", conditionType, status), func() error {
		set := w.set(name)
		found = meta.FindStatusCondition(set.Status.Conditions, conditionType)
		if found == nil || found.Status != status || found.ObservedGeneration != set.Generation {
			return fmt.Errorf("the status is %+v", set.Status)
		}
		return nil
	})
	return found
}

func (w *workspace) awaitAvailable(name string) {
	w.t.Helper()
	w.awaitCondition(name, grovev1.ConditionAvailable, metav1.ConditionTrue)
}

// awaitError waits for a set to report an error that contains text, or none if text is empty.
func (w *workspace) awaitError(name, text string) {
	w.t.Helper()
	w.Eventually(w.t, fmt.Sprintf("the set's error is %q", text), func() error {
		errs := w.set(name).Status.LastErrors
		if text == "" && len(errs) == 0 || text != "" && strings.Contains(fmt.Sprint(errs), text) {
			return nil
		}
		return fmt.Errorf("its errors are %v", errs)
	})
}

// awaitEvent waits for an event with this reason whose message contains text.
func (w *workspace) awaitEvent(reason, text string) {
	w.t.Helper()
	w.Eventually(w.t, fmt.Sprintf("an event %s says %q", reason, text), func() error {
		list, err := w.Kube.CoreV1().Events(w.ns).List(w.t.Context(), metav1.ListOptions{FieldSelector: "reason=" + reason})
		if err == nil && !slices.ContainsFunc(list.Items, func(e corev1.Event) bool { return strings.Contains(e.Message, text) }) {
			return fmt.Errorf("the events are %v", list.Items)
		}
		return err
	})
}

func (w *workspace) clique(name string) *grovev1.PodClique {
	w.t.Helper()
	clique, err := w.Coppice.GroveV1alpha1().PodCliques(w.ns).Get(w.t.Context(), name, metav1.GetOptions{})
	harness.Must(w.t, err)
	return clique
}

func (w *workspace) scalingGroup(name string) *grovev1.PodCliqueScalingGroup {
	w.t.Helper()
	group, err := w.Coppice.GroveV1alpha1().PodCliqueScalingGroups(w.ns).Get(w.t.Context(), name, metav1.GetOptions{})
	harness.Must(w.t, err)
	return group
}

func (w *workspace) gang(name string) *schedulerv1.PodGang {
	w.t.Helper()
	gang, err := w.Coppice.SchedulerV1alpha1().PodGangs(w.ns).Get(w.t.Context(), name, metav1.GetOptions{})
	harness.Must(w.t, err)
	return gang
}

// stateOfCondition returns a condition's status and reason, or "" if it is absent.
func stateOfCondition(conditions []metav1.Condition, conditionType string) string {
	if c := meta.FindStatusCondition(conditions, conditionType); c != nil {
		return string(c.Status) + " " + c.Reason
	}
	return ""
}

func (w *workspace) deletePod(pod *corev1.Pod) {
	w.t.Helper()
	if err := w.Kube.CoreV1().Pods(w.ns).Delete(w.t.Context(), pod.Name, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
		harness.Must(w.t, err)
	}
}

// podUIDs maps each hostname to its pod.
func (w *workspace) podUIDs() map[string]types.UID {
	uids := map[string]types.UID{}
	for _, pod := range w.pods() {
		uids[pod.Spec.Hostname] = pod.UID
	}
	return uids
}

// awaitReplaced waits until, of the pods in before, exactly these have Ready successors.
func (w *workspace) awaitReplaced(before map[string]types.UID, hostnames ...string) {
	w.t.Helper()
	awaitEqual(w, "the pods are replaced", hostnames, func() []string {
		return w.hostnames(func(pod *corev1.Pod) bool { return pod.UID != before[pod.Spec.Hostname] && podutil.IsPodReady(pod) })
	})
	w.checkKept(before, func(hostname string) bool { return !slices.Contains(hostnames, hostname) })
}

// checkKept fails the test if a pod in before, with a hostname that matches, is gone.
func (w *workspace) checkKept(before map[string]types.UID, matches func(hostname string) bool) {
	w.t.Helper()
	now := w.podUIDs()
	for hostname, uid := range before {
		if matches(hostname) && now[hostname] != uid {
			w.t.Errorf("pod %s was taken down", hostname)
		}
	}
}

// keepsPods checks for a while that no pod comes or goes.
func (w *workspace) keepsPods(period time.Duration) {
	w.t.Helper()
	before := w.podUIDs()
	w.Consistently(w.t, "no pod comes or goes", period, func() error {
		if diff := cmp.Diff(before, w.podUIDs()); diff != "" {
			return fmt.Errorf("(-before +now):\n%s", diff)
		}
		return nil
	})
}
