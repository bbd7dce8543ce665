package gang

import (
	"context"
	"sync"
	"time"

	"k8s.io/klog/v2"

	"coppice.dev/coppice/internal/scheduler/placement"
	"coppice.dev/coppice/internal/scheduler/planner"
	"coppice.dev/coppice/pkg/podgang"
)

// A search that the scheduling loop could not finish goes on at the side, with
// this many steps at first and four times as many on each of maxEffort retries.
const (
	sideSteps = 2_000_000
	sideTime  = 5 * time.Second
	maxEffort = 2
)

// sidePlanner runs one long search at a time, off the scheduling loop.
type sidePlanner struct {
	mu      sync.Mutex
	planner *planner.Planner
}

// answer is the result of a long search.
type answer struct {
	gang   podgang.Key
	result placement.Result
	took   time.Duration
}

// longSearch is a gang's dealings with the side planner.
type longSearch struct {
	cancel  context.CancelFunc // set while one runs
	effort  int
	again   time.Time         // the earliest that another may start
	outcome *placement.Result // of the latest that reached one
	unread  bool
}

func (q *queue) searchAside(g *gang, req planner.Request) {
	s := &g.search
	if s.cancel != nil || time.Now().Before(s.again) {
		return
	}
	ctx, cancel := context.WithCancel(q.lifetime)
	s.cancel = cancel
	req.Steps = sideSteps << (2 * s.effort)
	key, limit := g.key, sideTime<<s.effort

	go func() {
		q.side.mu.Lock()
		defer q.side.mu.Unlock()
		limited, stop := context.WithTimeout(ctx, limit)
		defer stop()
		start, result := time.Now(), placement.Result{Outcome: placement.Undecided}
		q.side.planner.DevicesChanged()
		if _, err := q.side.planner.Sync(limited); err == nil {
			result = q.side.planner.Plan(limited, req)
		}
		klog.FromContext(ctx).V(1).Info("Finished a long search", "gang", key, "placed", len(result.Assignments), "reason", result.Reason, "took", time.Since(start))
		if ctx.Err() == nil {
			q.metrics.planned(searchAtSide, result.Outcome, time.Since(start))
			q.inbox.post(func(n *news) { n.answers = append(n.answers, answer{key, result, time.Since(start)}) })
		}
	}()
}

func (s *longSearch) hear(a answer) {
	s.stop()
	switch {
	case a.result.Outcome == placement.Undecided && s.effort < maxEffort:
		s.effort++
	case a.result.Outcome == placement.Placed:
		s.outcome, s.unread = &a.result, true
	default:
		s.outcome, s.unread, s.again = &a.result, true, time.Now().Add(restFactor*a.took)
	}
}

func (s *longSearch) stop() {
	if s.cancel != nil {
		s.cancel()
		s.cancel = nil
	}
}
