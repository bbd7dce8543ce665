package gang

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"coppice.dev/coppice/internal/scheduler/placement"
	"coppice.dev/coppice/internal/scheduler/planner"
)

const (
	// searchTime bounds a search on the scheduling loop. Its steps run out long
	// before, unless the filters are slow.
	searchTime = 2 * time.Second

	// How many pods of later gangs a base, and a scaled gang, leaves room for.
	baseLookahead   = 4096
	scaledLookahead = 128
)

// steps is the budget of a search on the scheduling loop: some tens of
// milliseconds of backtracking, beyond what a plain pass needs.
func (q *queue) steps(pods int) int { return 20_000 + 100*pods + 10*q.planner.Nodes() }

// try plans a due gang, and either starts on the plan or has the gang wait.
func (q *queue) try(ctx context.Context, g *gang) {
	retried := q.retries.has(g)
	q.due.remove(g)
	q.retries.remove(g)
	start := time.Now()
	limited, cancel := context.WithTimeout(ctx, searchTime)
	defer cancel()
	req := q.request(g)
	wishOf := func() string { return q.planner.EquivalenceKey(ctx, req) }
	result := q.planner.Plan(limited, req)
	klog.FromContext(ctx).V(2).Info("Planned a gang", "gang", g.key, "placed", len(result.Assignments), "reason", result.Reason, "message", result.Message, "took", time.Since(start))

	switch {
	case result.Outcome == placement.Placed && q.plannedBlind(limited, result.Assignments):
		q.lookAgain()
		q.makeDue(g)
	case result.Outcome == placement.Placed && q.keepsItsPlace(g, wishOf):
	case result.Outcome == placement.Placed:
		if g.need == needMinimum {
			g.score = &result.Score
		}
		q.leaveLine(g)
		q.begin(ctx, g, result.Assignments)
		q.report(g, verdict{})
		q.shareClaims(ctx, g, result.Assignments)
	case len(g.avoid) > 0:
		// With nowhere else to go, those nodes get another chance.
		g.avoid = nil
		q.makeDue(g)
	default:
		g.since = time.Time{}
		var wish string
		if result.Outcome == placement.Impossible && g.hold == nil {
			wish = wishOf()
		}
		why := q.makeRoom(limited, g, req, result, q.ahead(g, wish))
		if g.hold != nil {
			wish = "" // It now sees room that its like do not.
		}
		q.wait(g, wish, why)
		if retried {
			q.shareTurn(g)
		}
		q.rest(time.Since(start))
	}
	q.metrics.planned(searchOnLoop, result.Outcome, time.Since(start))
}

// makeRoom does what can be done for a gang that did not fit, sets what will
// wake it, and says why it waits. If a like gang is ahead, that has done it all.
func (q *queue) makeRoom(ctx context.Context, g *gang, req planner.Request, result placement.Result, ahead *gang) verdict {
	if g.wakeOn = roomFreed; result.Filtered {
		g.wakeOn = anyEvent
	}
	searching := result.Outcome == placement.Undecided
	if searching && g.need != needSurplus {
		result, searching = q.askAside(g, req, result)
	}
	why := verdict{reason: string(result.Reason), message: result.Message}
	switch {
	case searching:
		return why
	case result.Reason == placement.NeverFits:
		g.wakeOn = nodesChanged
		q.dropHold(ctx, g)
		return why
	case ahead != nil:
		if g.waitingSince.IsZero() && g.need != needSurplus {
			g.waitingSince = time.Now() // Its own claim counts from now, not from its turn.
		}
		why = q.explainHolds(ctx, g, req, why)
		why.message += ahead.note
		return why
	}

	draining := q.draining(ctx, g)
	if draining && g.hold.purpose == forPreemption {
		return preempting(g)
	}
	a := q.preempt(ctx, req)
	if len(a.assignments) > 0 {
		q.holdPlaces(ctx, g, forPreemption, a.assignments, a.leavers)
		return preempting(g)
	}
	if a.retry {
		g.wakeOn = anyEvent
	}

	why, g.note = q.explainHolds(ctx, g, req, why), a.note
	why.message += a.note
	if g.need != needSurplus {
		q.claim(ctx, g, req)
	}
	if g.hold != nil && g.hold.purpose == forClaim {
		why.message += claimNote(g.hold)
	}
	return why
}

