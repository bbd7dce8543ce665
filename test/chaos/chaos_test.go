package chaos

import (
	"flag"
	"fmt"
	"testing"
)

var (
	seeds      = flag.Int("seeds", 0, "run this `many` schedules, in place of the short one")
	firstSeed  = flag.Uint64("seed", 1, "the first `seed`")
	faultCount = flag.Int("faults", len(faults), "the `number` of faults in each schedule; the default is one of each")
	soak       = flag.Duration("soak", 0, "for this `long`, run schedules that restart neither program, and check that neither grows")
)

// TestShortSchedule leaves the API server alive: its start would take most of the time.
func TestShortSchedule(t *testing.T) {
	if *seeds > 0 || *soak > 0 {
		t.Skip("longer schedules were asked for")
	}
	newSite(t, true).runSeed(t, *firstSeed, 10, faultsExcept(apiServer))
}

func TestSchedules(t *testing.T) {
	if *seeds == 0 || *soak > 0 {
		t.Skip("run it with `make test-chaos`")
	}
	for seed, end := *firstSeed, *firstSeed+uint64(*seeds); seed < end; {
		// Seeds share a sandbox until one fails, and may have left it in any state.
		t.Run("sandbox", func(t *testing.T) {
			first := seed
			seed++
			s := newSite(t, true)
			for next := first; next < end && !t.Failed(); next++ {
				seed = next + 1
				t.Run(fmt.Sprint("seed ", next), func(t *testing.T) { s.runSeed(t, next, *faultCount, faults) })
			}
		})
	}
}
