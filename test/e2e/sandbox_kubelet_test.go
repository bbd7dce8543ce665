package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"coppice.dev/coppice/internal/sandbox/fleet"
	"coppice.dev/coppice/test/harness"
)

// podReport is what a kubelet says about a pod with one container.
type podReport struct {
	Phase     corev1.PodPhase
	Reason    string
	Ready     bool
	Container string
}

var reportedHealthy = podReport{Phase: corev1.PodRunning, Ready: true, Container: "ready"}

func TestSandboxStagesPodFaults(t *testing.T) {
	t.Parallel()
	ns, pool := cluster.Namespace(t), cluster.Pool(t, harness.Layout{{1}})
	for state, test := range map[fleet.State]struct {
		want  podReport
		final bool
	}{
		fleet.Unready:   {want: podReport{Phase: corev1.PodRunning, Container: "unready"}},
		fleet.Failed:    {want: podReport{Phase: corev1.PodFailed, Container: "exit 1"}, final: true},
		fleet.Succeeded: {want: podReport{Phase: corev1.PodSucceeded, Container: "exit 0"}, final: true},
	} {
		t.Run(string(state), func(t *testing.T) {
			pod := runSimulatedPod(t, cluster, ns, string(state), pool.PodSpec(1))
			cluster.Stage(t, pod, state)
			awaitPodReport(t, cluster, pod, test.want)

			cluster.Stage(t, pod, fleet.Healthy)
			if test.final {
				// A later pod on the node shows that the kubelet has seen the change.
				runSimulatedPod(t, cluster, ns, pod.Name+"-later", pool.PodSpec(1))
				awaitPodReport(t, cluster, pod, test.want)
			} else {
				awaitPodReport(t, cluster, pod, reportedHealthy)
			}
			harness.Must(t, cluster.Kube.CoreV1().Pods(ns).Delete(t.Context(), pod.Name, metav1.DeleteOptions{}))
			awaitPodRemoved(t, pod)
		})
	}
}

func TestSandboxWarnsOfAMisspeltFault(t *testing.T) {
	t.Parallel()
	ns, pool := cluster.Namespace(t), cluster.Pool(t, harness.Layout{{1}})
	pod := runSimulatedPod(t, cluster, ns, "pod", pool.PodSpec(1))
	cluster.Stage(t, pod, "crashed")
	cluster.Eventually(t, "an event names the valid states", func() error {
		events, err := cluster.Kube.CoreV1().Events(ns).List(t.Context(), metav1.ListOptions{FieldSelector: "reason=UnknownState"})
		if err == nil && (len(events.Items) == 0 || !strings.Contains(events.Items[0].Message, `"unready"`)) {
			return fmt.Errorf("the events are %v", events.Items)
		}
		return err
	})
	awaitPodReport(t, cluster, pod, reportedHealthy)
}

func TestSandboxStagesANodeGoingDown(t *testing.T) {
	t.Parallel()
	ns, pool := cluster.Namespace(t), cluster.Pool(t, harness.Layout{{1}})
	node, pods := pool.Nodes[0], cluster.Kube.CoreV1().Pods(ns)
	survivor := runSimulatedPod(t, cluster, ns, "survivor", pool.PodSpec(1))
	deleted := runSimulatedPod(t, cluster, ns, "deleted", pool.PodSpec(1))

	cluster.Stage(t, node, fleet.Down)
	awaitNodeReport(t, node.Name, corev1.ConditionUnknown, corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute)
	awaitPodReport(t, cluster, survivor, podReport{Phase: corev1.PodRunning, Container: "ready"})
	harness.Must(t, pods.Delete(t.Context(), deleted.Name, metav1.DeleteOptions{}))
	cluster.Consistently(t, "the deleted pod is terminating", time.Second, func() error {
		_, err := pods.Get(t.Context(), deleted.Name, metav1.GetOptions{})
		return err
	})

	cluster.Stage(t, node, fleet.Healthy)
	awaitNodeReport(t, node.Name, corev1.ConditionTrue)
	awaitPodReport(t, cluster, survivor, reportedHealthy)
	awaitPodRemoved(t, deleted)
}

