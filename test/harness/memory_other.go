//go:build !linux

package harness

import "testing"

// CapMemory needs Linux.
func (c *Cluster) CapMemory(t testing.TB, name string, _ uint64) {
	t.Logf("the %s runs without a memory cap on this system", name)
}
