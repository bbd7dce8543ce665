package topology

import (
	"math"
	"slices"
)

// arrivalWeight is what an arrival counts for beside its age, in minutes.
const arrivalWeight = 4 * 60

// arrivals sums up a domain's busy nodes. Those that became busy in the same
// minute count once: they are probably one gang, and will be freed together.
type arrivals struct {
	known   bool
	count   int32
	minutes int64 // the sum of their dates
}

// TimeToEmpty grows with the time that d is likely to stay in use. Every arrival is one
// more that must leave, and work that has run long tends to run longer still, so it
// counts the arrivals and their ages. It is positive, and a trial's pods do not count.
//
// It looks at all of d's nodes, if any has changed since it was last asked.
func (t *Tree) TimeToEmpty(d Domain) int32 {
	a := &t.arrivals[d]
	if !a.known {
		*a = t.countArrivals(d)
	}
	ages := int64(a.count)*int64(t.cluster.latest) - a.minutes
	return int32(min(int64(1+a.count)*arrivalWeight+ages, math.MaxInt32))
}

func (t *Tree) countArrivals(d Domain) arrivals {
	first, end := t.Below(d, t.LeafDepth())
	var room [32]int32 // on the stack, for the usual rack
	dates := append(room[:0], t.since[first:end]...)
	slices.Sort(dates)
	a := arrivals{known: true}
	for _, date := range slices.Compact(dates) {
		if date != idle {
			a.count, a.minutes = a.count+1, a.minutes+int64(date)
		}
	}
	return a
}

func (t *Tree) forgetArrivals(d Domain) {
	for ; d != Root; d = t.parent[d] {
		t.arrivals[d].known = false
	}
	t.arrivals[Root].known = false
}
