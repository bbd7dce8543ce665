package forecast

import (
	"context"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"coppice.dev/coppice/internal/scheduler/placement"
	"coppice.dev/coppice/internal/scheduler/planner"
	"coppice.dev/coppice/pkg/plugins/gang"
	"coppice.dev/coppice/pkg/podgang"
)

// longSearch is how long a hard gang is searched for, as the scheduler would beside its loop.
const longSearch = 10 * time.Second

// Outlook is what would become of a gang.
type Outlook struct {
	// Whole is set if it would have its minimum.
	Whole bool
	// Bound are the pods that would get nodes, with those.
	Bound []*corev1.Pod
	// Score is how far its preferred levels would be met, from 0 to 1.
	Score float64
	// Victims would be evicted for it.
	Victims []*corev1.Pod
	// Wait is why any other pods would not get nodes.
	Wait *gang.Wait
}

// Schedule supposes that the gangs take their turns, and returns what became of each.
func (c *Cluster) Schedule(ctx context.Context, keys []podgang.Key) (map[podgang.Key]*Outlook, error) {
	outlooks := map[podgang.Key]*Outlook{}
	for _, key := range keys {
		outlooks[key] = &Outlook{}
	}
	due := slices.SortedStableFunc(slices.Values(keys), c.queue.Compare)
	for len(due) > 0 && ctx.Err() == nil {
		key := due[0]
		due = due[1:]
		again, err := c.turn(ctx, key, outlooks[key])
		if err != nil {
			return nil, err
		}
		if again { // Its surplus pods go behind the minimums of others.
			at, _ := slices.BinarySearchFunc(due, key, c.queue.Compare)
			due = slices.Insert(due, at, key)
		}
	}
	return outlooks, ctx.Err()
}

// turn plans a gang once, and reports whether it got somewhere and has pods left.
func (c *Cluster) turn(ctx context.Context, key podgang.Key, outlook *Outlook) (again bool, err error) {
	req, wait := c.queue.Request(key)
	if outlook.Wait = wait; wait != nil {
		return false, nil
	}
	result := c.plan(ctx, req)
	if result.Outcome == placement.Impossible && result.Reason != placement.NeverFits && c.queue.MayPreempt(req) {
		victims, leaving, note := c.queue.Victims(ctx, req, req.Roster.Priority)
		if result.Message += note; len(victims)+len(leaving) > 0 {
			outlook.Victims = append(outlook.Victims, victims...)
			if err := c.delete(ctx, slices.Concat(victims, leaving)); err != nil {
				return false, err
			}
			result = c.plan(ctx, req)
		}
	}
	if result.Outcome != placement.Placed {
		outlook.Whole, outlook.Wait = req.Roster.Whole(), new(c.queue.Explain(ctx, req, result))
		return false, nil
	}
	if !req.Roster.Whole() {
		outlook.Score = result.Score
	}
	bound, err := c.bind(ctx, req.Roster, result.Assignments)
	outlook.Whole, outlook.Bound = true, append(outlook.Bound, bound...)
	return len(bound) > 0 && len(bound) < len(req.Roster.Pending()), err
}

func (c *Cluster) plan(ctx context.Context, req planner.Request) placement.Result {
	result := c.queue.Planner().Plan(ctx, req)
	if result.Outcome != placement.Undecided || req.Roster.Whole() {
		return result
	}
	limited, cancel := context.WithTimeout(ctx, longSearch)
	defer cancel()
	req.Steps = math.MaxInt32
	return c.queue.Planner().Plan(limited, req)
}
