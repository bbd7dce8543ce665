package meter

import (
	"errors"
	"runtime"
	"time"

	"github.com/prometheus/procfs"

	"coppice.dev/coppice/test/harness"
)

// Process is what one of the sandbox's children has used since it started.
type Process struct {
	// CPU is user and system time, in steps of a clock tick.
	CPU time.Duration
	// PeakBytes is the highest resident size, and ResidentBytes the present one.
	PeakBytes, ResidentBytes uint64
	// BinaryBytes is the part of the present one that is mapped from the program's file.
	BinaryBytes uint64
}

// ReadProcess reads a child, such as "scheduler". The reading is zero on a system without /proc.
func ReadProcess(cluster *harness.Cluster, name string) (Process, error) {
	if runtime.GOOS != "linux" {
		return Process{}, nil
	}
	pid, err := cluster.Dir.PID(name)
	if err != nil {
		return Process{}, err
	}
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return Process{}, err
	}
	stat, statErr := proc.Stat()
	status, statusErr := proc.NewStatus()
	cpu := time.Duration(stat.CPUTime() * float64(time.Second))
	return Process{CPU: cpu, PeakBytes: status.VmHWM, ResidentBytes: status.VmRSS, BinaryBytes: status.RssFile}, errors.Join(statErr, statusErr)
}
