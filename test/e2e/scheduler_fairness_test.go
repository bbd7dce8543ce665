package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"coppice.dev/coppice/internal/sandbox/fleet"
	"coppice.dev/coppice/test/harness"
)

// One small pod ends at a time, and a Job has another ready to take its place.
func testNoStarvation(t *testing.T, c *harness.Cluster) {
	s := siteIn(t, c, harness.Layout{{3}})
	s.createJob("stream", 5, 1000)
	s.awaitBound("stream", 3)
	s.submit(gangOf("never", hosts("w", 4)), gangOf("large", hosts("w", 3)))
	s.awaitReason("large", "InsufficientCapacity", "")

	running := func() []corev1.Pod {
		return slices.DeleteFunc(s.podsNamed("stream"), func(pod corev1.Pod) bool { return pod.Status.Phase != corev1.PodRunning })
	}
	ended := 0
	s.Eventually(t, "the large gang is bound", func() error {
		// Only a reservation can leave a host empty for long, and so end this wait.
		reserves := func(pod corev1.Pod) bool { return strings.Contains(waitMessage(&pod), "room is being kept") }
		if pods := running(); len(pods) == 3 || len(pods) > 0 && slices.ContainsFunc(s.podsNamed("large"), reserves) {
			oldest := slices.MinFunc(pods, func(a, b corev1.Pod) int { return a.Status.StartTime.Compare(b.Status.StartTime.Time) })
			s.Stage(t, &oldest, fleet.Succeeded)
			ended++
		}
		return s.hasBound("large", 3)
	})
	if ended <= 3 {
		t.Errorf("only %d small pods ran, so the gang was never overtaken", ended)
	}
	s.wantBound("never", 0)
}

func testNoReservationBehindServers(t *testing.T, c *harness.Cluster) {
	s := siteIn(t, c, harness.Layout{{3}})
	s.fill(0)
	s.submit(gangOf("large", hosts("w", 3)), gangOf("never", hosts("w", 4)))
	s.awaitReason("large", "InsufficientCapacity", "")

	// For longer than claimAfter, small gangs come and go past them.
	round := 0
	s.Consistently(t, "nothing is kept for the large gang", 6*time.Second, func() error {
		round++
		small := gangOf(fmt.Sprint("small", round), hosts("w", 1))
		s.run(small)
		s.remove(fmt.Sprint("small", round-1))
		for _, pod := range s.podsNamed("large") {
			if strings.Contains(waitMessage(&pod), "room is being kept") {
				return fmt.Errorf("%s says %q", pod.Name, waitMessage(&pod))
			}
		}
		return nil
	})
}

func testReservationFromBehindInLine(t *testing.T, c *harness.Cluster) {
	s := siteIn(t, c, harness.Layout{{2}})
	s.fill(0)
	for _, name := range []string{"ahead", "behind"} {
		s.submit(gangOf(name, hosts("w", 2)))
		s.awaitReason(name, "InsufficientCapacity", "")
	}
	// This outlasts claimAfter.
	s.Consistently(t, "they wait", 3*time.Second, func() error { return s.hasBound("ahead", 0) })
	s.run(gangOf("overtaker", hosts("w", 1).with(batch)))
	s.remove("filler")
	s.awaitPodsSay("ahead", "room is being kept")

	s.remove("ahead")
	s.awaitPodsSay("behind", "room is being kept")
}
