package harness

import (
	"testing"

	"golang.org/x/sys/unix"
)

// CapMemory has the kernel refuse a child, such as "scheduler", more than that many
// bytes of heap and stacks. A Go program dies of that, which fails the cluster's test.
func (c *Cluster) CapMemory(t testing.TB, name string, bytes uint64) {
	t.Helper()
	pid, err := c.Dir.PID(name)
	Must(t, err)
	Must(t, unix.Prlimit(pid, unix.RLIMIT_DATA, &unix.Rlimit{Cur: bytes, Max: bytes}, nil))
}
