package harness

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"coppice.dev/coppice/internal/sandbox/fleet"
	"coppice.dev/coppice/internal/sandbox/process"
	"coppice.dev/coppice/internal/sandbox/statedir"
)

const (
	pollInterval = 50 * time.Millisecond
	// patience only bounds how long a failing test takes. Nothing is timed by it.
	patience = 90 * time.Second
)

// starting lets one private sandbox start at a time. A start keeps two cores
// busy, and many at once would starve the tests on the shared cluster.
var starting sync.Mutex

// Private starts a sandbox for this test alone, with the given flags.
func Private(t testing.TB, flags ...string) *Cluster {
	t.Helper()
	return PrivateIn(t, t.TempDir(), flags...)
}

// PrivateIn is Private in a given directory, which it resumes if that holds a cluster.
func PrivateIn(t testing.TB, dir string, flags ...string) *Cluster {
	t.Helper()
	return PrivateOf(t, filepath.Dir(Binary("sandbox")), dir, flags...)
}

// PrivateOf is PrivateIn with the programs in bin, such as an earlier release's.
func PrivateOf(t testing.TB, bin, dir string, flags ...string) *Cluster {
	t.Helper()
	starting.Lock()
	c, err := start(t.Context(), filepath.Join(bin, "sandbox"), dir, flags)
	starting.Unlock()
	Must(t, err)
	t.Cleanup(func() {
		<-c.exited // The test's context has ended, and that stops it.
		if err := c.crashes(); err != nil {
			t.Error(err)
		}
	})
	return c
}

// Must ends the test if there is an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Namespace makes a namespace that is ready for pods and goes when the test ends.
func (c *Cluster) Namespace(t testing.TB) string {
	t.Helper()
	name := uniqueName(t)
	_, err := c.Kube.CoreV1().Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	Must(t, err)
	c.cleanUp(t, func(ctx context.Context) error {
		return c.Kube.CoreV1().Namespaces().Delete(ctx, name, metav1.DeleteOptions{})
	})
	c.Eventually(t, "the namespace has its default ServiceAccount", func() error {
		_, err := c.Kube.CoreV1().ServiceAccounts(name).Get(t.Context(), "default", metav1.GetOptions{})
		return err
	})
	return name
}

// Eventually waits until check returns nil. If it never does, the test ends
// with check's last error, which should describe what it saw, and the logs.
func (c *Cluster) Eventually(t testing.TB, what string, check func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for pause := pollInterval; ; pause = min(pause*5/4, 10*pollInterval) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s: %v%s", what, err, c.logTails())
		}
		time.Sleep(pause)
	}
}

// Consistently ends the test if check fails at any time during the period. It
// shows that something does not happen; first wait for a sign that it had its chance.
func (c *Cluster) Consistently(t testing.TB, what string, period time.Duration, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(period); ; time.Sleep(2 * pollInterval) {
		if err := check(); err != nil {
			t.Fatalf("it did not stay true that %s: %v%s", what, err, c.logTails())
		}
		if time.Now().After(deadline) {
			return
		}
	}
}

// Stage tells the simulated kubelet what to report for a pod or a node.
func (c *Cluster) Stage(t testing.TB, object metav1.Object, state fleet.State) {
	t.Helper()
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %q}}}`, fleet.StateAnnotation, state)
	var err error
	if _, isNode := object.(*corev1.Node); isNode {
		_, err = c.Kube.CoreV1().Nodes().Patch(t.Context(), object.GetName(), types.MergePatchType, patch, metav1.PatchOptions{})
	} else {
		_, err = c.Kube.CoreV1().Pods(object.GetNamespace()).Patch(t.Context(), object.GetName(), types.MergePatchType, patch, metav1.PatchOptions{})
	}
	Must(t, err)
}

// Kill sends SIGKILL to a child, such as "scheduler", and waits until the
// sandbox has started another. The new one may not be ready yet.
func (c *Cluster) Kill(t testing.TB, name string) {
	t.Helper()
	old, err := c.Dir.PID(name)
	Must(t, err)
	Must(t, syscall.Kill(old, syscall.SIGKILL))
	c.Eventually(t, name+" is restarted", func() error {
		pid, err := c.Dir.PID(name)
		if err == nil && pid == old {
			return fmt.Errorf("its pid is still %d", old)
		}
		return err
	})
}

// Kubectl runs the real kubectl from the root of the checkout, and returns all
// that it printed. The error, if any, includes that output.
func (c *Cluster) Kubectl(t testing.TB, args ...string) (string, error) {
	t.Helper()
	cmd := Sandbox(t.Context(), append([]string{"kubectl"}, args...)...)
	cmd.Dir = Root()
	cmd.Env = append(cmd.Environ(), "KUBECONFIG="+c.Dir.Kubeconfig(), "KUBECACHEDIR="+c.Dir.Path("kubectl-cache"), "KUBERC=off")
	output, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w\n%s", strings.Join(args, " "), err, output)
	}
	return string(output), err
}

func (c *Cluster) logTails() string {
	const lines = 15
	return c.Dir.LogTail("scheduler", lines) + c.Dir.LogTail("controller", lines) + c.Dir.LogTail(statedir.Holder, lines)
}

// cleanUp removes something from a cluster that outlives the test.
func (c *Cluster) cleanUp(t testing.TB, remove func(context.Context) error) {
	t.Cleanup(func() {
		select {
		case <-c.ending:
		case <-c.exited:
		default:
			if err := remove(context.WithoutCancel(t.Context())); err != nil {
				t.Errorf("cleaning up: %v", err)
			}
		}
	})
}

var notInNames = regexp.MustCompile(`[^a-z0-9]+`)

// uniqueName is a short DNS label that shows which test it belongs to.
func uniqueName(t testing.TB) string {
	name := notInNames.ReplaceAllString(strings.ToLower(strings.TrimPrefix(t.Name(), "Test")), "-")
	return strings.Trim(fmt.Sprintf("%.24s", name), "-") + "-" + strings.ToLower(rand.Text()[:5])
}

// UnusedPort returns a loopback port for a process that the test is about to start.
func UnusedPort(t testing.TB) int {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	defer listener.Close()
	port, err := process.Reserve(listener)
	Must(t, err)
	return port
}
