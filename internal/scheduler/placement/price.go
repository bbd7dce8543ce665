package placement

import (
	"math"
	"slices"

	"coppice.dev/coppice/pkg/topology"
)

// A large gang waits for a rack to empty, and every gang that enters a rack puts that off.
// So a gang pays once for each rack that it enters, however much of it it takes, and pays
// most for those that were likeliest to empty. test/bench/packing measures any change.

// fillDiscount is for taking a rack's last hosts. That leaves no gap, but is
// not worth pinning a rack that is about to empty.
const fillDiscount = 0.58

// offer is a rack's room, in whole boxes' worth of a gauge, and its price.
type offer struct {
	room  int32
	fills int32 // how much would earn the discount, if anything
	idle  bool
	toll  float64
}

func (s *search) offerOf(gauge int, rack topology.Domain, size int32) offer {
	fits := s.trial.Fits(gauge, rack)
	return offer{
		room: fits - fits%size, fills: when(s.perHost[gauge] == 1, fits),
		idle: s.trial.Idle(rack), toll: 1 / math.Sqrt(float64(s.trial.TimeToEmpty(rack))),
	}
}

// price is for as much of need as there is room for.
func (o offer) price(need int32) float64 {
	if min(o.room, need) == o.fills {
		return o.toll * fillDiscount
	}
	return o.toll
}

func (o offer) unitPrice(need int32) float64 { return o.price(need) / float64(min(o.room, need)) }

// grade turns a price into an entry of a rank. Positive floats sort as their bits do.
func grade(price float64) int32 { return int32(math.Float32bits(float32(price))) }

// A batch is a box and the unplaced boxes like it, which should share racks.
type batch struct {
	need int32 // in the box's lead gauge
	// overflows is set if the racks in use cannot take them all. Idle ones then go
	// first, since one must be broken into anyway and it spares the others.
	overflows bool
	latest    topology.Domain // where the gang's latest pod went
}

// batchOf is for a box that will take one of the domains from first to end.
func (s *search) batchOf(box int, first, end topology.Domain) batch {
	part := &s.parts[box]
	size := part.demand[part.lead]
	b := batch{need: size, latest: nowhere}
	if part.outer == none {
		return b
	}
	if n := len(s.spots); n > 0 {
		b.latest = s.trial.Above(s.spots[n-1].leaf, part.depth)
	}
	for _, sibling := range s.parts[part.outer].inner {
		b.need += when(sibling != box && s.alike(box, sibling), size)
	}
	short := b.need
	for d := first; d < end && short > 0; d++ {
		if !s.trial.Idle(d) && s.holds(box, d) {
			short -= s.trial.Fits(part.lead, d) / size * size
		}
	}
	b.overflows = short > 0
	return b
}

// quote estimates what a box would pay in d, a domain of several racks, by choosing
// racks as its batches would. It also returns how many of those are idle.
func (s *search) quote(box int, d topology.Domain) (idle int32, price float64) {
	part := &s.parts[box]
	size, need := int32(1), part.demand[part.lead]
	if len(part.inner) > 0 && s.parts[part.inner[0]].depth == s.rack {
		size = max(s.parts[part.inner[0]].demand[part.lead], 1)
	}
	var inUse int32
	s.offers = s.offers[:0]
	for rack, end := s.trial.Below(d, s.rack); rack < end; rack++ {
		if s.trial.Fits(part.lead, rack) >= size {
			o := s.offerOf(part.lead, rack, size)
			s.offers, inUse = append(s.offers, o), inUse+when(!o.idle, o.room)
		}
	}
	for need > 0 {
		if len(s.offers) == 0 {
			return idle, math.Inf(1) // Its smaller boxes may yet fit in the gaps.
		}
		best := cheapest(s.offers, need, inUse < need)
		o := s.offers[best]
		idle, price = idle+when(o.idle, 1), price+o.price(need)
		need, inUse = need-o.room, inUse-when(!o.idle, o.room)
		s.offers = slices.Delete(s.offers, best, best+1)
	}
	return idle, price
}

// cheapest returns the index of the best offer that is idle, or is not, or else of the first.
func cheapest(offers []offer, need int32, idle bool) (best int) {
	least := math.Inf(1)
	for i, o := range offers {
		if price := o.unitPrice(need); o.idle == idle && price < least {
			best, least = i, price
		}
	}
	return best
}
