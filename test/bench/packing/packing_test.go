package packing

import (
	"context"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"coppice.dev/coppice/internal/scheduler/placement"
	"coppice.dev/coppice/internal/scheduler/queue"
	"coppice.dev/coppice/internal/scheduler/simulate"
	"coppice.dev/coppice/pkg/podgang"
	"coppice.dev/coppice/pkg/topology"
)

var short = scenario{hosts: 2 * hostsPerBlock, warmUp: day / 2, end: day}

func TestRunIsRepeatable(t *testing.T) {
	var first, second strings.Builder
	for _, out := range []io.Writer{&first, &second} {
		if err := short.run(t.Context(), out, []uint64{1}); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(first.String(), second.String()); diff != "" {
		t.Errorf("report (-first +second):\n%s", diff)
	}
}

func TestRunEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := Run(ctx, io.Discard, 1); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want %v", err, context.Canceled)
	}
}

func TestTraceOffersItsLoad(t *testing.T) {
	var work float64
	for _, g := range standard.trace(1) {
		work += float64(g.size()) * g.duration.Hours()
	}
	if load := work / standard.end.Hours() / float64(standard.hosts*gpusPerHost); math.Abs(load-offeredLoad) > 0.005 {
		t.Errorf("got a load of %v, want %v", load, offeredLoad)
	}
}

func TestReplayLetsGangsPassAndCountsThoseLeftWaiting(t *testing.T) {
	halfRack := shape{scope: oneRack, groups: 1, pods: hostsPerRack / 2, gpus: gpusPerHost}
	trace := []gang{
		{halfRack, 0, 2 * time.Hour},
		{wholeRack, time.Hour, 10 * time.Hour}, // starts at 4h
		{halfRack, time.Hour, 3 * time.Hour},   // passes it
		{wholeRack, 3 * time.Hour, time.Hour},  // never starts
	}
	const rack = hostsPerRack * gpusPerHost
	want := outcome{
		overall: gpuTime{held: 6.5 * rack, total: 8 * rack}, contended: gpuTime{held: 6 * rack, total: 7 * rack},
		rackWaits: []time.Duration{3 * time.Hour, 5 * time.Hour}, otherWaits: []time.Duration{0, 0}, waiting: 1,
	}
	for _, c := range contenders {
		got, err := scenario{hosts: hostsPerRack, end: 8 * time.Hour}.replay(t.Context(), trace, c.policy)
		if diff := cmp.Diff(want, got, cmp.AllowUnexported(outcome{}, gpuTime{})); err != nil || diff != "" {
			t.Errorf("%s: error %v, outcome (-want +got):\n%s", c.name, err, diff)
		}
	}
}

func TestFleetRefusesWrongPlacements(t *testing.T) {
	pair := shape{scope: oneRack, groups: 1, pods: 2, gpus: gpusPerHost}
	nested := shape{scope: oneBlock, groups: 2, pods: 2, gpus: gpusPerHost}
	for name, tc := range map[string]struct {
		shape shape
		hosts []int
	}{
		"a pod left out":       {pair, []int{0}},
		"a host used twice":    {pair, []int{0, 0}},
		"two racks":            {pair, []int{15, 16}},
		"a group in two racks": {nested, []int{0, 1, 15, 16}},
		"two blocks":           {nested, []int{0, 1, 128, 129}},
	} {
		t.Run(name, func(t *testing.T) {
			if newFleet(short.hosts).take(tc.shape, tc.hosts) == nil {
				t.Error("the placement was accepted")
			}
		})
	}
}

func TestBaselinesChoose(t *testing.T) {
	pair := shape{scope: oneRack, groups: 1, pods: 2, gpus: 2}
	for name, tc := range map[string]struct {
		policy policy
		want   []int
	}{
		"the first rack and hosts":    {firstFit, []int{0, 0}},
		"the tightest rack and hosts": {bestFit, []int{20, 18}},
	} {
		t.Run(name, func(t *testing.T) {
			free := newFleet(short.hosts)
			free[3], free[18], free[19], free[20] = 4, 3, 1, 2
			if diff := cmp.Diff(tc.want, tc.policy(free, pair)); diff != "" {
				t.Errorf("hosts (-want +got):\n%s", diff)
			}
		})
	}
}

// The comparison would be unfair if some policy turned away gangs that fit.
func TestPoliciesAgreeOnWhatFits(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 20 {
		hosts, free, idle := simulate.Generate(short.hosts), newFleet(short.hosts), r.Float64()
		cluster := simulate.NewCluster(t.Context(), hosts)
		for i, host := range hosts.Hosts {
			if left := r.IntN(3); r.Float64() > idle {
				free[i] = left
				cluster.Take(placement.Resident{Node: host.Name, Request: topology.Resources{gpu: int64(gpusPerHost - left)}}, epoch)
			}
		}
		for range 50 {
			s := drawShape(r)
			cluster.Ask(podgang.Key{}, simulate.Ask{Shape: s.simulated()})
			fits := cluster.Plan(queue.Query{}).Outcome == placement.Placed
			for _, c := range contenders[1:] {
				if (c.policy(free, s) != nil) != fits {
					t.Fatalf("the planner says that %+v fits: %t, and %s does not agree", s, fits, c.name)
				}
			}
		}
	}
}

func TestSpeedTimesTheRightAnswers(t *testing.T) {
	for _, q := range questions {
		q.hosts = min(q.hosts, 5_000)
		if err := q.warm(t.Context()).plan(t.Context()); err != nil {
			t.Errorf("%s: %v", q.name, err)
		}
	}
}
