package e2e

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"coppice.dev/coppice/internal/sandbox/chartserver"
	"coppice.dev/coppice/internal/workload/settest"
	"coppice.dev/coppice/manifests"
	"coppice.dev/coppice/test/harness"
)

const groupsCRD = "crd/applicationgroups.orkestra.azure.microsoft.com"

// groupOn leaves the group to the end of its private cluster.
func groupOn(t *testing.T, c *harness.Cluster) *appGroup {
	g := &appGroup{workspace: newWorkspace(t, c, harness.Layout{{1}}), charts: serveCharts(t, chartserver.Options{})}
	g.name = g.ns
	g.publish(g.appChart("1.0.0"))
	return g
}

func TestGroupsThatGoWithoutARequestToUninstall(t *testing.T) {
	t.Parallel()
	c := harness.Private(t, "--without=scheduler,kube-scheduler")
	orphaned, g := groupOn(t, c), groupOn(t, c)
	orphaned.rollOut(app("a"))
	g.rollOut(app("a"))

	// The controller is killed before it can hear of the deletion.
	pid, err := c.Dir.PID("controller")
	harness.Must(t, err)
	harness.Must(t, syscall.Kill(pid, syscall.SIGSTOP))
	t.Cleanup(func() { _ = syscall.Kill(pid, syscall.SIGCONT) })
	harness.Must(t, orphaned.api().Delete(t.Context(), orphaned.name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationOrphan)}))
	awaitEqual(g.workspace, "the garbage collector is done", 1, func() int { return len(orphaned.get().Finalizers) })
	c.Kill(t, "controller")
	orphaned.awaitGone()
	checkEqual(g, "the orphaned releases", []string{"a"}, orphaned.releases())

	g.kubectl("delete", groupsCRD, "--timeout=90s")
	g.checkHistory("a", "1 deployed")
	g.checkMarkers("a=1.0.0")
}

func TestRemovingCoppiceLeavesWorkloadsRunning(t *testing.T) {
	t.Parallel()
	g := groupOn(t, harness.Private(t))
	g.rollOut(app("a"))
	g.create(settest.Set("s", settest.Clique("a", 2)))
	g.awaitAvailable("s")
	pods := g.podUIDs()
	const file = "--filename=manifests/install.yaml"
	kubectl := func(args ...string) string {
		t.Helper()
		output, err := g.Kubectl(t, args...)
		harness.Must(t, err)
		return output
	}
	checkRemoved := func() {
		t.Helper()
		if left := kubectl("get", "deployments,serviceaccounts,clusterroles,validatingwebhookconfigurations", "--namespace", manifests.Namespace, "--output=name"); strings.Contains(left, "coppice-controller") {
			t.Errorf("the controller is still installed:\n%s", left)
		}
		if going := kubectl("get", "crds,namespaces", "--output=jsonpath={.items[*].metadata.deletionTimestamp}"); going != "" {
			t.Fatalf("CRDs or namespaces are being deleted, since %s", going)
		}
		if g.set("s").DeletionTimestamp != nil || g.get().DeletionTimestamp != nil {
			t.Fatal("the set or the group is being deleted")
		}
		checkEqual(g, "the pods", pods, g.podUIDs())
		g.checkHistory("a", "1 deployed")
	}
	refused := func() error {
		if _, err := g.Kubectl(t, "delete", groupsCRD, "--dry-run=server"); err == nil {
			return errors.New("it can be deleted")
		} else if !strings.Contains(err.Error(), "remove its label") {
			return fmt.Errorf("it is refused otherwise: %w", err)
		}
		return nil
	}

	// The sandbox's webhooks have a URL where the file's have a Service, and the two do not merge.
	kubectl("delete", "mutatingwebhookconfigurations,validatingwebhookconfigurations", manifests.WebhookConfiguration)
	kubectl("apply", file)
	g.Eventually(t, "the CRDs are protected", refused)
	for range 2 {
		if output, err := g.Kubectl(t, "delete", file, "--timeout=1m"); err == nil || !strings.Contains(output, "coppice.dev/protected") {
			t.Errorf("deleting the whole file gave %v and:\n%s", err, output)
		}
		checkRemoved()
		// The API server reads its policies once a second.
		g.Consistently(t, "the CRDs are protected", 3*glance, refused)
	}

	// The rest is what docs/install.md says.
	kubectl("apply", file)
	kubectl("delete", file, "--selector=!coppice.dev/protected", "--timeout=1m")
	checkRemoved()

	g.patch(dropFinalizer)
	kubectl("label", "crds,namespaces", "--selector=coppice.dev/protected", "coppice.dev/protected-")
	kubectl("patch", "validatingadmissionpolicy/coppice-protection", "validatingadmissionpolicybinding/coppice-protection", "--type=merge", "--patch="+dropFinalizer)
	kubectl("delete", file, "--ignore-not-found", "--wait=false")
	g.awaitGone()
	g.checkHistory("a", "1 deployed")
	checkEqual(g, "the policies", "", kubectl("get", "validatingadmissionpolicies,validatingadmissionpolicybindings", "--output=name"))
}
