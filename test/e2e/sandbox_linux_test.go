package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/prometheus/procfs"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"coppice.dev/coppice/test/harness"
)

func TestSandboxTakesItsChildrenAlongWhenKilled(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	killed := harness.PrivateIn(t, dir)
	ns := killed.Namespace(t)
	pids := sandboxChildren(t, killed)
	if err := killed.Signal(syscall.SIGKILL); err == nil {
		t.Fatal("the sandbox exited cleanly on SIGKILL")
	}
	for name, pid := range pids {
		killed.Eventually(t, name+" is dead", func() error {
			// An orphan stays a zombie until init gets round to it.
			if status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)); err == nil && !strings.Contains(string(status), "(zombie)") {
				return fmt.Errorf("pid %d runs", pid)
			}
			return nil
		})
	}

	resumed := harness.PrivateIn(t, dir, "--bare")
	_, err := resumed.Kube.CoreV1().Namespaces().Get(t.Context(), ns, metav1.GetOptions{})
	harness.Must(t, err)
}

func TestSandboxListensOnLoopbackOnly(t *testing.T) {
	t.Parallel()
	const listening = 10 // TCP_LISTEN
	fs, err := procfs.NewDefaultFS()
	harness.Must(t, err)
	sockets, err := fs.NetTCP() //nolint:staticcheck // Its successor, netlink, is faster but another module.
	harness.Must(t, err)
	if v6, err := fs.NetTCP6(); err == nil { //nolint:staticcheck // As above.
		sockets = append(sockets, v6...)
	}

	for name, pid := range sandboxChildren(t, cluster) {
		proc, err := fs.Proc(pid)
		harness.Must(t, err)
		targets, err := proc.FileDescriptorTargets()
		harness.Must(t, err)
		listeners := 0
		for _, socket := range sockets {
			if socket.St != listening || !slices.Contains(targets, fmt.Sprintf("socket:[%d]", socket.Inode)) {
				continue
			}
			listeners++
			if !socket.LocalAddr.IsLoopback() {
				t.Errorf("%s listens on %s, port %d", name, socket.LocalAddr, socket.LocalPort)
			}
		}
		if listeners == 0 {
			t.Errorf("found no listener of %s", name)
		}
	}
}
