package gang

import (
	"context"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	scheduling "coppice.dev/coppice/pkg/apis/scheduler/v1alpha1"
	"coppice.dev/coppice/pkg/placement"
	"coppice.dev/coppice/pkg/plugins/topologypack"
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
	q := p.queue
	q.gangs, q.followers = map[podgang.Key]*gang{}, map[podgang.Key]sets.Set[*gang]{}
	q.gated, q.holders, q.doomed = sets.New[*gang](), sets.New[*gang](), map[types.UID]*corev1.Pod{}
	return &Forecaster{q}
}

// Planner returns the queue's own planner.
func (f *Forecaster) Planner() *topologypack.Planner { return f.q.planner }

// Levels returns the hierarchy of the named topology, or of the usual one.
func (f *Forecaster) Levels(name string) []topology.Level { return f.q.dir.levels(name) }

// GangOf returns the gang that a pod is in, if any.
func (f *Forecaster) GangOf(pod *corev1.Pod) (podgang.Key, bool) { return f.q.dir.gangOf(pod) }

// Declare supposes that a PodGang exists.
func (f *Forecaster) Declare(pg *scheduling.PodGang) error {
	return f.q.dir.podGangs.informer.GetStore().Add(pg)
}

// Muster reads the gangs of some pods afresh, and returns them in order of first appearance.
// Pods that such a gang has lost are taken to be gone for good, so no room is held for them.
func (f *Forecaster) Muster(ctx context.Context, pods []*corev1.Pod) (keys []podgang.Key) {
	seen := sets.New[podgang.Key]()
	for _, pod := range pods {
		if key, ok := f.q.dir.gangOf(pod); ok && !seen.Has(key) {
			seen.Insert(key)
			keys = append(keys, key)
			g := f.q.gang(key)
			g.bound = nil
			f.q.muster(ctx, g)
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
func (f *Forecaster) Request(key podgang.Key) (topologypack.Request, *Wait) {
	g := f.q.gangs[key]
	if g == nil {
		return topologypack.Request{}, &Wait{reasonWaitingForPods, key.Name + " has no pods"}
	}
	if why := f.q.obstacle(g); why.reason != "" {
		return topologypack.Request{}, &Wait{why.reason, why.message}
	}
	f.q.rank(g)
	return f.q.request(g), nil
}

// Explain says why a request that did not fit waits.
func (f *Forecaster) Explain(ctx context.Context, req topologypack.Request, result placement.Result) Wait {
	why := verdict{reason: string(result.Reason), message: result.Message}
	if g := f.q.gangs[req.Roster.Key]; g != nil && result.Outcome == placement.Impossible && result.Reason != placement.NeverFits {
		why = f.q.explainHolds(ctx, g, req, why)
	}
	return Wait{why.reason, why.message}
}

// ErrNoVictims means that no eviction would make room.
var ErrNoVictims = errors.New("no eviction would make room")

// MayPreempt reports whether the scheduler would look for victims for a request.
func (f *Forecaster) MayPreempt(req topologypack.Request) bool {
	never := func(pod *corev1.Pod) bool { return ptr.Deref(pod.Spec.PreemptionPolicy, "") == corev1.PreemptNever }
	return f.q.planner.HasBelow(req.Roster.Priority) && !slices.ContainsFunc(req.Roster.Pending(), never)
}

// Victims returns the pods below a priority that would be evicted for a request, and those
// that are leaving its room already. An error other than [ErrNoVictims] says what forbids it.
func (f *Forecaster) Victims(ctx context.Context, req topologypack.Request, priority int32) (victims, leaving []*corev1.Pod, err error) {
	c := f.q.below(priority)
	found := f.q.planner.Preempt(ctx, req, c.Occupancy, c.pods)
	if namespace, name, ok := strings.Cut(found.Budget, "/"); ok && found.Outcome != placement.Placed {
		return nil, nil, errors.New("preempting would make room, but " + nameFor(req.Roster.Key, "PodDisruptionBudget", namespace, name) + " forbids it")
	}
	victims, leaving = c.podsOf(found.Victims), blockersOf(found.Assignments, c.leaving)
	if found.Outcome != placement.Placed || len(victims)+len(leaving) == 0 {
		return nil, nil, ErrNoVictims
	}
	return victims, leaving, nil
}