func TestSandboxSimulatesANodeThatAUserMade(t *testing.T) {
	t.Parallel()
	ns := cluster.Namespace(t)
	pool := cluster.Pool(t, harness.Layout{{1}}, func(node *corev1.Node) {
		node.Status = corev1.NodeStatus{}
		delete(node.Labels, fleet.HostLabel)
	})
	awaitNodeReport(t, pool.Nodes[0].Name, corev1.ConditionTrue)

	spec := pool.PodSpec(fleet.GPUsPerHost)
	spec.NodeSelector[fleet.HostLabel] = pool.Nodes[0].Name
	spec.InitContainers = []corev1.Container{{Name: "init", Image: spec.Containers[0].Image}}
	pod := runSimulatedPod(t, cluster, ns, "pod", spec)
	if inits := pod.Status.InitContainerStatuses; len(inits) != 1 || inits[0].State.Terminated == nil {
		t.Errorf("the init container has not completed: %v", inits)
	}
}

func TestSandboxRejectsAPodThatOvercommitsItsNode(t *testing.T) {
	t.Parallel()
	ns, pool := cluster.Namespace(t), cluster.Pool(t, harness.Layout{{1}})
	spec := pool.PodSpec(3)
	spec.NodeName = pool.Nodes[0].Name

	// The names run backwards, so that the order of arrival has to decide.
	var pods []*corev1.Pod
	for _, name := range []string{"c", "b", "a"} {
		pods = append(pods, createSimulatedPod(t, cluster, ns, name, spec))
	}
	awaitPodReport(t, cluster, pods[2], podReport{Phase: corev1.PodFailed, Reason: "OutOfnvidia.com/gpu"})
	awaitPodReport(t, cluster, pods[0], reportedHealthy)
	awaitPodReport(t, cluster, pods[1], reportedHealthy)

	cluster.Stage(t, pods[0], fleet.Succeeded)
	awaitPodReport(t, cluster, pods[0], podReport{Phase: corev1.PodSucceeded, Container: "exit 0"})
	runSimulatedPod(t, cluster, ns, "successor", spec)
}

func createSimulatedPod(t *testing.T, c *harness.Cluster, ns, name string, spec corev1.PodSpec) *corev1.Pod {
	t.Helper()
	pod, err := c.Kube.CoreV1().Pods(ns).Create(t.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}, metav1.CreateOptions{})
	harness.Must(t, err)
	return pod
}

// runSimulatedPod creates a pod and returns it once it is Ready.
func runSimulatedPod(t *testing.T, c *harness.Cluster, ns, name string, spec corev1.PodSpec) *corev1.Pod {
	t.Helper()
	return awaitPodReport(t, c, createSimulatedPod(t, c, ns, name, spec), reportedHealthy)
}

func awaitPodReport(t *testing.T, c *harness.Cluster, pod *corev1.Pod, want podReport) (current *corev1.Pod) {
	t.Helper()
	c.Eventually(t, fmt.Sprintf("pod %s is %+v", pod.Name, want), func() (err error) {
		if current, err = c.Kube.CoreV1().Pods(pod.Namespace).Get(t.Context(), pod.Name, metav1.GetOptions{}); err != nil {
			return err
		}
		got := podReport{Phase: current.Status.Phase, Reason: current.Status.Reason, Ready: podutil.IsPodReady(current)}
		for _, container := range current.Status.ContainerStatuses {
			switch {
			case container.State.Terminated != nil:
				got.Container = fmt.Sprint("exit ", container.State.Terminated.ExitCode)
			case container.Ready:
				got.Container = "ready"
			default:
				got.Container = "unready"
			}
		}
		if got != want {
			return fmt.Errorf("it is %+v", got)
		}
		return nil
	})
	return current
}

func awaitPodRemoved(t *testing.T, pod *corev1.Pod) {
	t.Helper()
	cluster.Eventually(t, "pod "+pod.Name+" is gone", func() error {
		_, err := cluster.Kube.CoreV1().Pods(pod.Namespace).Get(t.Context(), pod.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return nil
		}
		return errors.Join(errors.New("it exists"), err)
	})
}

func awaitNodeReport(t *testing.T, name string, ready corev1.ConditionStatus, unreachable ...corev1.TaintEffect) {
	t.Helper()
	cluster.Eventually(t, fmt.Sprintf("the node has Ready=%s and is unreachable for %v", ready, unreachable), func() error {
		node, err := cluster.Kube.CoreV1().Nodes().Get(t.Context(), name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		var effects []corev1.TaintEffect
		for _, taint := range node.Spec.Taints {
			if taint.Key == corev1.TaintNodeUnreachable {
				effects = append(effects, taint.Effect)
			}
		}
		reported := slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == ready
		})
		if !reported || !slices.Equal(effects, unreachable) {
			return fmt.Errorf("it has conditions %v and taints %v", node.Status.Conditions, node.Spec.Taints)
		}
		return nil
	})
}
