package placement

import (
	"math"
	"slices"

	"coppice.dev/coppice/pkg/topology"
)

// rank orders the choices for one task: lower is better, and earlier entries
// matter more. Ranks decide how well a gang is packed, never whether it is placed.
//
// Racks are ranked by their price (price.go). The tightest fit does much worse: every
// rack is the tightest now and then, so each collects small pods and none empties.
// Ties go to the first in the tree, which is a steady order too.
type rank [8]int32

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
// those that break the fewest idle hosts, then those that break the fewest idle
// racks, then the cheapest.
func (s *search) eachDomain(box int, within topology.Domain, try func(topology.Domain) bool) bool {
	tree, part := s.trial, &s.parts[box]
	gauge, need, perHost := part.lead, part.demand[part.lead], s.perHost[part.lead]
	spanner := none
	if parent := s.groups[box].parent; parent != none {
		spanner = s.parts[parent].spanner
	}
	first, end := s.span(box, within)
	if s.unranked || end-first == 1 { // Rating a domain may visit all of its racks.
		for d := first; d < end; d++ {
			if s.holds(box, d) && try(d) {
				return true
			}
		}
		return false
	}
	var b batch
	if part.depth >= s.rack {
		b = s.batchOf(box, first, end)
	}
	return inOrder(first, end, func(d topology.Domain) (rank, bool) {
		if !s.holds(box, d) {
			return rank{}, false
		}
		apart, spanFit := s.spanRank(spanner, gauge, d)
		span, hosts := s.leastSpan(box, d), (max(need-tree.Loose(gauge, d), 0)+perHost-1)/perHost
		if part.depth < s.rack {
			idle, price := s.quote(box, d)
			return rank{apart, spanFit, span, hosts, idle, when(tree.Idle(d), 1), grade(price), tree.Since(tree.Parent(d))}, true
		}
		o := s.offerOf(gauge, d, need)
		return rank{
			apart, spanFit, span, hosts,
			when(d != b.latest, 1), when(o.idle != b.overflows, 1), grade(o.unitPrice(b.need)), tree.Since(tree.Parent(d)),
		}, true
	}, try)
}

// eachNode offers the nodes for a pod, rack by rack. If the pods of its kind fit
// in the gaps of hosts and racks in use, they go there. If they do not, idle
// ones must be broken into anyway, and are filled first so that the pods end up
// close together.
func (s *search) eachNode(t task, try func(leaf topology.Domain) bool) {
	tree, m, within := s.trial, &s.members[t.member], s.parts[t.box].domain
	gauge, spanner := m.kind, s.parts[m.group].spanner

	latest := nowhere
	if n := len(s.spots); n > 0 {
		if before := &s.parts[s.members[s.spots[n-1].member].group]; before.box == t.box && before.spanner == spanner {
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
	rateNode := func(leaf topology.Domain) (rank, bool) {
		if tree.Fits(gauge, leaf) == 0 || leaf == latest {
			return rank{}, false
		}
		apart, spanFit := s.spanRank(spanner, gauge, leaf)
		return rank{
			apart, spanFit,
			when(tree.Loose(gauge, leaf) > 0 != inGaps, 1),
			int32(min(tree.Stranded(gauge, leaf), math.MaxInt32)),
			fit(min(tree.Fits(gauge, leaf), t.run+1), t.run), // hosts with room to spare tie
			tree.Since(leaf),
		}, true
	}
	s.eachRack(t, latest, room, func(rack topology.Domain) bool {
		first, end := tree.Below(rack, tree.LeafDepth())
		return inOrder(first, end, rateNode, try)
	})
}

// eachRack offers the racks for a pod. latest is the node of the pod before it.
func (s *search) eachRack(t task, latest topology.Domain, room func(int, topology.Domain) int32, try func(rack topology.Domain) bool) {
	tree, m := s.trial, &s.members[t.member]
	gauge, spanner := m.kind, s.parts[m.group].spanner
	first, end := tree.Below(s.parts[t.box].domain, s.rack)
	latestRack, tried := nowhere, nowhere
	if latest != nowhere {
		latestRack = tree.Above(latest, tree.Depth(first))
		// It would rank first, and rating every rack for every pod is most of a large gang's cost.
		if spanner == none && room(gauge, latestRack) > 0 {
			if tried = latestRack; try(latestRack) {
				return
			}
		}
	}
	var inUsedRacks int32
	for rack := first; rack < end && inUsedRacks < t.run; rack++ {
		inUsedRacks += when(!tree.Idle(rack), room(gauge, rack))
	}
	inOrder(first, end, func(rack topology.Domain) (rank, bool) {
		if tree.Fits(gauge, rack) == 0 || rack == tried {
			return rank{}, false
		}
		apart, spanFit := s.spanRank(spanner, gauge, rack)
		return rank{
			apart, spanFit,
			when(room(gauge, rack) == 0, 1),
			when(rack != latestRack, 1),
			when(tree.Idle(rack) == (inUsedRacks >= t.run), 1),
			max(t.run-room(gauge, rack), 0),
			grade(s.offerOf(gauge, rack, 1).price(t.run)), tree.Since(tree.Parent(rack)),
		}, true
	}, try)
}

// eachUnranked offers the nodes for a pod in the tree's order, where it matters only that it finds one.
func (s *search) eachUnranked(t task, try func(leaf topology.Domain) bool) {
	gauge, within := s.members[t.member].kind, s.parts[t.box].domain
	room, first := s.trial.Fits, nowhere
	if s.gapsFirst && s.trial.Loose(gauge, within) > 0 {
		room = s.trial.Loose
	}
	s.eachWithRoom(room, gauge, within, func(leaf topology.Domain) bool {
		first = leaf
		return true
	})
	if first != nowhere && !try(first) {
		s.eachWithRoom(s.trial.Fits, gauge, within, func(leaf topology.Domain) bool { return leaf != first && try(leaf) })
	}
}

func (s *search) eachWithRoom(room func(int, topology.Domain) int32, gauge int, d topology.Domain, try func(leaf topology.Domain) bool) bool {
	depth := s.trial.Depth(d)
	if depth == s.trial.LeafDepth() {
		return room(gauge, d) > 0 && try(d)
	}
	for child, end := s.trial.Below(d, depth+1); child < end; child++ {
		if room(gauge, child) > 0 && s.eachWithRoom(room, gauge, child, try) {
			return true
		}
	}
	return false
}

// fit ranks the smallest room that takes all that is needed first, and after
// those the largest that does not.
func fit(room, need int32) int32 {
	if room >= need {
		return room
	}
	return math.MaxInt32 - room
}
