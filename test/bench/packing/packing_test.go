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
		got, err := scenario{hosts: hostsPerRack, end: 8 * time.Hour}.replay(t.Context(), trace, c.new(hostsPerRack))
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
		"the first rack and hosts":    {firstFit(short.hosts), []int{0, 0}},
		"the tightest rack and hosts": {bestFit(short.hosts), []int{20, 18}},
	} {
		t.Run(name, func(t *testing.T) {
			for host, free := range map[int]int{3: 4, 18: 3, 19: 1, 20: 2} {
				tc.policy.observe(host, free, 0)
			}
			got, err := tc.policy.place(t.Context(), pair)
			if diff := cmp.Diff(tc.want, got); err != nil || diff != "" {
				t.Errorf("error %v, hosts (-want +got):\n%s", err, diff)
			}
		})
	}
}

// The comparison would be unfair if some policy turned away gangs that fit.
func TestPoliciesAgreeOnWhatFits(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 20 {
		var policies []policy
		for _, c := range contenders {
			policies = append(policies, c.new(short.hosts))
		}
		idle := r.Float64()
		for host := range short.hosts {
			if free := r.IntN(3); r.Float64() > idle {
				for _, p := range policies {
					p.observe(host, free, 0)
				}
			}
		}
		for range 50 {
			s, placed := drawShape(r), 0
			for _, p := range policies {
				if hosts, _ := p.place(t.Context(), s); hosts != nil {
					placed++
				}
			}
			if placed != 0 && placed != len(policies) {
				t.Fatalf("only %d of the policies placed %+v", placed, s)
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
