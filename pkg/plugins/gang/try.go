package gang

import (
	"context"
	"maps"
	"slices"
	"time"

	"k8s.io/klog/v2"

	"coppice.dev/coppice/pkg/placement"
	"coppice.dev/coppice/pkg/plugins/topologypack"
)

const (
	// A search that runs out of steps is repeated with four times as many, up to
	// maxEffort times. The time limit matters only when slow filters are in play.
	maxEffort  = 2
	searchTime = time.Second

	// How many pods of later gangs a base, and a scaled gang, leaves room for.
	baseLookahead   = 4096
	scaledLookahead = 128
)

// try plans a due gang, and either starts on the plan or has the gang wait.
func (q *queue) try(ctx context.Context, g *gang) {
	q.due.remove(g)
	start, effort := time.Now(), 0
	if start.After(g.searchAgain) {
		effort = min(g.undecided, maxEffort)
	}
	req := q.request(g)
	req.Steps = placement.DefaultSteps << (2 * effort)
	limited, cancel := context.WithTimeout(ctx, searchTime<<effort)
	defer cancel()
	result := q.packer.Plan(limited, req)
	spent := time.Since(start)
	klog.FromContext(ctx).V(2).Info("Planned a gang", "gang", g.key, "placed", len(result.Assignments), "reason", result.Reason, "message", result.Message, "took", spent)

	if result.Outcome == placement.Placed {
		if g.need == needMinimum {
			g.score = &result.Score
		}
		q.begin(g, result.Assignments)
		q.report(g, verdict{})
		return
	}

	q.rest(spent)
	g.since = time.Time{}
	if len(g.avoid) > 0 {
		// With nowhere else to go, those nodes get another chance.
		g.avoid = nil
		q.makeDue(g)
		return
	}
	if result.Outcome == placement.Undecided && start.After(g.searchAgain) {
		g.undecided++
		if g.searchAgain = time.Now().Add(max(time.Second, 20*spent)); g.undecided <= maxEffort {
			q.remind(g, g.searchAgain)
		}
	}
	switch {
	case result.Filtered:
		g.wakeOn = anyEvent
	case result.Reason == placement.NeverFits:
		g.wakeOn = nodesChanged
	default:
		g.wakeOn = roomFreed
	}
	q.waiting.Insert(g)
	q.report(g, verdict{reason: string(result.Reason), message: result.Message})
}

// request gathers what the planner needs to know of a gang and its family: the
// base and the scaled gangs that share its domain.
func (q *queue) request(g *gang) topologypack.Request {
	req := topologypack.Request{Roster: g.roster, Levels: q.dir.levels(g.roster.Topology), Avoid: g.avoid}
	base, room := g, baseLookahead
	if g.base.Name != "" {
		base, room = q.gangs[g.base], scaledLookahead
	}
	if base == nil || !sharesDomain(base) {
		return req
	}
	if base != g {
		req.Base, req.Kin = base.roster.Root, base.nodes()
	}
	for _, kin := range slices.SortedFunc(maps.Keys(q.followers[base.key]), func(a, b *gang) int { return a.arrival - b.arrival }) {
		if kin == g {
			continue
		}
		req.Kin = append(req.Kin, kin.nodes()...)
		if g.need == needMinimum && kin.plan == nil && kin.fresh() && kin.roster.Short() == "" && room > 0 {
			req.Later, room = append(req.Later, kin.roster), room-len(kin.pending)
		}
	}
	return req
}

// nodes returns where a gang's members are, or are about to be.
func (g *gang) nodes() []string {
	var nodes []string
	if g.roster != nil {
		for _, pod := range g.roster.Bound() {
			nodes = append(nodes, pod.Spec.NodeName)
		}
	}
	if g.plan != nil && !g.plan.aborted {
		for _, t := range g.plan.tickets {
			nodes = append(nodes, t.node)
		}
	}
	return nodes
}
