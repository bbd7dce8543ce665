package packing

import (
	"math"
	"slices"
)

// baseline places a gang by looking at free GPUs alone. A gang's groups and
// pods are all equal, so choosing one at a time finds a placement whenever
// there is one: a baseline turns away no gang that the planner would take.
type baseline struct {
	free fleet
	// tightest chooses, at each level, the domain with the fewest free GPUs
	// among those that fit, instead of the first.
	tightest bool
}

func firstFit(free fleet, s shape) []int { return baseline{free: free}.place(s) }
func bestFit(free fleet, s shape) []int  { return baseline{free: free, tightest: true}.place(s) }

func (b baseline) place(s shape) []int {
	groupWidth := b.free.width(s.scope)
	if s.groups > 1 {
		groupWidth = hostsPerRack
	}
	takesPod := func(host fleet) bool { return host[0] >= s.gpus }
	takesGroup := func(d fleet) bool { return d.room(s.gpus) >= s.pods }
	takesGang := func(d fleet) bool {
		groups := 0
		for part := range slices.Chunk(d, groupWidth) {
			groups += part.room(s.gpus) / s.pods
		}
		return groups >= s.groups
	}

	gangWidth := b.free.width(s.scope)
	domain := b.choose(0, len(b.free), gangWidth, takesGang)
	if domain < 0 {
		return nil
	}
	var hosts []int
	for range s.groups {
		part := b.choose(domain, gangWidth, groupWidth, takesGroup)
		for range s.pods {
			host := b.choose(part, groupWidth, 1, takesPod)
			b.free[host] -= s.gpus
			hosts = append(hosts, host)
		}
	}
	b.free.release(s, hosts)
	return hosts
}

// choose cuts the n hosts from first into domains of a width, and returns the
// first host of one that fits, or -1.
func (b baseline) choose(first, n, width int, fits func(fleet) bool) int {
	best, fewest := -1, math.MaxInt
	for at := first; at < first+n; at += width {
		domain := b.free[at : at+width]
		if !fits(domain) {
			continue
		}
		if !b.tightest {
			return at
		}
		if free := domain.room(1); free < fewest {
			best, fewest = at, free
		}
	}
	return best
}

// room returns how many pods of a size fit.
func (f fleet) room(gpus int) (pods int) {
	for _, free := range f {
		pods += free / gpus
	}
	return pods
}
