package rollout

import (
	"slices"

	"coppice.dev/coppice/internal/manager/report"
	"coppice.dev/coppice/internal/workload/expand"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
)

// Group is one scaling group's share of an update.
type Group struct {
	update  *Update
	group   *grovev1.PodCliqueScalingGroup
	replica int
}

// Group returns a group's share.
func (u *Update) Group(group *grovev1.PodCliqueScalingGroup) Group {
	place, _ := expand.PlaceOf(group)
	return Group{u, group, place.Replica}
}

// SelectedCopy returns the Ready copy that a group's update chose last, or nil.
func SelectedCopy(group *grovev1.PodCliqueScalingGroup) *Selection[int32] {
	if progress := group.Status.RollingUpdateProgress; progress.InProgress() {
		return (*Selection[int32])(progress.ReadyReplicaIndicesSelectedToUpdate)
	}
	return nil
}

// HasTurn reports whether the group's set replica has the turn.
func (g Group) HasTurn() bool { return g.update.HasTurn(g.replica) }

// Progress returns the next state of the group's update, which may be none.
func (g Group) Progress(copies report.Totals) *grovev1.PodCliqueScalingGroupRollingUpdateProgress {
	before, newest := g.group.Status.RollingUpdateProgress, g.update.newest
	if !newest.Valid() || newest.Rolls() && !g.HasTurn() {
		return before
	}
	var r record[int32]
	if before != nil {
		r = record[int32]{before.UpdateStartedAt, before.UpdateEndedAt, SelectedCopy(g.group), before.InProgress(), before.PodCliqueSetGenerationHash == newest.Hash}
	}
	if r.selected != nil && r.selected.Current >= g.group.Spec.Replicas {
		r.selected = nil // It was scaled away, and will have no replacement.
	}
	fleet := func() Fleet[int32] { return g.fleet(copies.Rows) }
	if !r.advance(fleet, copies.Outdated > 0, g.HasTurn(), g.update.now) {
		return before
	}
	progress := &grovev1.PodCliqueScalingGroupRollingUpdateProgress{
		UpdateStartedAt: r.started, UpdateEndedAt: r.ended, PodCliqueSetGenerationHash: newest.Hash,
		ReadyReplicaIndicesSelectedToUpdate: (*grovev1.PodCliqueScalingGroupReplicaRollingUpdateProgress)(r.selected),
	}
	for _, index := range fleet().Updated() {
		for _, name := range g.group.Spec.CliqueNames {
			progress.UpdatedPodCliques = report.List(progress.UpdatedPodCliques, expand.ChildName(g.group.Name, int(index), name))
		}
	}
	return progress
}

// fleet lists the copies by ascending index.
func (g Group) fleet(copies []report.Row) Fleet[int32] {
	spec := &g.group.Spec
	fleet := Fleet[int32]{Size: int(spec.Replicas), Minimum: int(spec.Minimum()), Failed: Failed(g.update.Trial, spec.CliqueNames...)}
	fleet.Stranded, _ = g.Stranded()
	for index, row := range copies {
		fleet.Units = append(fleet.Units, Unit[int32]{ID: int32(index), Old: row.Outdated, Ready: row.Serving, Roomless: !row.Scheduled})
	}
	return fleet
}

// Stranded reports whether the copy that the update chose last has waited long for room, and if
// not, whether it yet may. A copy of the base gang never counts: no other can stand in for it.
func (g Group) Stranded() (stranded, mayYet bool) {
	selected := SelectedCopy(g.group)
	if selected == nil || selected.Current < g.group.Spec.Minimum() {
		return false, false
	}
	stranded = slices.ContainsFunc(g.update.cache.CliquesIn(g.group, int(selected.Current)), func(clique *grovev1.PodClique) bool {
		return g.update.cache.Roster(clique).Stranded(g.update.now)
	})
	return stranded, !stranded
}

// StandsIn reports whether a copy that was scaled away, alone or with its set replica, has to stay for now.
func (g Group) StandsIn(index int) bool {
	u := g.update
	return u.StandsIn(g.replica) || !Proven(u.Trial) && g.replica == u.tried && slices.Contains(u.groupPart(u.tried, g.group).StandIns(u.Trial), index)
}

// Due returns a member for which a copy is to be replaced now, or nil. It is held if only a stall keeps it.
func (g Group) Due(index int, members []*grovev1.PodClique) (reason *grovev1.PodClique, held bool) {
	progress := g.group.Status.RollingUpdateProgress
	if !progress.InProgress() || progress.PodCliqueSetGenerationHash != g.update.newest.Hash || !g.HasTurn() {
		return nil, false
	}
	old := slices.IndexFunc(members, g.update.outdated)
	if due := old >= 0 && g.unit(index, members).Due(SelectedCopy(g.group)); !due || g.staysOld(index, false) {
		return nil, due
	}
	return members[old], false
}

// BlueprintFor returns the blueprint from which a copy's missing cliques are made. Those that it lost
// return on their replica's revision. So does a copy that scaling adds, until the newest has worked.
func (g Group) BlueprintFor(index int, members []*grovev1.PodClique, lost bool) (*expand.Blueprint, error) {
	u := g.update
	if !u.newest.Rolls() || g.HasTurn() && !g.staysOld(index, !lost) {
		return u.newest, nil
	}
	previous, err := u.cache.Previous(u.newest, g.replica)
	moved := func(clique *grovev1.PodClique) bool { return !previous.Describes(clique) }
	if err != nil || (lost || !Proven(u.Trial, g.group.Spec.CliqueNames...)) && !slices.ContainsFunc(members, moved) {
		return previous, err
	}
	return u.newest, nil
}

// staysOld reports whether a copy stays on, or returns to, its old templates because the
// group's update is stalled at another. If none is left on trial, the first that is added beside an old one is.
func (g Group) staysOld(index int, added bool) bool {
	selected := SelectedCopy(g.group)
	if !g.group.Status.RollingUpdateProgress.InProgress() || selected != nil && int(selected.Current) == index || !g.update.overdue(g.replica) {
		return false
	}
	fleet := Fleet[int32]{Size: int(g.group.Spec.Replicas), Failed: Failed(g.update.Trial, g.group.Spec.CliqueNames...)}
	for i := range fleet.Size {
		fleet.Units = append(fleet.Units, g.unit(i, g.update.cache.CliquesIn(g.group, i)))
	}
	tries := added && index > 0 && slices.IndexFunc(fleet.Units, func(unit Unit[int32]) bool { return !unit.Old }) == index
	return fleet.Unproven(selected) && !tries
}

// unit counts a copy as roomless from the moment that it lacks a clique or a node.
func (g Group) unit(index int, members []*grovev1.PodClique) Unit[int32] {
	slot := g.update.copySlot(g.group, members)
	unplaced := func(clique *grovev1.PodClique) bool {
		return g.update.cache.Roster(clique).Count().Placed() < clique.Spec.Minimum()
	}
	return Unit[int32]{int32(index), slot.Old, slot.Ready, len(members) < len(g.group.Spec.CliqueNames) || slices.ContainsFunc(members, unplaced)}
}
