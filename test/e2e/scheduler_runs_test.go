package e2e

import (
	"fmt"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"coppice.dev/coppice/internal/sandbox/fleet"
	"coppice.dev/coppice/internal/workload/startgate"
	"coppice.dev/coppice/pkg/podgang"
	"coppice.dev/coppice/test/harness"
)

// succeed ends the pods with a prefix with exit code 0.
func (s *site) succeed(prefix string) {
	s.t.Helper()
	for _, pod := range s.podsNamed(prefix) {
		s.Stage(s.t, &pod, fleet.Succeeded)
		s.awaitPhase(pod.Name, corev1.PodSucceeded)
	}
}

func (s *site) awaitPhase(name string, want corev1.PodPhase) {
	s.t.Helper()
	s.Eventually(s.t, fmt.Sprintf("%s is %s", name, want), func() error {
		pod, err := s.Kube.CoreV1().Pods(s.ns).Get(s.t.Context(), name, metav1.GetOptions{})
		if err == nil && pod.Status.Phase != want {
			return fmt.Errorf("it is %s", pod.Status.Phase)
		}
		return err
	})
}

// cordon returns once the scheduler knows.
func (s *site) cordon(host int) {
	s.t.Helper()
	s.patchNode(host, `{"spec":{"unschedulable":true}}`)
	s.Eventually(s.t, "the scheduler has seen the cordon", func() error {
		s.remove("probe")
		s.createPod("probe", 0, func(pod *corev1.Pod) { pod.Spec.NodeSelector[corev1.LabelHostname] = s.pool.Nodes[host].Name })
		var probe corev1.Pod
		s.Eventually(s.t, "the probe is tried", func() error {
			if probe = s.podsNamed("probe")[0]; probe.Spec.NodeName == "" && waitMessage(&probe) == "" {
				return fmt.Errorf("its status is %+v", probe.Status)
			}
			return nil
		})
		return s.hasBound("probe", 0)
	})
	s.remove("probe")
}

// testPodGroupIsReused needs the CRD of scheduler-plugins.
func testPodGroupIsReused(t *testing.T, c *harness.Cluster) {
	s := siteIn(t, c, harness.Layout{{4}})
	s.applyText("---\n{apiVersion: scheduling.x-k8s.io/v1alpha1, kind: PodGroup, metadata: {name: g}, spec: {minMember: 4}}")
	member := labelled("scheduling.x-k8s.io/pod-group", "g")
	s.createJob("one", 4, 4, member)
	s.awaitBound("one", 4)
	s.cordon(0)
	s.cordon(1)
	s.succeed("one")

	s.createJob("two", 4, 4, member)
	s.awaitPodsSay("two", "g needs 4 hosts")
	s.wantBound("two", 0)
	s.uncordon(0, 1)
	s.awaitBound("two", 4)
}

func TestServersThatExitCleanlyDoNotLowerTheMinimum(t *testing.T) {
	s := newSite(t, harness.Layout{{2}})
	template, selector := s.template("web", annotated(podgang.AnnotationSize, "2"))
	_, err := s.Kube.AppsV1().Deployments(s.ns).Create(t.Context(), &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: appsv1.DeploymentSpec{Replicas: new(int32(2)), Selector: selector, Template: template},
	}, metav1.CreateOptions{})
	harness.Must(t, err)
	s.awaitBound("web", 2)
	s.cordon(0)
	s.cordon(1)
	s.succeed("web")

	s.uncordon(0)
	s.awaitPodsSay("web", "web needs 2 hosts")
	s.wantBound("web", 2) // The two that have ended.
	s.uncordon(1)
	s.awaitBound("web", 4)
}

func testStuckSurplusPod(t *testing.T, c *harness.Cluster) {
	s := siteIn(t, c, harness.Layout{{2}})
	neverStarts := func(pod *corev1.Pod) {
		pod.Spec.NodeName = s.pool.Nodes[0].Name
		pod.Spec.InitContainers = []corev1.Container{{Name: startgate.Name, Image: "example.invalid/gate"}}
	}
	s.submit(gangOf("g", hosts("w", 2), hosts("extra", 1).of(0).atLeast(0).with(neverStarts)))
	s.awaitPhase("g-w-0", corev1.PodRunning)
	s.awaitPhase("g-w-1", corev1.PodRunning)
	// Pods reach the scheduler in order.
	s.createPod("later", 0)
	s.awaitBound("later", 1)

	s.remove("g-w-0")
	s.awaitReason("g", "WaitingForPods", "")
	s.Consistently(t, "the serving member stays", 7*time.Second, func() error { return s.hasBound("g-w", 1) })
}

func TestAPodGangIsToldThatItsPriorityIsItsPods(t *testing.T) {
	s := newSite(t, harness.Layout{{1}})
	g := gangOf("g", hosts("w", 1))
	g.Spec.PriorityClassName = "urgent"
	s.submit(g)
	s.awaitReason("g", "Scheduled", "set priorityClassName: urgent on them")
}

func TestAPodWithCoppicesOwnRecordsIsScheduled(t *testing.T) {
	s := newSite(t, harness.Layout{{1}})
	s.createPod("child", 1, annotated("coppice.dev/child", "{}"))
	s.awaitBound("child", 1)
}
