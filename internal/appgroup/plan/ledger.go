package plan

import (
	"slices"

	"coppice.dev/coppice/internal/dag"
	orkestrav1 "coppice.dev/coppice/pkg/apis/orkestra/v1alpha1"
)

// A Ledger is status.releases: every release that a group may have installed. A release
// is entered before it is installed, and struck out after it is gone.
type Ledger []orkestrav1.ReleaseRecord

// Find returns a release's record, or nil.
func (l Ledger) Find(release orkestrav1.ReleaseRef) *orkestrav1.ReleaseRecord {
	if i := slices.IndexFunc(l, func(record orkestrav1.ReleaseRecord) bool { return record.ReleaseRef == release }); i >= 0 {
		return &l[i]
	}
	return nil
}

// With returns the ledger with the step entered, and the given checkpoint, which may be nil.
func (l Ledger) With(step *Step, checkpoint *orkestrav1.Checkpoint) Ledger {
	record := orkestrav1.ReleaseRecord{
		ReleaseRef: step.ReleaseRef, Application: step.Application, Subchart: step.Part.Subchart,
		Needs: step.Needs, Uninstall: step.Options.Uninstall, Checkpoint: checkpoint,
	}
	if known := l.Find(step.ReleaseRef); known != nil {
		*known = record
		return l
	}
	return append(l, record)
}

// Without returns the ledger with a release struck out.
func (l Ledger) Without(release orkestrav1.ReleaseRef) Ledger {
	return slices.DeleteFunc(l, func(record orkestrav1.ReleaseRecord) bool { return record.ReleaseRef == release })
}

// Except returns the releases whose records do not pass the test.
func (l Ledger) Except(stays func(*orkestrav1.ReleaseRecord) bool) (releases []orkestrav1.ReleaseRef) {
	for i := range l {
		if !stays(&l[i]) {
			releases = append(releases, l[i].ReleaseRef)
		}
	}
	return releases
}

// Checkpoint marks a revision that the step has made as one to return to.
func (s *Step) Checkpoint(revision int, version string) *orkestrav1.Checkpoint {
	return &orkestrav1.Checkpoint{Revision: revision, Version: version, Needs: s.Needs, Rollback: s.Restore}
}

// HasCheckpoints reports whether there is anything to return to.
func (l Ledger) HasCheckpoints() bool {
	return slices.ContainsFunc(l, func(record orkestrav1.ReleaseRecord) bool { return record.Checkpoint != nil })
}

// A Graph is the arguments of dag.Walk.
type Graph struct {
	Nodes []orkestrav1.ReleaseRef
	Needs func(orkestrav1.ReleaseRef) []orkestrav1.ReleaseRef
}

// RestoreOrder is the order of the last successful rollout.
func (l Ledger) RestoreOrder() Graph {
	return l.graph(func(record *orkestrav1.ReleaseRecord) []ref {
		if record.Checkpoint == nil {
			return nil
		}
		return record.Checkpoint.Needs
	})
}

// RemovalOrder has each release wait for those that need it.
func (l Ledger) RemovalOrder() Graph {
	g := l.graph(func(record *orkestrav1.ReleaseRecord) []ref { return record.Needs })
	return Graph{g.Nodes, dag.Reverse(g.Nodes, g.Needs)}
}

// graph copies the edges out of the ledger. Records of different generations may
// contradict one another, and nothing must block a removal, so cycles are cut.
func (l Ledger) graph(needsOf func(*orkestrav1.ReleaseRecord) []ref) Graph {
	edges := map[ref][]ref{}
	g := Graph{Needs: func(release ref) []ref { return edges[release] }}
	for i := range l {
		g.Nodes = append(g.Nodes, l[i].ReleaseRef)
		edges[l[i].ReleaseRef] = slices.Clone(needsOf(&l[i]))
	}
	for {
		_, cycles := dag.Sort(g.Nodes, g.Needs)
		if len(cycles) == 0 {
			return g
		}
		first, last := cycles[0][0], cycles[0][len(cycles[0])-1]
		edges[last] = slices.DeleteFunc(edges[last], func(need ref) bool { return need == first })
	}
}
