package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"coppice.dev/coppice/internal/sandbox/fleet"
	"coppice.dev/coppice/test/harness"
)

func TestALongQueue(t *testing.T) {
	t.Parallel()
	c := harness.Private(t, "--without", "controller,kube-scheduler", "--arg", "scheduler=-v=2")
	const twins = 12
	submitTwins := func(s *site) {
		for i := range twins {
			s.submit(gangOf(fmt.Sprintf("twin-%02d", i), hosts("w", 2)).in(fleet.RackLabel))
			s.awaitReason(fmt.Sprintf("twin-%02d", i), "InsufficientCapacity", "")
		}
	}

	// This goes first: with no gang about, the planner sees the old pod only once it is dated.
	t.Run("a gang joins the rack that has been busy longest", func(t *testing.T) {
		s := siteIn(t, c, harness.Layout{{4, 4}})
		s.fill(0, 1) // The first rack, and the tighter fit.
		s.createPod("old", 8, s.onHost(4))
		s.Eventually(t, "the old pod has started, an hour ago", func() error {
			old := &s.podsNamed("old")[0]
			if old.Status.Phase != corev1.PodRunning {
				return fmt.Errorf("it is %s", old.Status.Phase)
			}
			old.Status.StartTime = &metav1.Time{Time: time.Now().Add(-time.Hour)}
			_, err := s.Kube.CoreV1().Pods(s.ns).UpdateStatus(t.Context(), old, metav1.UpdateOptions{})
			return err
		})
		s.createPod("later", 0, func(pod *corev1.Pod) { pod.Spec.NodeSelector[fleet.HostLabel] = s.pool.Nodes[0].Name })
		s.awaitBound("later", 1)
		s.run(gangOf("g", hosts("w", 1)).in(fleet.RackLabel))
		s.wantTogether(fleet.RackLabel, "old", "g")
	})

	t.Run("of like gangs only the first is retried, and all go in their turn", func(t *testing.T) {
		s := siteIn(t, c, harness.Layout{{2, 2}})
		for host := range 4 {
			s.createPod(fmt.Sprint("resident-", host), 7, s.onHost(host))
		}
		submitTwins(s)
		plans := func(gang string) int {
			return strings.Count(s.Dir.LogTail("scheduler", 1<<20), `"Planned a gang" gang="PodGang/`+s.ns+"/"+gang+`"`)
		}
		last := plans("twin-11")
		for i := range 5 {
			first, small := plans("twin-00"), fmt.Sprint("small", i)
			s.run(gangOf(small, hosts("w", 1).of(1)))
			s.remove(small)
			s.Eventually(t, "the first is retried", func() error {
				if plans("twin-00") == first {
					return fmt.Errorf("it still has %d plans", first)
				}
				return nil
			})
		}
		if now := plans("twin-11"); last == 0 || now != last {
			t.Errorf("the last was planned %d times, and then %d more", last, now-last)
		}

		s.remove("resident")
		for i := 0; i < twins; i += 2 {
			s.awaitBound(fmt.Sprintf("twin-%02d", i), 2)
			s.awaitBound(fmt.Sprintf("twin-%02d", i+1), 2)
			s.wantBound("twin", 4)
			s.remove(fmt.Sprintf("twin-%02d", i))
			s.remove(fmt.Sprintf("twin-%02d", i+1))
		}
	})

	t.Run("a line does not pass an older gang", func(t *testing.T) {
		s := siteIn(t, c, harness.Layout{{1}})
		s.fill(0)
		for i, gpus := range []int64{4, 3, 4} {
			s.submit(gangOf(fmt.Sprint("g-", i), hosts("w", 1).of(gpus)))
			s.awaitReason(fmt.Sprint("g-", i), "InsufficientCapacity", "")
		}
		s.remove("filler")
		s.awaitBound("g-0", 1)
		s.awaitBound("g-1", 1)
		s.wantBound("g-2", 0)
	})

	t.Run("those behind the first learn of a new reason", func(t *testing.T) {
		s := siteIn(t, c, harness.Layout{{2, 2}})
		for host, name := range []string{"stays-0", "leaves-1", "stays-2", "leaves-3"} {
			s.createPod(name, 8, s.onHost(host))
		}
		submitTwins(s)
		s.remove("leaves")
		s.awaitReason("twin-11", "Fragmented", "")
	})

	t.Run("a backlog of higher priority starves nobody", func(t *testing.T) { testBacklogStarvesNobody(t, c) })

	t.Run("every pod of a burst gets its event", func(t *testing.T) {
		s := siteIn(t, c, harness.Layout{{16}})
		s.run(gangOf("g", hosts("w", 128).of(1)))
		s.Eventually(t, "there is an event for each pod", func() error {
			events, err := s.Kube.CoreV1().Events(s.ns).List(t.Context(), metav1.ListOptions{FieldSelector: "reason=Scheduled,involvedObject.kind=Pod"})
			if err != nil {
				return err
			}
			if ours := slices.DeleteFunc(events.Items, func(e corev1.Event) bool { return !strings.HasPrefix(e.InvolvedObject.Name, "g-") }); len(ours) != 128 {
				return fmt.Errorf("there are %d", len(ours))
			}
			return nil
		})
	})
}

func testBacklogStarvesNobody(t *testing.T, c *harness.Cluster) {
	s := siteIn(t, c, harness.Layout{{3}})
	for host, gpus := range []int64{4, 4, 1} {
		s.createPod(fmt.Sprint("resident-", host), gpus, s.onHost(host))
	}
	s.createPod("blocker", 7, s.onHost(2))
	s.submit(gangOf("waiter", hosts("w", 1).of(7)))
	s.awaitReason("waiter", "InsufficientCapacity", "")

	// No host will ever be whole, and no two of these are alike, so each is retried.
	const backlog = 200
	high := s.priority(10, corev1.PreemptNever)
	for i := range int64(backlog) {
		s.submit(gangOf(fmt.Sprint("high-", i), hosts("w", 1).with(high, func(pod *corev1.Pod) {
			pod.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: *resource.NewMilliQuantity(1+i, resource.DecimalSI)}
		})))
	}
	s.awaitReason(fmt.Sprint("high-", backlog-1), "InsufficientCapacity", "")

	ctx, stop := context.WithCancel(t.Context())
	var churning errgroup.Group
	defer func() { stop(); harness.Must(t, churning.Wait()) }()
	churning.Go(func() (err error) {
		for i := 0; err == nil && ctx.Err() == nil; i++ {
			if err = s.create(s.pod(fmt.Sprint("passer-", i), 1, s.onHost(i%2))); err == nil && i > 0 {
				err = s.Kube.CoreV1().Pods(s.ns).Delete(t.Context(), fmt.Sprint("passer-", i-1), *metav1.NewDeleteOptions(0))
			}
		}
		return err
	})
	s.Eventually(t, "retries have fallen behind the churn", func() error {
		if n := strings.Count(s.Dir.LogTail("scheduler", 1<<20), `"Planned a gang" gang="PodGang/`+s.ns+"/high-"); n < 5*backlog {
			return fmt.Errorf("there have been %d plans", n)
		}
		return nil
	})

	s.run(gangOf("newcomer", hosts("w", 1).of(1)))
	s.remove("blocker")
	s.awaitBound("waiter", 1)
}
