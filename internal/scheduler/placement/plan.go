package placement

import (
	"cmp"
	"context"
	"slices"

	"coppice.dev/coppice/pkg/podgang"
	"coppice.dev/coppice/pkg/topology"
)

// Plan decides where a gang goes. The same cluster and request always give the
// same result, unless ctx ends first.
func Plan(ctx context.Context, cluster *topology.Cluster, req Request) Result {
	levels, refusal := admit(cluster, req)
	if refusal != "" {
		return Result{Lack: podgang.Lack{Reason: podgang.NeverFits, Detail: refusal}}
	}

	// Classes and resources nearly always tell the whole story, and are cached.
	p := newProblem(ctx, cluster, levels, req.Root, ownClass)
	result := p.plan(ctx, req)
	if result.Steps = *p.spent; result.Outcome != Placed || req.Filters == nil || accepts(req.Filters, result.Assignments) {
		return result
	}

	if !slices.ContainsFunc(p.members, func(m member) bool { return m.shape >= maxKinds }) {
		p = newProblem(ctx, cluster, levels, req.Root, screenedClass(ctx, req.Filters))
		*p.spent += result.Steps + p.kinds*cluster.Len()
	}
	p.filters, p.objections = req.Filters, map[string]int{}
	result = p.plan(ctx, req)
	result.Filtered, result.Steps = true, *p.spent
	return result
}

func ownClass(pod Pod) *topology.Class { return pod.Shape.Class }

// screenedClass makes each shape a kind of its own, and asks the filters about it on every
// node. Once ctx has ended it admits the rest unasked, which only leaves more to the filters.
func screenedClass(ctx context.Context, filters Filters) func(Pod) *topology.Class {
	return func(pod Pod) *topology.Class {
		return &topology.Class{Refuse: func(node string) string {
			if ctx.Err() != nil {
				return ""
			}
			return filters.Screen(pod.Name, node)
		}}
	}
}

func (p *problem) plan(ctx context.Context, req Request) Result {
	p.steps = cmp.Or(req.Steps, DefaultSteps)
	least, hinted := p.adopt(req.Hint)
	if !hinted || p.filters != nil && !accepts(p.filters, req.Hint) {
		var outcome Outcome
		if least, outcome = p.solveMinimum(); outcome != Placed {
			return p.explain(ctx, outcome, p.minimum())
		}
	}

	p.steps = cmp.Or(req.Steps, DefaultSteps)
	best, undecided := p.improve(least, req.Surplus)
	result := p.result(best, func(m int) bool {
		return least.chosen[m] || req.Surplus && p.groups[p.members[m].group].later == none
	})
	// The filters saw pods that are not placed now, and may have relied on them.
	if p.filters != nil && len(result.Assignments) < len(best.spots) && !accepts(p.filters, result.Assignments) {
		return p.result(least, func(int) bool { return true })
	}

	leftOver := slices.IndexFunc(p.members, func(m member) bool { return p.groups[m.group].later == none })
	if req.Surplus && len(result.Assignments) == 0 && leftOver >= 0 {
		want := p.minimum()
		want.chosen[leftOver] = true
		if undecided {
			return p.explain(ctx, Undecided, want)
		}
		return p.explain(ctx, Impossible, want)
	}
	return result
}

func (p *problem) result(s solution, keep func(member int) bool) Result {
	result := Result{Outcome: Placed, Score: p.score(s.goal)}
	for _, spot := range s.spots {
		if keep(spot.member) {
			result.Assignments = append(result.Assignments, Assignment{p.members[spot.member].Name, p.trial.Name(spot.leaf)})
		}
	}
	return result
}

func accepts(filters Filters, assignments []Assignment) bool {
	for _, a := range assignments {
		if filters.Place(a.Pod, a.Node) != "" {
			return false
		}
		defer filters.Undo() // Each pod stays in place until the last has been checked.
	}
	return true
}
