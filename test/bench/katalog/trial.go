package katalog

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"coppice.dev/coppice/internal/katalog/oncop"
	"coppice.dev/coppice/internal/sandbox"
	"coppice.dev/coppice/internal/sandbox/process"
	"coppice.dev/coppice/test/bench/meter"
	"coppice.dev/coppice/test/harness"
)

const (
	quiet   = 1500 * time.Millisecond
	resyncs = 2
	// eventWrite is the key of events among the writes.
	eventWrite = "events"
)

// trial measures once, on one cluster.
type trial struct {
	Options
	out     io.Writer
	cluster *harness.Cluster
	result  result
}

// result is what a trial found.
type result struct {
	// elapsed runs from the first resource's creation until the last has its status.
	elapsed time.Duration
	// settling is the cost of getting there, and resting that of the resyncs after it.
	settling, resting cost
	// The controller's memory with no resource yet, and its most by the end.
	emptyBytes, peakBytes uint64
	// memory is read at the end.
	memory meter.Memory
}

// cost is what some work took of the controller's CPU, and of the API server.
type cost struct {
	cpu    time.Duration
	writes meter.Writes
}

// reading is what has been used since the start.
type reading struct {
	controller meter.Process
	writes     meter.Writes
}

func (r reading) since(before reading) cost {
	return cost{cpu: r.controller.CPU - before.controller.CPU, writes: r.writes.Since(before.writes)}
}

func (t *trial) run(ctx context.Context, cluster *harness.Cluster) error {
	t.cluster = cluster
	if err := t.awaitOperators(ctx, "start", func(o oncop.Operator) bool { return o.Started }); err != nil {
		return err
	}
	empty, err := t.read(ctx)
	if err != nil {
		return err
	}
	began := time.Now()
	if err := t.deploy(ctx); err != nil {
		return err
	}
	elapsed := time.Since(began)
	settled, err := t.read(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(t.out, "settled in %.1fs; waiting for %d resyncs\n", elapsed.Seconds(), resyncs)
	if err := t.awaitResyncs(ctx); err != nil {
		return err
	}
	rested, err := t.read(ctx)
	if err != nil {
		return err
	}
	t.result = result{
		elapsed: elapsed, settling: settled.since(empty), resting: rested.since(settled),
		emptyBytes: empty.controller.ResidentBytes, peakBytes: rested.controller.PeakBytes,
	}
	if t.result.memory, err = meter.ReadMemory(ctx, cluster); err != nil {
		return err
	}
	if err := t.verifyChildren(ctx); err != nil {
		return err
	}
	return meter.SaveProfile(ctx, t.cluster, sandbox.Controller, "heap?gc=1", t.HeapProfile, func(format string, args ...any) {
		fmt.Fprintf(t.out, format+"\n", args...)
	})
}

// read waits for the cluster to be at rest.
func (t *trial) read(ctx context.Context) (r reading, err error) {
	if r.writes, err = meter.SettledWrites(ctx, t.cluster, quiet); err != nil {
		return r, err
	}
	// The meter leaves events out. One that repeats is written again with a higher count.
	events, err := t.cluster.Kube.CoreV1().Events(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return r, err
	}
	for _, event := range events.Items {
		r.writes[eventWrite] += max(1, int(event.Count))
	}
	r.controller, err = meter.ReadProcess(t.cluster, sandbox.Controller)
	return r, err
}

// awaitResyncs counts passes rather than time, so a controller that made none cannot pass for a quiet one.
func (t *trial) awaitResyncs(ctx context.Context) error {
	operators, err := t.operators(ctx)
	if err != nil {
		return err
	}
	goals := map[string]int64{}
	for _, o := range operators {
		goals[o.Name] = o.TotalReconciles + resyncs*int64(o.ResourceCount)
	}
	return t.awaitOperators(ctx, "resync", func(o oncop.Operator) bool { return o.TotalReconciles >= goals[o.Name] })
}

func (t *trial) awaitOperators(ctx context.Context, what string, done func(oncop.Operator) bool) error {
	err := wait.PollUntilContextTimeout(ctx, time.Second, patience, true, func(ctx context.Context) (bool, error) {
		operators, err := t.operators(ctx)
		return len(slices.DeleteFunc(operators, func(o oncop.Operator) bool { return !done(o) })) == t.Kinds, err
	})
	if err != nil {
		return fmt.Errorf("waiting for the operators to %s: %w", what, err)
	}
	return nil
}

// operators leaves out the built-in controllers. It fails if any is degraded.
func (t *trial) operators(ctx context.Context) ([]oncop.Operator, error) {
	state, err := t.cluster.Dir.Load()
	if err != nil {
		return nil, err
	}
	reply, err := process.Get(ctx, http.DefaultClient, fmt.Sprintf("http://127.0.0.1:%d/katalog", state.Ports[sandbox.Controller]))
	if err != nil {
		return nil, err
	}
	var overview oncop.Overview
	err = json.Unmarshal(reply, &overview)
	return slices.DeleteFunc(overview.Operators, func(o oncop.Operator) bool { return o.Katalog == "" }), err
}
