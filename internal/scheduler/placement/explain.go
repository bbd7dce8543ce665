package placement

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"coppice.dev/coppice/pkg/topology"
)

// explain says why a goal was not met.
func (p *problem) explain(ctx context.Context, outcome Outcome, want goal) Result {
	root := p.groups[0].Group
	if outcome == Undecided {
		message := "the search for a placement of " + root.Name + " ran out of steps without an answer"
		return Result{Outcome: Undecided, Reason: SearchUndecided, Message: message + listReasons("; the filters said: ", p.objections, false)}
	}

	s := &search{problem: p, goal: want}
	if g := s.layOut(); g != none {
		return Result{Reason: DomainSplit, Message: fmt.Sprintf(
			"%s must be in one %s, but its bound pods are in several; restore their nodes' labels if those changed, or else delete the pods so that they are placed again",
			p.groups[g].Name, p.levels[want.depth[g]-1].Name)}
	}

	emptied := p.emptied(ctx)
	emptied.steps = DefaultSteps / attemptShare
	if emptied.never(want) {
		s := &search{problem: emptied, goal: want}
		s.layOut()
		m := s.nearestMiss(0, topology.Root)
		return Result{Reason: NeverFits, Message: s.describe(m, "even with nothing else running, ") + s.unheardOf(m)}
	}

	m := s.nearestMiss(0, topology.Root)
	result := Result{Reason: Fragmented, Message: s.describe(m, "")}
	switch {
	case m == nil && len(p.objections) > 0:
		result.Reason = FilterConflict
		result.Message = "there is room for " + root.Name + ", but the filters accept no arrangement of its pods" + listReasons(": ", p.objections, false)
	case s.pinned(m):
		result.Reason = DomainFull
	case !s.holds(0, topology.Root):
		result.Reason = InsufficientCapacity
	}
	return result
}

// never reports whether the goal is proved impossible.
func (p *problem) never(want goal) bool {
	_, outcome := p.solveMinimum()
	if outcome == Placed && !slices.Equal(want.chosen, p.minimum().chosen) {
		_, outcome = p.solve(want, p.steps)
	}
	return outcome == Impossible
}

// miss is how near a box came to fitting.
type miss struct {
	box        int
	within     topology.Domain // where it had to go
	best       topology.Domain // nowhere if no domain there has the labels
	gauge      int
	inner      int // if not none, need and have count this inner box's berths
	need, have int32
}

func (m *miss) nearer(other *miss) bool {
	return int64(m.have)*int64(other.need) > int64(other.have)*int64(m.need)
}

// nearestMiss finds the innermost box that counting alone rules out, or nil.
func (s *search) nearestMiss(box int, within topology.Domain) *miss {
	part := &s.parts[box]
	if part.pin != nowhere {
		within = part.pin
	}
	for _, inner := range part.inner {
		if m := s.nearestMiss(inner, within); m != nil {
			return m
		}
	}
	nearest := &miss{box: box, within: within, best: nowhere}
	for d, end := s.span(box, within); d < end; d++ {
		if !s.labelled(box, d) {
			continue
		}
		m := s.shortfall(box, d)
		if m.have >= m.need {
			return nil
		}
		if nearest.best == nowhere || m.nearer(nearest) {
			*nearest, nearest.within = m, within
		}
	}
	return nearest
}

// shortfall returns what d lacks most for the box.
func (s *search) shortfall(box int, d topology.Domain) miss {
	part := &s.parts[box]
	worst := miss{box: box, best: d, inner: none, need: 1, have: 1}
	for gauge, need := range part.demand {
		if m := (miss{box: box, best: d, gauge: gauge, inner: none, need: need, have: s.trial.Fits(gauge, d)}); need > 0 && worst.nearer(&m) {
			worst = m
		}
	}
	for i, inner := range part.inner {
		if worst.have < worst.need {
			break
		}
		if i > 0 && s.alike(inner, part.inner[i-1]) {
			continue
		}
		if need, have := s.berths(inner, d); have < need {
			worst = miss{box: box, best: d, gauge: s.parts[inner].lead, inner: inner, need: need, have: have}
		}
	}
	return worst
}

// pinned reports whether bound members limited where the box that missed could go.
func (s *search) pinned(m *miss) bool {
	if m == nil {
		return s.parts[0].pin != nowhere
	}
	return m.within != topology.Root
}

