package e2e

import (
	"fmt"
	"testing"

	"coppice.dev/coppice/internal/workload/settest"
	"coppice.dev/coppice/test/harness"
)

func (w *workspace) limitPods(n int) {
	w.t.Helper()
	w.kubectl("create", "quota", "few", fmt.Sprint("--hard=pods=", n))
	w.kubectl("wait", "quota/few", "--for=jsonpath={.status.used}", "--timeout=90s")
}

// awaitReplicas asks for no exact count, since a quota lets a few pods too many through while it recounts.
func (w *workspace) awaitReplicas(atLeast int32) {
	w.t.Helper()
	awaitEqual(w, "enough replicas are available", atLeast, func() int32 { return min(w.set("s").Status.AvailableReplicas, atLeast) })
}

func TestGangsTakeTurnsAtAQuota(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, cluster, harness.Layout{{1}})
	w.limitPods(20)
	w.create(settest.Set("s", settest.Clique("a", 1), settest.Clique("b", 10)).Replicas(4))
	w.awaitReplicas(1)
	w.awaitError("s", "exceeded quota")

	w.kubectl("patch", "quota/few", `--patch={"spec": {"hard": {"pods": "35"}}}`)
	w.awaitReplicas(3)
	w.kubectl("delete", "quota/few")
	w.awaitAvailable("s")
	w.awaitError("s", "")
}

func TestSpareAndScaledPodsLeaveTheQuotaToAMinimum(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, cluster, harness.Layout{{1}})
	w.limitPods(12)
	// The base gang needs all twelve: 1 of a, 10 of b, and a copy of c. The other pods of a and c want 38.
	w.create(settest.Set("s", settest.Clique("a", 20).Min(1), settest.Clique("b", 10), settest.Clique("c", 1)).Group("g", 20, 1, "", "c"))
	w.awaitReplicas(1)
}

func TestARunningGangIsRepairedBeforeAnotherGetsTheQuota(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, cluster, harness.Layout{{1}})
	w.limitPods(14)
	w.create(settest.Set("s", settest.Clique("a", 12)))
	w.awaitAvailable("s")
	before := w.podUIDs()
	w.scale("pcs/s", 2)
	w.awaitError("s", "exceeded quota")

	// Now the second replica's two pods stand in the way of a replacement.
	w.kubectl("patch", "quota/few", `--patch={"spec": {"hard": {"pods": "12"}}}`)
	w.kubectl("wait", "quota/few", "--for=jsonpath={.status.hard.pods}=12", "--timeout=90s")
	w.deletePod(w.pod("s-0-a-1"))
	w.awaitReplaced(before, "s-0-a-1")
}
