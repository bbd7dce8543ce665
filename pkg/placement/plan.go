package placement

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"coppice.dev/coppice/pkg/topology"
)

// Plan decides where a gang goes. The same cluster and request always give the
// same result, unless ctx ends first.
func Plan(ctx context.Context, cluster *topology.Cluster, req Request) Result {
	levels := levelsFor(cluster, req.Root, req.Levels)
	if why := malformed(req.Root, levels); why != "" {
		return Result{Reason: NeverFits, Message: why}
	}

	// Classes and resources nearly always tell the whole story, and are cached.
	p := newProblem(ctx, cluster, levels, req.Root, ownClass)
	result := p.plan(ctx, req)
	if result.Outcome != Placed || req.Filters == nil || accepts(req.Filters, result.Assignments) {
		return result
	}

	p = newProblem(ctx, cluster, levels, req.Root, func(pod Pod) *topology.Class {
		return &topology.Class{Refuse: func(node string) string { return req.Filters.Screen(pod.Name, node) }}
	})
	p.judge, p.objections = req.Filters, map[string]int{}
	result = p.plan(ctx, req)
	result.Filtered = true
	return result
}

func ownClass(pod Pod) *topology.Class { return pod.Shape.Class }

func (p *problem) plan(ctx context.Context, req Request) Result {
	p.steps = cmp.Or(req.Steps, DefaultSteps)
	least, hinted := p.adopt(req.Hint)
	if !hinted || p.judge != nil && !accepts(p.judge, req.Hint) {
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
	// The judge saw pods that are not placed now, and may have relied on them.
	if p.judge != nil && len(result.Assignments) < len(best.spots) && !accepts(p.judge, result.Assignments) {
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
		defer filters.Undo() // Each pod stays in place until the last has been judged.
	}
	return true
}

// malformed says why no cluster could take a group, or returns "".
func malformed(g *Group, levels []topology.Level) string {
	switch {
	case len(levels) > topology.MaxLevels:
		return fmt.Sprintf("%s names %d topology keys; use at most %d", g.Name, len(levels), topology.MaxLevels)
	case g.Later:
		return ""
	case g.Min > len(g.Pods):
		return fmt.Sprintf("%s needs %d pods and has %d", g.Name, g.Min, len(g.Pods))
	}
	for _, child := range g.Groups {
		if why := malformed(child, levels); why != "" {
			return why
		}
	}
	return ""
}