// askAside returns what the side planner has just found, or sets it searching.
// Once that too has given up, the gang is treated as one that does not fit.
func (q *queue) askAside(g *gang, req planner.Request, undecided placement.Result) (_ placement.Result, searching bool) {
	s := &g.search
	unread := s.unread
	s.unread = false
	if s.outcome == nil || s.outcome.Outcome == placement.Placed {
		s.outcome = nil // as a hint, it has just failed
		q.searchAside(g, req)
		return undecided, true
	}
	if unread {
		return *s.outcome, false
	}
	// The cluster has changed since. Keep its reason, but do not act on it.
	q.searchAside(g, req)
	if s.cancel == nil {
		q.remind(g, s.again)
	}
	undecided.Reason, undecided.Message = s.outcome.Reason, s.outcome.Message
	return undecided, true
}

// explainHolds says whether it is held room that a gang lacks.
func (q *queue) explainHolds(ctx context.Context, g *gang, req planner.Request, why verdict) verdict {
	if len(req.Held) == 0 {
		return why
	}
	req.Held, req.Later = nil, nil
	result := q.planner.Plan(ctx, req)
	if result.Outcome == placement.Impossible {
		return verdict{reason: string(result.Reason), message: result.Message}
	}
	for _, holder := range q.holdersAgainst(g, g.place) {
		if slices.ContainsFunc(holder.hold.rooms, func(room planner.Room) bool {
			return slices.ContainsFunc(result.Assignments, func(a placement.Assignment) bool { return a.Node == room.Node })
		}) {
			return verdict{reason: reasonReserved, message: fmt.Sprintf("%s would fit, but the room is kept for %s %s",
				g.key.Name, nameFor(g.key, "gang", holder.key.Namespace, holder.key.Name), holder.hold.purpose)}
		}
	}
	return why
}

// request gathers what the planner needs to know of a gang.
func (q *queue) request(g *gang) planner.Request {
	req := planner.Request{
		Roster: g.roster, Levels: q.dir.levels(g.roster.Topology), Avoid: g.avoid, Held: roomsOf(q.holdersAgainst(g, g.place)),
	}
	if found := g.search.outcome; found != nil {
		req.Hint = found.Assignments
	}
	req.Steps = q.steps(len(g.pending) + q.addFamily(g, &req))
	return req
}

// addFamily adds the base and the scaled gangs that share a gang's domain, and
// returns how many more pods that gives the planner.
func (q *queue) addFamily(g *gang, req *planner.Request) (pods int) {
	base, limit := g, baseLookahead
	if g.base.Name != "" {
		base, limit = q.gangs[g.base], scaledLookahead
	}
	if base == nil || base.roster == nil || !sharesDomain(base) && !sharesDomain(g) {
		return 0
	}
	if base != g {
		req.Base, req.Kin = base.roster.Root, base.placed()
	}
	for _, kin := range slices.SortedFunc(maps.Keys(q.followers[base.key]), func(a, b *gang) int { return a.arrival - b.arrival }) {
		if kin == g {
			continue
		}
		req.Kin = append(req.Kin, kin.placed()...)
		if g.fresh() && kin.plan == nil && kin.fresh() && kin.roster.Short() == "" && pods < limit {
			req.Later, pods = append(req.Later, kin.roster), pods+len(kin.pending)
		}
	}
	return pods
}

// placed returns a gang's members that are on nodes, or about to be.
func (g *gang) placed() []*corev1.Pod {
	pods := slices.Clip(g.bound)
	if g.plan != nil && !g.plan.aborted {
		for _, t := range g.plan.tickets {
			pod := *t.pod
			pod.Spec.NodeName = t.node
			pods = append(pods, &pod)
		}
	}
	return pods
}
