package placement

import (
	"slices"

	"coppice.dev/coppice/pkg/topology"
)

// option is a run of interchangeable pods in a role that has more than its minimum.
type option []int

// solveMinimum places every role's minimum. Where a role has pods of several
// kinds to choose from, as it has in the middle of an update, any of them will
// do: the first are tried first, then every other mix.
func (p *problem) solveMinimum() (solution, Outcome) {
	want := p.minimum()
	best, outcome := p.solve(want, p.steps)
	if outcome != Impossible {
		return best, outcome
	}

	var roles []int
	for g, group := range p.groups {
		if group.later == none && group.Min > 0 && group.Min < len(group.Pods) && len(p.options(g)) > 1 {
			roles = append(roles, g)
		}
	}
	if len(roles) == 0 {
		return best, Impossible
	}

	// choose picks need more pods from options, then the pods of the other
	// roles. It returns true once there is an answer.
	var choose func(options []option, need int, roles []int) bool
	choose = func(options []option, need int, roles []int) bool {
		switch {
		case len(options) > 0:
			others := 0
			for _, o := range options[1:] {
				others += len(o)
			}
			for n := min(need, len(options[0])); n >= max(need-others, 0); n-- {
				for i, m := range options[0] {
					want.chosen[m] = i < n
				}
				if choose(options[1:], need-n, roles) {
					return true
				}
			}
			return false
		case len(roles) > 0:
			return choose(p.options(roles[0]), p.groups[roles[0]].Min, roles[1:])
		case p.steps <= 0 || p.expired():
			outcome = Undecided
		default:
			best, outcome = p.solve(want, p.steps)
		}
		return outcome != Impossible
	}
	choose(nil, 0, roles)
	return best, outcome
}

func (p *problem) options(g int) []option {
	var options []option
	for i := range p.groups[g].Pods {
		m := p.groups[g].first + i
		at := slices.IndexFunc(options, func(o option) bool { return p.members[o[0]].kind == p.members[m].kind })
		if at < 0 {
			at, options = len(options), append(options, nil)
		}
		options[at] = append(options[at], m)
	}
	return options
}

// adopt turns a placement of the minimums into a solution, if it is valid.
func (p *problem) adopt(hint []Assignment) (solution, bool) {
	if len(hint) == 0 {
		return solution{}, false
	}
	byName := make(map[string]int, len(p.members))
	for m := range p.members {
		byName[p.members[m].Name] = m
	}
	s := solution{goal: p.minimum()}
	clear(s.chosen)
	defer func() {
		for _, spot := range s.spots {
			p.trial.Give(p.members[spot.member].kind, spot.leaf)
		}
	}()

	placed := make([]int, len(p.groups))
	around := slices.Repeat([]topology.Domain{nowhere}, len(p.groups))
	for _, a := range hint {
		m, known := byName[a.Pod]
		leaf, exists := p.trial.Leaf(a.Node)
		if !known || !exists || s.chosen[m] || p.trial.Fits(p.members[m].kind, leaf) == 0 {
			return solution{}, false
		}
		p.trial.Take(p.members[m].kind, leaf)
		s.chosen[m], s.spots = true, append(s.spots, spot{m, leaf})
		placed[p.members[m].group]++
		for g := p.members[m].group; g != none; g = p.groups[g].parent {
			around[g] = enclosing(p.trial.Tree, enclosing(p.trial.Tree, around[g], leaf), p.groups[g].anchor)
		}
	}
	for g, group := range p.groups {
		if group.later == none && placed[g] != group.Min || around[g] != nowhere && p.trial.Labels(around[g])&(1<<group.required) == 0 {
			return solution{}, false
		}
	}
	return s, true
}
