package sets

import (
	"context"
	_ "embed"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"coppice.dev/coppice/internal/sandbox"
	"coppice.dev/coppice/internal/sandbox/statedir"
	"coppice.dev/coppice/test/bench/meter"
	"coppice.dev/coppice/test/harness"
)

// quiet outlasts the second for which the controller holds back a lone object's status.
const quiet = 1500 * time.Millisecond

//go:embed controller.yaml
var controllerConfig []byte

// startSandbox leaves out Kubernetes' controllers, whose writes for each Service are not ours.
func startSandbox(ctx context.Context, dir statedir.Dir) (*harness.Cluster, error) {
	config := dir.Path("controller.yaml")
	if err := statedir.WriteFile(config, controllerConfig); err != nil {
		return nil, err
	}
	return harness.Start(ctx, string(dir), "--config="+config, "--without="+sandbox.DefaultScheduler+","+sandbox.ControllerManager)
}

// cost is what some work took of the controller's CPU, and of the API server.
type cost struct {
	cpu    time.Duration
	writes meter.Writes
}

// measure counts from a cluster at rest until it is at rest again.
func (t *trial) measure(ctx context.Context, work func() error) (cost, error) {
	before, err := t.costSoFar(ctx)
	if err != nil {
		return cost{}, err
	}
	if err := work(); err != nil {
		return cost{}, err
	}
	after, err := t.costSoFar(ctx)
	return cost{cpu: after.cpu - before.cpu, writes: after.writes.Since(before.writes)}, err
}

func (t *trial) costSoFar(ctx context.Context) (cost, error) {
	writes, err := meter.SettledWrites(ctx, t.cluster, quiet)
	if err != nil {
		return cost{}, err
	}
	controller, err := meter.ReadProcess(t.cluster, sandbox.Controller)
	return cost{cpu: controller.CPU, writes: writes}, err
}

// memory is the controller's, in bytes.
type memory struct{ liveHeap, resident uint64 }

var heapAlloc = regexp.MustCompile(`(?m)^# HeapAlloc = (\d+)$`)

// collectGarbage has the controller do so, and returns what it has left.
func (t *trial) collectGarbage(ctx context.Context) (memory, error) {
	controller, err := meter.ReadProcess(t.cluster, sandbox.Controller)
	if err != nil {
		return memory{}, err
	}
	// What is in a sync.Pool outlasts one collection.
	if _, err := t.cluster.Profile(ctx, sandbox.Controller, "heap?gc=1"); err != nil {
		return memory{}, err
	}
	page, err := t.cluster.Profile(ctx, sandbox.Controller, "heap?gc=1&debug=1")
	if err != nil {
		return memory{}, err
	}
	match := heapAlloc.FindSubmatch(page)
	if match == nil {
		return memory{}, fmt.Errorf("the heap profile has no line like %s", heapAlloc)
	}
	live, err := strconv.ParseUint(string(match[1]), 10, 64)
	return memory{liveHeap: live, resident: controller.ResidentBytes}, err
}

// saveProfile saves one of the controller's pprof pages, if a file is named.
func (t *trial) saveProfile(ctx context.Context, file, page string) error {
	return meter.SaveProfile(ctx, t.cluster, sandbox.Controller, page, file, t.say)
}
