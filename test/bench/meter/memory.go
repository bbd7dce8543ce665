package meter

import (
	"context"
	"fmt"
	"regexp"
	"strconv"

	"coppice.dev/coppice/internal/sandbox"
	"coppice.dev/coppice/test/harness"
)

// Memory is the controller's, with what a garbage collection leaves of its heap.
type Memory struct {
	Process
	LiveHeapBytes uint64
}

// MemoryRows are the figures that every report gives of a Memory.
var MemoryRows = []struct {
	Name string
	MiB  func(Memory) float64
}{
	{"controller's resident memory", func(m Memory) float64 { return MiB(m.ResidentBytes) }},
	{"  the binary's share", func(m Memory) float64 { return MiB(m.BinaryBytes) }},
	{"  heap, stacks and runtime", func(m Memory) float64 { return MiB(m.ResidentBytes - m.BinaryBytes) }},
	{"    live heap", func(m Memory) float64 { return MiB(m.LiveHeapBytes) }},
}

// MiB converts from bytes.
func MiB(bytes uint64) float64 { return float64(bytes) / (1 << 20) }

var heapAlloc = regexp.MustCompile(`(?m)^# HeapAlloc = (\d+)$`)

// ReadMemory reads the controller's process, and then has it collect its garbage.
func ReadMemory(ctx context.Context, cluster *harness.Cluster) (m Memory, err error) {
	if m.Process, err = ReadProcess(cluster, sandbox.Controller); err != nil {
		return m, err
	}
	// What is in a sync.Pool outlasts one collection.
	if _, err := cluster.Profile(ctx, sandbox.Controller, "heap?gc=1"); err != nil {
		return m, err
	}
	page, err := cluster.Profile(ctx, sandbox.Controller, "heap?gc=1&debug=1")
	if err != nil {
		return m, err
	}
	match := heapAlloc.FindSubmatch(page)
	if match == nil {
		return m, fmt.Errorf("the heap profile has no line like %s", heapAlloc)
	}
	m.LiveHeapBytes, err = strconv.ParseUint(string(match[1]), 10, 64)
	return m, err
}
