package harness

import (
	"testing"

	"golang.org/x/sys/unix"
)

// CapMemory has the kernel refuse a process more than that many bytes of heap and stacks.
func CapMemory(t testing.TB, pid int, bytes uint64) {
	t.Helper()
	Must(t, unix.Prlimit(pid, unix.RLIMIT_DATA, &unix.Rlimit{Cur: bytes, Max: bytes}, nil))
}
