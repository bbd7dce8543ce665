package placement

import "slices"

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