// describe puts a miss in words. The caveat goes before what there is room for.
func (s *search) describe(m *miss, caveat string) string {
	if m == nil {
		return fmt.Sprintf("%sthe pods of %s cannot all be fitted%s, though each part of it fits alone", caveat, s.groups[0].Name, s.inOne(0))
	}
	name, depth := s.groups[m.box].Name, s.parts[m.box].depth
	if m.best == nowhere {
		var keys []string
		for i, level := range s.levels {
			if s.parts[m.box].labels&(2<<i) != 0 {
				keys = append(keys, level.Key)
			}
		}
		where := ""
		if m.within != topology.Root {
			where = " in " + s.name(m.within)
		}
		return fmt.Sprintf("%s must be%s, but no node%s is labelled %s", name, s.inOne(m.box), where, strings.Join(keys, " and "))
	}

	need := s.units(m.gauge, m.need)
	if m.inner != none {
		inner := &s.parts[m.inner]
		need = fmt.Sprintf("%d groups, each of %s%s,", m.need, s.units(m.gauge, inner.demand[m.gauge]), s.inOne(m.inner))
		if depth == 0 {
			need = strings.TrimSuffix(need, ",")
		}
	}
	var where string
	switch {
	case depth == 0:
		where = "the cluster"
	case m.best == m.within:
		where = s.name(m.best) + ", where its bound pods are,"
	case m.within != topology.Root:
		where = fmt.Sprintf("its gang is bound to %s, and the best %s there", s.name(m.within), s.levels[depth-1].Name)
	case m.have == 0:
		where = "the best " + s.levels[depth-1].Name
	default:
		where = fmt.Sprintf("the best %s, %s,", s.levels[depth-1].Name, s.trial.Path(m.best))
	}
	return fmt.Sprintf("%s needs %s%s; %s%s has room for %d%s", name, need, s.inOne(m.box), caveat, where, m.have,
		listReasons("; not counted: ", s.trial.Refusals(m.gauge, m.within), true))
}

// unheardOf points out a resource that no node offers, as after a typo or without a device plugin.
func (s *search) unheardOf(m *miss) string {
	if m == nil || m.best == nowhere || s.cluster.Len() == 0 {
		return ""
	}
	request := s.list[m.gauge].Request
	for _, name := range slices.Sorted(maps.Keys(request)) {
		if request[name] > 0 && s.cluster.Largest(name) == 0 {
			return "; no node has " + strings.TrimPrefix(string(name), resourceapi.ResourceDeviceClassPrefix)
		}
	}
	return ""
}

func (s *search) inOne(box int) string {
	if depth := s.parts[box].depth; depth > 0 {
		return " in one " + s.levels[depth-1].Name
	}
	return ""
}

func (s *search) name(d topology.Domain) string {
	return s.levels[s.trial.Depth(d)-1].Name + " " + s.trial.Path(d)
}

// units names n of a gauge, such as "9 hosts (8 nvidia.com/gpu each)".
func (s *search) units(gauge int, n int32) string {
	noun := "share"
	switch {
	case s.perHost[gauge] == 1:
		noun = "host"
	case gauge < s.kinds:
		noun = "pod"
	}
	request := s.list[gauge].Request
	var amounts []string
	for _, name := range slices.Sorted(maps.Keys(request)) {
		quantity := resource.NewQuantity(request[name], resource.BinarySI)
		switch {
		case name == corev1.ResourcePods || request[name] == 0:
			continue
		case name == corev1.ResourceCPU:
			quantity = resource.NewMilliQuantity(request[name], resource.DecimalSI)
		case topology.IsDevice(name) || request[name]%1024 != 0:
			quantity.Format = resource.DecimalSI
		}
		amounts = append(amounts, quantity.String()+" "+strings.TrimPrefix(string(name), resourceapi.ResourceDeviceClassPrefix))
	}
	each := strings.Join(amounts, ", ")
	if n != 1 {
		noun, each = noun+"s", each+" each"
	}
	if len(amounts) == 0 {
		return fmt.Sprintf("%d %s", n, noun)
	}
	return fmt.Sprintf("%d %s (%s)", n, noun, each)
}

// listReasons lists the commonest reasons after a heading, or returns "" if there are none.
func listReasons(heading string, counts map[string]int, counted bool) string {
	const most = 4
	reasons := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	})
	if len(reasons) == 0 {
		return ""
	}
	reasons = reasons[:min(len(reasons), most)]
	for i, reason := range reasons {
		switch {
		case counted && strings.HasPrefix(reason, "node(s) "):
			reasons[i] = fmt.Sprintf("%d %s", counts[reason], reason)
		case counted:
			reasons[i] = fmt.Sprintf("%d node(s) with: %s", counts[reason], reason)
		}
	}
	return heading + strings.Join(reasons, ", ")
}
