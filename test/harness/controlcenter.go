package harness

import (
	"bufio"
	"bytes"
	"os"
	"os/exec"
	"strings"
	"testing"

	"coppice.dev/coppice/internal/sandbox/process"
)

// ControlCenter runs `kubectl coppice ui` until the test ends, and returns the
// address that it printed. The test fails unless an interrupt ends it cleanly.
func (c *Cluster) ControlCenter(t testing.TB, flags ...string) (address string) {
	t.Helper()
	cmd := exec.Command(Binary("kubectl-coppice"), append([]string{"ui"}, flags...)...)
	var complaints bytes.Buffer
	cmd.Env, cmd.Stderr, cmd.SysProcAttr = append(cmd.Environ(), "KUBECONFIG="+c.Dir.Kubeconfig()), &complaints, process.Tethered()
	output, err := cmd.StdoutPipe()
	Must(t, err)
	Must(t, cmd.Start())

	line, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		ended := cmd.Wait()
		t.Fatalf("kubectl coppice ui printed no address (%v):\n%s", ended, &complaints)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Signal(os.Interrupt) // If it has ended already, Wait says how.
		if err := cmd.Wait(); err != nil {
			t.Errorf("kubectl coppice ui: %v\n%s", err, &complaints)
		}
	})
	return strings.TrimSpace(line)
}
