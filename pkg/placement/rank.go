package placement

import (
	"math"
	"slices"

	"coppice.dev/coppice/pkg/topology"
)

// rank orders the choices for one task: lower is better, and earlier entries
// matter more. Ranks decide how well a gang is packed, never whether it is placed.
type rank [9]int32

// inOrder calls try on the domains from first to end that rate accepts, best
// first, until it returns true. The best usually works, so the rest are sorted
// only when it does not.
func inOrder(first, end topology.Domain, rate func(topology.Domain) (rank, bool), try func(topology.Domain) bool) bool {
	best, bestRank := nowhere, rank{}
	for d := first; d < end; d++ {
		if r, ok := rate(d); ok && (best == nowhere || slices.Compare(r[:], bestRank[:]) < 0) {
			best, bestRank = d, r
		}
	}
	if best == nowhere {
		return false
	}
	if try(best) {
		return true
	}
	type rated struct {
		domain topology.Domain
		rank   rank
	}
	var rest []rated
	for d := first; d < end; d++ {
		if r, ok := rate(d); ok && d != best {
			rest = append(rest, rated{d, r})
		}
	}
	slices.SortStableFunc(rest, func(a, b rated) int { return slices.Compare(a.rank[:], b.rank[:]) })
	return slices.ContainsFunc(rest, func(r rated) bool { return try(r.domain) })
}

// eachDomain offers the domains for a box: those nearest to its preferences, then
// those that break the fewest idle hosts, then those already in use, then the
// tightest, in the tightest surroundings.
func (s *search) eachDomain(box int, within topology.Domain, try func(topology.Domain) bool) bool {
	tree, part := s.trial, &s.parts[box]
	gauge, need, perHost := part.lead, part.demand[part.lead], s.perHost[part.lead]
	huddle := none
	if parent := s.groups[box].parent; parent != none {
		huddle = s.parts[parent].huddle
	}
	first, end := s.span(box, within)
	return inOrder(first, end, func(d topology.Domain) (rank, bool) {
		if !s.holds(box, d) {
			return rank{}, false
		}
		apart, huddleFit := s.huddleRank(huddle, gauge, d)
		parent := tree.Parent(d)
		return rank{
			apart, huddleFit, s.leastSpan(box, d),
			(max(need-tree.Loose(gauge, d), 0) + perHost - 1) / perHost,
			when(tree.Idle(d), 1), tree.Fits(gauge, d),
			when(tree.Idle(parent), 1), tree.Fits(gauge, parent),
			tree.Fits(gauge, tree.Parent(parent)),
		}, true
	}, try)
}

// eachNode offers the nodes for a pod, rack by rack. If the pods of its kind fit
// in the gaps of hosts and racks in use, they go there. If they do not, idle
// ones must be broken into anyway, and are filled first so that the pods end up
// close together.
func (s *search) eachNode(t task, try func(leaf topology.Domain) bool) {
	tree, m, within := s.trial, &s.members[t.member], s.parts[t.box].domain
	gauge, huddle := m.kind, s.parts[m.group].huddle

	latest := nowhere
	if n := len(s.spots); n > 0 {
		if before := &s.parts[s.members[s.spots[n-1].member].group]; before.box == t.box && before.huddle == huddle {
			latest = s.spots[n-1].leaf
		}
	}
	if latest != nowhere && tree.Fits(gauge, latest) > 0 && try(latest) {
		return
	}

	inGaps, room := tree.Loose(gauge, within) >= t.run, tree.Fits
	if inGaps {
		room = tree.Loose
	}
	first, end := tree.Below(within, s.rack)
	var inUsedRacks int32
	for rack := first; rack < end && inUsedRacks < t.run; rack++ {
		inUsedRacks += when(!tree.Idle(rack), room(gauge, rack))
	}
	latestRack := nowhere
	if latest != nowhere {
		latestRack = tree.Above(latest, tree.Depth(first))
	}

	rateRack := func(rack topology.Domain) (rank, bool) {
		if tree.Fits(gauge, rack) == 0 {
			return rank{}, false
		}
		apart, huddleFit := s.huddleRank(huddle, gauge, rack)
		parent := tree.Parent(rack)
		return rank{
			apart, huddleFit,
			when(room(gauge, rack) == 0, 1),
			when(rack != latestRack, 1),
			when(tree.Idle(rack) == (inUsedRacks >= t.run), 1),
			fit(room(gauge, rack), t.run),
			when(tree.Idle(parent), 1), tree.Fits(gauge, parent),
		}, true
	}
	rateNode := func(leaf topology.Domain) (rank, bool) {
		if tree.Fits(gauge, leaf) == 0 || leaf == latest {
			return rank{}, false
		}
		apart, huddleFit := s.huddleRank(huddle, gauge, leaf)
		return rank{
			apart, huddleFit,
			when(tree.Loose(gauge, leaf) > 0 != inGaps, 1),
			int32(min(tree.Stranded(gauge, leaf), math.MaxInt32)),
			fit(tree.Fits(gauge, leaf), t.run),
		}, true
	}
	inOrder(first, end, rateRack, func(rack topology.Domain) bool {
		first, end := tree.Below(rack, tree.LeafDepth())
		return inOrder(first, end, rateNode, try)
	})
}

// fit ranks the smallest room that takes all that is needed first, and after
// those the largest that does not.
func fit(room, need int32) int32 {
	if room >= need {
		return room
	}
	return math.MaxInt32 - room
}
