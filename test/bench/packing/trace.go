package packing

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

const (
	offeredLoad = 0.9

	// Durations are log-normal, whatever the gang: one in ten runs for over five hours.
	medianDuration = time.Hour
	durationSigma  = 1.25
	longestRun     = 48 * time.Hour
)

var wholeRack = shape{scope: oneRack, groups: 1, pods: hostsPerRack, gpus: gpusPerHost}

// drawShape draws from the mix. Most gangs are small, and most GPUs go to large ones.
func drawShape(r *rand.Rand) shape {
	between := func(least, most int) int { return least + r.IntN(most-least+1) }
	switch percent := r.IntN(100); {
	case percent < 30:
		return shape{scope: anywhere, groups: 1, pods: 1, gpus: 1}
	case percent < 45:
		return shape{scope: anywhere, groups: 1, pods: 1, gpus: 2}
	case percent < 57:
		return shape{scope: anywhere, groups: 1, pods: 1, gpus: 4}
	case percent < 72:
		return shape{scope: oneRack, groups: 1, pods: between(2, 4), gpus: 1 << r.IntN(3)}
	case percent < 90:
		return shape{scope: oneRack, groups: 1, pods: between(1, 8), gpus: gpusPerHost}
	case percent < 96:
		return shape{scope: oneBlock, groups: between(2, 4), pods: between(2, 6), gpus: gpusPerHost}
	default:
		return wholeRack
	}
}

type gang struct {
	shape
	arrival, duration time.Duration
}

// scenario is the size of an experiment.
type scenario struct {
	hosts int
	// Gangs arrive until the end. The cluster starts empty, so nothing is
	// measured during the warm-up.
	warmUp, end time.Duration
}

// trace returns gangs in order of arrival. Together they ask for the offered
// load's share of the scenario's GPU time.
func (s scenario) trace(seed uint64) []gang {
	r := rand.New(rand.NewPCG(seed, 0))
	var gangs []gang
	for work := offeredLoad * float64(s.hosts*gpusPerHost) * s.end.Hours(); work > 0; {
		g := gang{shape: drawShape(r), arrival: time.Duration(r.Int64N(int64(s.end)))}
		g.duration = min(time.Duration(float64(medianDuration)*math.Exp(durationSigma*r.NormFloat64())), longestRun)
		gangs = append(gangs, g)
		work -= float64(g.size()) * g.duration.Hours()
	}
	slices.SortStableFunc(gangs, func(a, b gang) int { return cmp.Compare(a.arrival, b.arrival) })
	return gangs
}
