package e2e

import (
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"

	"coppice.dev/coppice/internal/sandbox/fleet"
	"coppice.dev/coppice/internal/workload/settest"
	"coppice.dev/coppice/test/harness"
)

// TestFailover ends a leader in the middle of a gang. Its steps start their own
// replicas, so they share a cluster that has none, and take turns.
func TestFailover(t *testing.T) {
	t.Parallel()
	c := harness.Private(t, "--without=scheduler,controller,kube-scheduler")
	for name, end := range map[string]ending{
		"killed": {syscall.SIGKILL, shortLease},
		// This lease outlasts the test, so only a release can hand it over.
		"terminated": {syscall.SIGTERM, time.Hour},
	} {
		t.Run("a scheduler is "+name, func(t *testing.T) { testSchedulerFailover(t, c, end) })
		t.Run("a controller is "+name, func(t *testing.T) { testControllerFailover(t, c, end) })
	}
}

// decoyed has a rack for a gang of four, and one that is a tighter fit for half of it.
var decoyed = harness.Layout{{5, 2}}

func testSchedulerFailover(t *testing.T, c *harness.Cluster, end ending) {
	pair := startPair(t, c, schedulerProgram, end)
	s := siteIn(t, c, decoyed)
	created := s.watchCreations()
	allow := s.deny("CREATE", "pods/binding", "object.metadata.name in ['g-w-0', 'g-w-1']", func() error {
		return s.Kube.CoreV1().Pods(s.ns).Bind(t.Context(), &corev1.Binding{
			ObjectMeta: metav1.ObjectMeta{Name: "first"}, Target: corev1.ObjectReference{Name: s.pool.Nodes[0].Name},
		}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	})
	s.submit(gangOf("g", hosts("w", 4)).in(fleet.RackLabel))
	s.awaitBound("g", 2)

	pair.endLeader()
	s.wantBound("g", 2)
	allow()
	pair.awaitHandover()

	s.awaitReason("g", "Scheduled", "")
	s.wantWholeInFirstRack("g", created)
}

func testControllerFailover(t *testing.T, c *harness.Cluster, end ending) {
	startCandidate(t, c, schedulerProgram, time.Hour)
	pair := startPair(t, c, controllerProgram, end)
	s := siteIn(t, c, decoyed)
	w := &workspace{Cluster: c, t: t, ns: s.ns, pool: s.pool}
	created := s.watchCreations()
	allow := s.deny("CREATE", "pods", "object.spec.?hostname.orValue('') in ['s-0-a-0', 's-0-a-1']", func() error {
		_, err := s.Kube.CoreV1().Pods(s.ns).Create(t.Context(), s.pod("probe", 0), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	})
	w.create(settest.Set("s", settest.Clique("a", 4).GPUs(8)).Pack("rack"))
	awaitEqual(w, "half the pods are created", 2, func() int { return len(s.podsNamed("s")) })

	pair.endLeader()
	if pods := s.podsNamed("s"); len(pods) != 2 {
		t.Fatalf("the leader left %d pods, want 2", len(pods))
	}
	s.wantBound("s", 0)
	allow()
	pair.awaitHandover()

	w.awaitAvailable("s")
	s.wantWholeInFirstRack("s", created)
	s.remove("first")
	s.remove(lastPod)
	w.awaitPods("s-0-a-0", "s-0-a-1", "s-0-a-2", "s-0-a-3")
}

// wantWholeInFirstRack checks that a gang has four hosts there, and has never had another pod.
func (s *site) wantWholeInFirstRack(gang string, created func() []string) {
	s.t.Helper()
	s.wantIn(fleet.RackLabel, gang, "b0-r0")
	if nodes := s.nodesOf(gang); len(nodes) != 4 || sets.New(nodes...).Len() != 4 {
		s.t.Errorf("the gang is on %v, want four hosts", nodes)
	}
	var members []string
	for _, pod := range s.podsNamed(gang) {
		members = append(members, pod.Name)
	}
	if diff := cmp.Diff(members, created()); diff != "" {
		s.t.Errorf("pods (-members +ever created):\n%s", diff)
	}
}

// lastPod marks the end of a watch.
const lastPod = "last"

// watchCreations returns a function that lists the pods created since, even
// those that are gone again, in order of name.
func (s *site) watchCreations() (created func() []string) {
	s.t.Helper()
	pods := s.Kube.CoreV1().Pods(s.ns)
	list, err := pods.List(s.t.Context(), metav1.ListOptions{})
	harness.Must(s.t, err)
	events, err := pods.Watch(s.t.Context(), metav1.ListOptions{ResourceVersion: list.ResourceVersion})
	harness.Must(s.t, err)
	s.t.Cleanup(events.Stop)
	return func() (names []string) {
		s.createPod(lastPod, 0)
		for event := range events.ResultChan() {
			pod, ok := event.Object.(*corev1.Pod)
			switch {
			case !ok:
				s.t.Fatalf("the watch gave %v", event.Object)
			case pod.Name == lastPod:
				return slices.Sorted(slices.Values(names))
			case event.Type == watch.Added:
				names = append(names, pod.Name)
			}
		}
		s.t.Fatal("the watch ended early")
		return nil
	}
}
