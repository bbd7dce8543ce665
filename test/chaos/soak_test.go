package chaos

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"coppice.dev/coppice/internal/sandbox"
	"coppice.dev/coppice/test/harness"
)

// gauge is a figure that must not grow by more than a twentieth, plus its noise.
type gauge struct {
	name, profile string
	pattern       *regexp.Regexp
	noise         int
}

var gauges = []gauge{
	{"goroutines", "goroutine?debug=1", regexp.MustCompile(`goroutine profile: total (\d+)`), 10},
	{"live heap bytes", "heap?debug=1&gc=1", regexp.MustCompile(`# HeapAlloc = (\d+)`), 256 << 10},
}

// fewestSamples is one for each third.
const fewestSamples = 3

// TestSoak takes a sample after each schedule, when the cluster is empty again.
func TestSoak(t *testing.T) {
	if *soak == 0 {
		t.Skip("run it with `make test-chaos ARGS='-soak 30m'`")
	}
	s := newSite(t, false)
	pids := s.pids(t)
	samples := map[string][]int{}
	for i, began := 0, time.Now(); i < fewestSamples || time.Since(began) < *soak; i++ {
		seed := *firstSeed + uint64(i)
		if !t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { s.runSeed(t, seed, *faultCount, faultsExcept(replicas)) }) {
			return
		}
		for name := range s.programs {
			for _, g := range gauges {
				value := s.sample(t, name, g)
				samples[name+g.name] = append(samples[name+g.name], value)
				t.Logf("after %v, the %s has %d %s", time.Since(began).Round(time.Second), name, value, g.name)
			}
		}
	}
	if now := s.pids(t); !slices.Equal(now, pids) {
		t.Errorf("a program restarted: the pids were %v, and are %v", pids, now)
	}
	for name := range s.programs {
		for _, g := range gauges {
			early, late, flat := g.compare(samples[name+g.name])
			if t.Logf("the %s's %s went from %d to %d", name, g.name, early, late); !flat {
				t.Error("that is growth")
			}
		}
	}
}

// compare returns the medians of the middle and the last third. The first is for warming
// up: the scheduler's event recorder alone remembers each event for 6 to 12 minutes.
func (g gauge) compare(samples []int) (early, late int, flat bool) {
	third := len(samples) / 3
	median := func(values []int) int { return slices.Sorted(slices.Values(values))[len(values)/2] }
	early, late = median(samples[third:2*third]), median(samples[len(samples)-third:])
	return early, late, late <= early+early/20+g.noise
}

func (s *site) pids(t *testing.T) (pids []int) {
	for _, name := range []string{sandbox.Scheduler, sandbox.Controller} {
		pid, err := s.Dir.PID(name)
		harness.Must(t, err)
		pids = append(pids, pid)
	}
	return pids
}

func (s *site) sample(t *testing.T, program string, g gauge) int {
	// Pooled buffers outlive one collection, so the second reading counts.
	_, err := s.Profile(t.Context(), program, g.profile)
	harness.Must(t, err)
	page, err := s.Profile(t.Context(), program, g.profile)
	harness.Must(t, err)
	match := g.pattern.FindSubmatch(page)
	if match == nil {
		t.Fatalf("the %s's profile does not give its %s", program, g.name)
	}
	value, err := strconv.Atoi(string(match[1]))
	harness.Must(t, err)
	return value
}

func TestGrowthIsToldFromNoise(t *testing.T) {
	for name, c := range map[string]struct {
		samples []int
		flat    bool
	}{
		"warming up is not growth": {[]int{20, 100, 101, 100}, true},
		"nor is one spike":         {[]int{100, 100, 100, 100, 100, 100, 100, 100, 100, 900}, true},
		"a steady leak is":         {[]int{100, 110, 120, 130, 140, 150, 160, 170, 180}, false},
	} {
		if early, late, flat := (gauge{noise: 10}).compare(c.samples); flat != c.flat {
			t.Errorf("%s: from %d to %d was called flat: %t", name, early, late, flat)
		}
	}
}
