package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/prometheus/procfs"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"coppice.dev/coppice/internal/sandbox/process"
)

// usage is what a run has cost so far.
type usage struct {
	// writes counts the API server's write requests from all clients, without
	// those for events and leases.
	writes float64
	// cpuSeconds and peakBytes are the scheduler's. They are zero if it is no
	// process of its own, or the system has no /proc.
	cpuSeconds float64
	peakBytes  uint64
}

func (u usage) since(before usage) usage {
	return usage{writes: u.writes - before.writes, cpuSeconds: u.cpuSeconds - before.cpuSeconds, peakBytes: u.peakBytes}
}

// settledUsage waits until the writes have stopped, since status is often
// written after the binding, and then reads the usage.
func (h *heat) settledUsage(ctx context.Context) (usage, error) {
	u := usage{writes: -1}
	err := wait.PollUntilContextTimeout(ctx, time.Second, stallTimeout, true, func(ctx context.Context) (done bool, err error) {
		previous := u.writes
		u.writes, err = h.writes(ctx)
		return u.writes == previous, err
	})
	if err != nil {
		return u, fmt.Errorf("waiting for the writes to stop: %w", err)
	}
	if h.contender.process == "" || runtime.GOOS != "linux" {
		return u, nil
	}

	pid, err := h.cluster.Dir.PID(h.contender.process)
	if err != nil {
		return u, err
	}
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return u, err
	}
	stat, statErr := proc.Stat()
	status, statusErr := proc.NewStatus()
	u.cpuSeconds, u.peakBytes = stat.CPUTime(), status.VmHWM
	return u, errors.Join(statErr, statusErr)
}

func (h *heat) writes(ctx context.Context) (float64, error) {
	text, err := h.cluster.Kube.Discovery().RESTClient().Get().AbsPath("/metrics").SetHeader("Accept", "text/plain").DoRaw(ctx)
	if err != nil {
		return 0, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(text))
	if err != nil {
		return 0, err
	}
	total := 0.0
	for _, metric := range families["apiserver_request_total"].GetMetric() {
		labels := map[string]string{}
		for _, label := range metric.GetLabel() {
			labels[label.GetName()] = label.GetValue()
		}
		if slices.Contains([]string{"POST", "PUT", "PATCH", "APPLY", "DELETE"}, labels["verb"]) &&
			!slices.Contains([]string{"events", "leases"}, labels["resource"]) {
			total += metric.GetCounter().GetValue()
		}
	}
	return total, nil
}

// profile saves one of the pprof pages of Coppice's scheduler, if a file is named.
func (h *heat) profile(ctx context.Context, file, page string) error {
	if file == "" || h.contender.name != coppice {
		return nil
	}
	state, err := h.cluster.Dir.Load()
	if err != nil {
		return err
	}
	client, err := rest.HTTPClientFor(rest.AnonymousClientConfig(h.cluster.Config))
	if err != nil {
		return err
	}
	data, err := process.Get(ctx, client, fmt.Sprintf("https://127.0.0.1:%d/debug/pprof/%s", state.Ports[h.contender.process], page))
	if err != nil {
		return fmt.Errorf("profiling: %w", err)
	}
	h.say("for the profile, run: go tool pprof bin/scheduler %s", file)
	return os.WriteFile(file, data, 0o600)
}
