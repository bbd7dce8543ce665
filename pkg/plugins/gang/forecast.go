package gang

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"coppice.dev/coppice/internal/scheduler/placement"
	"coppice.dev/coppice/internal/scheduler/planner"
	scheduling "coppice.dev/coppice/pkg/apis/scheduler/v1alpha1"
	"coppice.dev/coppice/pkg/podgang"
	"coppice.dev/coppice/pkg/topology"
)

// A Forecaster asks the gang queue what it would do, without its doing it. It is for a
// scheduler that is never run, and whose informers have filled and then stopped: it
// writes what is supposed into their stores.
type Forecaster struct{ q *queue }

// Wait is why a gang waits, as the scheduler would report it.
type Wait struct{ Reason, Message string }

// Forecaster returns the forecaster of an attached plugin. Call [Forecaster.Muster] before planning.
func (p *Plugin) Forecaster() *Forecaster {
	p.queue.initState()
	return &Forecaster{p.queue}
}

// Planner returns the queue's own planner.
func (f *Forecaster) Planner() *planner.Planner { return f.q.planner }

// Levels returns the hierarchy of the named topology, or of the usual one.
func (f *Forecaster) Levels(name string) []topology.Level { return f.q.dir.levels(name) }

// GangOf returns the gang that a pod is in, if any.
func (f *Forecaster) GangOf(pod *corev1.Pod) (podgang.Key, bool) { return f.q.dir.gangOf(pod) }

// Declare supposes that a PodGang exists.
func (f *Forecaster) Declare(pg *scheduling.PodGang) error {
	return f.q.dir.podGangs.informer.GetStore().Add(pg)
}

// Forget supposes that some of the pods that have succeeded are gone. They count toward their gangs' minimums.
func (f *Forecaster) Forget(gone func(*corev1.Pod) bool) error {
	var errs []error
	for _, pod := range f.q.dir.succeeded.all() {
		if gone(pod) {
			errs = append(errs, f.q.dir.succeeded.informer.GetStore().Delete(pod))
		}
	}
	return errors.Join(errs...)
}

// Muster reads the gangs of some pods afresh, and returns them in order of first appearance.
// Pods that are supposed to have gone are not taken for lost, so no room is held for them.
func (f *Forecaster) Muster(ctx context.Context, pods []*corev1.Pod) (keys []podgang.Key) {
	seen := sets.New[podgang.Key]()
	for _, pod := range pods {
		if key, ok := f.q.dir.gangOf(pod); ok && !seen.Has(key) {
			seen.Insert(key)
			keys = append(keys, key)
			g := f.q.gang(key)
			g.bound = nil
			f.q.muster(ctx, g)
			f.q.expireHold(ctx, g)
		}
	}
	return keys
}

// Compare orders mustered gangs as the queue would. One that cannot be read comes last.
func (f *Forecaster) Compare(a, b podgang.Key) int {
	placeOf := func(g *gang) place {
		if g.roster == nil {
			return place{priority: -1 << 31}
		}
		f.q.rank(g)
		return g.place
	}
	return placeOf(f.q.gang(a)).compare(placeOf(f.q.gang(b)))
}

// Request returns what the planner would be asked for a mustered gang, or what keeps it from being asked.
func (f *Forecaster) Request(key podgang.Key) (planner.Request, *Wait) {
	g := f.q.gangs[key]
	if g == nil {
		return planner.Request{}, &Wait{reasonWaitingForPods, key.Name + " has no pods"}
	}
	if why := f.q.obstacle(g); why.reason != "" {
		return planner.Request{}, &Wait{why.reason, why.message}
	}
	f.q.rank(g)
	return f.q.request(g), nil
}

// Explain says why a request that did not fit waits.
func (f *Forecaster) Explain(ctx context.Context, req planner.Request, result placement.Result) Wait {
	why := verdict{reason: string(result.Reason), message: result.Message}
	if g := f.q.gangs[req.Roster.Key]; g != nil && result.Outcome == placement.Impossible && result.Reason != placement.NeverFits {
		why = f.q.explainHolds(ctx, g, req, why)
	}
	return Wait{why.reason, why.message}
}

// MayPreempt reports whether the scheduler would look for victims for a request.
func (f *Forecaster) MayPreempt(req planner.Request) bool { return f.q.mayPreempt(req.Roster) }

// Victims returns the pods below a priority that would be evicted for a request, and those that
// are leaving its room already. If there are none, the note ends the message of the gang's wait.
func (f *Forecaster) Victims(ctx context.Context, req planner.Request, priority int32) (victims, leaving []*corev1.Pod, note string) {
	c := f.q.below(priority)
	found := f.q.planner.Preempt(ctx, req, c.Occupancy, c.pods)
	if found.Outcome != placement.Placed {
		return nil, nil, budgetNote(req.Roster.Key, found.Budget)
	}
	return c.podsOf(found.Victims), blockersOf(found.Assignments, c.leaving), ""
}
