package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"coppice.dev/coppice/internal/sandbox"
	"coppice.dev/coppice/internal/workload/settest"
	grove "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
	scheduling "coppice.dev/coppice/pkg/apis/scheduler/v1alpha1"
	"coppice.dev/coppice/test/harness"
)

// TestHostileTenants runs both programs under a memory cap.
func TestHostileTenants(t *testing.T) {
	t.Parallel()
	// The sandbox's own rate would let a huge set take both cores from the other tests.
	config := filepath.Join(t.TempDir(), "config.yaml")
	harness.Must(t, os.WriteFile(config, []byte("runtimeClientConnection: {qps: 100, burst: 120}"), 0o600))
	c := harness.Private(t, "--config="+config)
	for _, program := range []string{sandbox.Scheduler, sandbox.Controller} {
		pid, err := c.Dir.PID(program)
		harness.Must(t, err)
		harness.CapMemory(t, pid, 512<<20)
		defer func() {
			if now, _ := c.Dir.PID(program); now != pid {
				t.Errorf("the %s did not survive", program)
			}
		}()
	}
	t.Run("scaling past a limit is refused", func(t *testing.T) { testScaleIsRefused(t, c) })
	t.Run("and without the webhook makes no pods", func(t *testing.T) { testScaleWithoutWebhook(t, c) })
	t.Run("gangs too intricate to plan say so", func(t *testing.T) { testIntricateGangs(t, c) })
	t.Run("the largest set holds up no other", func(t *testing.T) { testLargestSet(t, c) })
}

func smallSet(w *workspace) {
	w.create(settest.Set("s", settest.Clique("a", 1), settest.Clique("b", 11)).Group("g", 1, 1, "", "b"))
	awaitEqual(w, "there are 12 pods", 12, func() int { return len(w.pods()) })
}

func testScaleIsRefused(t *testing.T, c *harness.Cluster) {
	w := newWorkspace(t, c, harness.Layout{})
	smallSet(w)
	for _, tc := range []struct{ object, replicas, refusal string }{
		{"pcs/s", "2000000000", "should be less than or equal to 100000"},
		{"pcs/s", "83334", "the set would have 1000008 pods, and may have 1000000"},
		{"pcs/s", "83333", ""},
		{"pcsg/s-0-g", "2000000000", "should be less than or equal to 100000"},
		{"pcsg/s-0-g", "90910", "the set s would have 1000011 pods, and may have 1000000"},
		{"pcsg/s-0-g", "90909", ""},
		{"pclq/s-0-a", "2000000000", "should be less than or equal to 8192"},
		{"pclq/s-0-a", "8182", "the gang s-0 would have 8193 pods, and may have 8192"},
		{"pclq/s-0-a", "8181", ""},
	} {
		output, err := c.Kubectl(t, "--namespace", w.ns, "scale", tc.object, "--replicas", tc.replicas, "--dry-run=server")
		if (err == nil) != (tc.refusal == "") || !strings.Contains(output, tc.refusal) {
			t.Errorf("scaling %s to %s: got %q, want %q", tc.object, tc.replicas, output, tc.refusal)
		}
	}
}

func testScaleWithoutWebhook(t *testing.T, c *harness.Cluster) {
	w := newWorkspace(t, c, harness.Layout{})
	c.BypassWebhooks(t, w.ns)
	smallSet(w)
	w.scale("pcs/s", 100_000)
	if refusal := w.awaitCondition("s", "Accepted", "False"); !strings.Contains(refusal.Message, "would have 1200000 pods") {
		t.Errorf("got %q", refusal.Message)
	}
	w.scale("pcs/s", 1)
	w.awaitCondition("s", "Accepted", "True")
	if pods := w.pods(); len(pods) != 12 {
		t.Errorf("there are %d pods, want the 12 from before", len(pods))
	}
}

func testIntricateGangs(t *testing.T, c *harness.Cluster) {
	s := siteIn(t, c, harness.Layout{{1}})
	keys, deep := gangOf("keys", hosts("w", 1)), gangOf("deep", hosts("w", 1))
	for i := range grove.MaxGangPods - 1 {
		keys.roles = append(keys.roles, hosts(fmt.Sprint(i), 0).in(fmt.Sprint("k", i)))
		deep.grouping(corev1.LabelHostname, "w")
	}
	s.submit(keys, deep)
	s.awaitReason("keys", "NeverFits", "names 8191 topology keys; use at most 30")
	s.awaitReason("deep", "InvalidGang", "groups may nest 16 deep")
	s.run(gangOf("plain", hosts("w", 1)))
}

func testLargestSet(t *testing.T, c *harness.Cluster) {
	huge, small := newWorkspace(t, c, harness.Layout{}), newWorkspace(t, c, harness.Layout{{1}})
	huge.create(settest.Set("s", settest.Clique("a", 10)).Replicas(grove.MaxSetPods / 10))
	awaitEqual(huge, "the huge set is under way", true, func() bool { return len(huge.pods()) > 0 })

	// In order of arrival, it would come after a million pods.
	small.create(settest.Set("s", settest.Clique("a", 2)))
	small.awaitAvailable("s")
	huge.awaitCondition("s", "Accepted", "True")
}

func TestAPodGangHasNoSayOverAnotherNamespace(t *testing.T) {
	victim := newSite(t, harness.Layout{{1}})
	thief := &site{Cluster: cluster, t: t, ns: cluster.Namespace(t), pool: victim.pool}
	pg := &scheduling.PodGang{ObjectMeta: metav1.ObjectMeta{Name: "g"}, Spec: scheduling.PodGangSpec{PodGroups: []scheduling.PodGroup{
		{Name: "w", MinReplicas: 2, PodReferences: []scheduling.NamespacedName{{Namespace: victim.ns, Name: "loner"}}},
	}}}
	_, err := cluster.Coppice.SchedulerV1alpha1().PodGangs(thief.ns).Create(t.Context(), pg, metav1.CreateOptions{})
	harness.Must(t, err)
	thief.awaitReason("g", "InvalidGang", "a gang's pods must be in its own namespace")

	// Neither the pod that it lists, nor one that names a gang like it, waits for it.
	victim.createPod("loner", 1)
	victim.awaitBound("loner", 1)
	victim.run(gangOf("g", hosts("w", 1).of(1)))
}

func TestAGangRaisesNoPodsPriority(t *testing.T) {
	s := newSite(t, harness.Layout{{2}})
	middle, high := s.priority(5, corev1.PreemptLowerPriority), s.priority(10, corev1.PreemptLowerPriority)
	s.run(gangOf("resident", hosts("w", 2).with(middle)))

	g := gangOf("g", hosts("leader", 1).with(high), hosts("w", 1))
	g.Spec.PriorityClassName = s.pod("any", 0, high).Spec.PriorityClassName
	s.submit(g)
	s.awaitReason("g", "InsufficientCapacity", "")
	s.wantBound("resident", 2)
}
