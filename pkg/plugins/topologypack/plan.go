package topologypack

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"coppice.dev/coppice/pkg/placement"
	"coppice.dev/coppice/pkg/podgang"
	"coppice.dev/coppice/pkg/topology"
)

// Request is a gang to plan.
type Request struct {
	// Roster has the pods. If the gang is whole, its surplus pods are planned;
	// if not, its minimums.
	Roster *podgang.Roster
	// Base is the root of the gang that this one extends, if it extends one.
	Base *podgang.Group
	// Kin are the nodes of the other gangs that share the base's domain.
	Kin []string
	// Later are gangs that will share that domain, and should find room in it.
	Later []*podgang.Roster

	Levels []topology.Level
	// Avoid are nodes on which an earlier plan for this gang failed.
	Avoid sets.Set[string]
	Steps int
}

// Plan plans a gang on the cluster as of the latest [Plugin.Sync]. The result
// names pods by name. When ctx ends, so does the search.
func (p *Plugin) Plan(ctx context.Context, req Request) placement.Result {
	pods := req.Roster.Pending()
	for _, later := range req.Later {
		pods = append(pods, later.Pending()...)
	}
	// The filters must go on working, if only to undo what they did.
	judge := p.newJudge(context.WithoutCancel(ctx), pods, req.Avoid)

	root := judge.group(req.Roster, req.Roster.Root)
	if req.Base != nil {
		root = &placement.Group{Name: root.Name, Required: req.Base.Required, Preferred: req.Base.Preferred, Groups: []*placement.Group{root}}
	}
	root.Bound = append(root.Bound, req.Kin...)
	for _, roster := range req.Later {
		later := judge.group(roster, roster.Root)
		later.Later = true
		root.Groups = append(root.Groups, later)
	}
	judge.hintAffinity(root)

	return placement.Plan(ctx, p.cluster, placement.Request{
		Root: root, Levels: req.Levels, Surplus: req.Roster.Whole(), Filters: judge, Steps: req.Steps,
	})
}

func (j *judge) group(roster *podgang.Roster, from *podgang.Group) *placement.Group {
	g := &placement.Group{Name: from.Name, Required: from.Required, Preferred: from.Preferred}
	for _, child := range from.Groups {
		g.Groups = append(g.Groups, j.group(roster, child))
	}
	if len(from.Groups) > 0 {
		return g
	}
	members := roster.Of(from)
	g.Min = members.Need
	for _, pod := range members.Pending {
		g.Pods = append(g.Pods, placement.Pod{Name: pod.Name, Shape: &j.members[pod.Name].shape.Shape})
	}
	for _, pod := range members.Bound {
		g.Bound = append(g.Bound, pod.Spec.NodeName)
	}
	return g
}

// hintAffinity makes a group prefer the level at which its pods require each
// other's company. The filters would insist anyway, but only after the search
// had tried a domain with room for some of them in every possible way. It
// returns the group's shapes.
func (j *judge) hintAffinity(g *placement.Group) []*shape {
	var shapes []*shape
	add := func(s *shape) {
		if !slices.Contains(shapes, s) {
			shapes = append(shapes, s)
		}
	}
	for _, pod := range g.Pods {
		add(j.members[pod.Name].shape)
	}
	for _, child := range g.Groups {
		for _, s := range j.hintAffinity(child) {
			add(s)
		}
	}
	for _, s := range shapes {
		for _, term := range s.info.GetRequiredAffinityTerms() {
			strangers := slices.ContainsFunc(shapes, func(other *shape) bool { return !term.Matches(other.pod(), nil) })
			if g.Preferred == "" && !strangers {
				g.Preferred = term.TopologyKey
			}
		}
	}
	return shapes
}

func (s *shape) pod() *corev1.Pod { return s.info.GetPod() }
