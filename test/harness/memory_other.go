//go:build !linux

package harness

import "testing"

// CapMemory needs Linux.
func CapMemory(t testing.TB, pid int, _ uint64) {
	t.Logf("process %d runs without a memory cap on this system", pid)
}
