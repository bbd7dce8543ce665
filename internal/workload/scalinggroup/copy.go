package scalinggroup

import (
	"context"
	"fmt"
	"slices"
	"time"

	"coppice.dev/coppice/internal/manager/operator"
	"coppice.dev/coppice/internal/workload/expand"
	"coppice.dev/coppice/internal/workload/rollout"
	"coppice.dev/coppice/internal/workload/roster"
	"coppice.dev/coppice/internal/workload/store"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
	schedulerv1 "coppice.dev/coppice/pkg/apis/scheduler/v1alpha1"
)

// groupCopy is one copy of a group, and the cliques that it has.
type groupCopy struct {
	blueprint      *expand.Blueprint
	group          *grovev1.PodCliqueScalingGroup
	replica, index int
	members        []*grovev1.PodClique
}

func (c *controller) reconcileCopy(ctx context.Context, key copyKey) (operator.Result, error) {
	group, blueprint := c.read(key.Group)
	if group == nil || !blueprint.Valid() {
		return operator.Result{}, nil
	}
	place, _ := expand.PlaceOf(group)
	result, err := c.syncCopy(ctx, groupCopy{blueprint, group, place.Replica, key.Copy, c.Cliques.Find(store.InReplica(group.UID, key.Copy))})
	c.ledger.Record(key.Group, key.Copy, "members", err)
	return result, err
}

func (c *controller) syncCopy(ctx context.Context, g groupCopy) (operator.Result, error) {
	if adopting, err := c.AdoptMembers(ctx, g.group, g.index); adopting || c.Adopting(g.blueprint.Set, g.replica) {
		return operator.Result{RequeueAfter: store.AdoptionPoll}, err
	}
	now, have, want := time.Now(), store.InReplica(g.group.UID, g.index), g.blueprint.Members(g.group, g.index)
	if len(want) == 0 {
		if len(g.members) > 0 && (c.StandsIn(g.blueprint, g.replica, now) || slices.Contains(c.StandIns(g.blueprint, g.group, now), g.index)) {
			return operator.Result{RequeueAfter: store.StallPoll}, nil
		}
		return operator.Result{}, c.Cliques.Sync(ctx, have, nil)
	}
	if failed := c.withdrawn(g); failed != nil {
		return operator.Result{}, c.TakeDown(ctx, g.members, failed)
	}
	var result operator.Result
	if old := c.dueForUpdate(g); old != nil {
		if !c.staysOld(g, now) {
			return operator.Result{}, c.TakeDown(ctx, g.members, old)
		}
		result.RequeueAfter = store.StallPoll
	}
	verdict := c.Judge(g.blueprint, now).Copy(g.group, g.members)
	if verdict.Culprit != nil {
		return operator.Result{}, c.Heal(ctx, g.blueprint, fmt.Sprintf("replica %d of scaling group %s", g.index, g.group.Name), g.members, verdict.Culprit)
	}

	if len(g.members) < len(want) {
		// The set replica may be half way through being taken down.
		if c.Verdict(g.blueprint, g.replica, now).Culprit != nil || !c.Vacated(want) {
			return operator.Result{RequeueAfter: store.VacatePoll}, nil
		}
		revision := c.Running
		if c.staysOld(g, now) {
			revision = c.Previous
		}
		running, err := revision(g.blueprint, g.replica)
		if err != nil {
			return operator.Result{}, err
		}
		if running != g.blueprint && c.startsOn(running, g, want[0]) {
			want = running.Members(g.group, g.index)
		}
	}
	if g.blueprint.Rolls() {
		expand.KeepTemplates(g.members, want)
	}
	return result.OrAfter(verdict.Wait), c.Cliques.Sync(ctx, have, want)
}

// startsOn reports whether a copy's missing cliques get its replica's revision. Those that
// it lost do, and only they are in a gang. So does a copy that scaling adds, until the newest has worked.
func (c *controller) startsOn(revision *expand.Blueprint, g groupCopy, member *grovev1.PodClique) bool {
	trial, _ := c.Trial(g.blueprint)
	gang := c.Gangs.Get(member.Namespace, member.Labels[grovev1.LabelPodGang])
	lost := gang != nil && slices.ContainsFunc(gang.Spec.PodGroups, func(group schedulerv1.PodGroup) bool { return group.Name == member.Name })
	return (lost || !rollout.Proven(trial, g.group.Spec.CliqueNames...)) &&
		!slices.ContainsFunc(g.members, func(clique *grovev1.PodClique) bool { return !revision.Describes(clique) })
}

// withdrawn returns a member for which the copy has to go back to its replica's revision, or nil.
func (c *controller) withdrawn(g groupCopy) *grovev1.PodClique {
	trial, _ := c.Trial(g.blueprint)
	if !rollout.Withdrawn(trial) || rollout.Proven(trial, g.group.Spec.CliqueNames...) {
		return nil
	}
	previous, err := c.Previous(g.blueprint, g.replica)
	if unit, _ := c.unit(g); unit.Ready || err != nil {
		return nil
	}
	if i := slices.IndexFunc(g.members, func(clique *grovev1.PodClique) bool { return !previous.Describes(clique) }); i >= 0 {
		return g.members[i]
	}
	return nil
}

// dueForUpdate returns an outdated member if the update on record replaces the copy now.
func (c *controller) dueForUpdate(g groupCopy) *grovev1.PodClique {
	progress := g.group.Status.RollingUpdateProgress
	if !updating(progress) || progress.PodCliqueSetGenerationHash != g.blueprint.Hash || !c.HasTurn(g.blueprint, g.replica) {
		return nil
	}
	if unit, old := c.unit(g); unit.Due(selectionOf(progress)) {
		return old
	}
	return nil
}

// staysOld reports whether a copy stays on, or returns to, its old templates because the
// group's update is stalled at another.
func (c *controller) staysOld(g groupCopy, now time.Time) bool {
	progress := g.group.Status.RollingUpdateProgress
	selected := selectionOf(progress)
	if !updating(progress) || selected != nil && int(selected.Current) == g.index || !c.Overdue(g.blueprint, g.replica, now) {
		return false
	}
	fleet := rollout.Fleet[int32]{Size: int(g.group.Spec.Replicas)}
	for index := range fleet.Size {
		unit, _ := c.unit(groupCopy{g.blueprint, g.group, g.replica, index, c.Cliques.Find(store.InReplica(g.group.UID, index))})
		fleet.Units = append(fleet.Units, unit)
	}
	return fleet.Unproven(selected)
}

// stranded reports whether the copy that an update chose last has waited long for room, and if
// not, whether it yet may. A copy of the base gang never counts: no surplus unit can stand in for it.
func (c *controller) stranded(group *grovev1.PodCliqueScalingGroup, now time.Time) (stranded, mayYet bool) {
	selected := selectionOf(group.Status.RollingUpdateProgress)
	if selected == nil || selected.Current < group.Spec.Minimum() {
		return false, false
	}
	for _, clique := range c.Cliques.Find(store.InReplica(group.UID, int(selected.Current))) {
		if slices.ContainsFunc(c.Pods.Roster(clique).Members, func(pod *roster.Pod) bool { return pod.Stranded(now) }) {
			return true, false
		}
	}
	return false, true
}

// unit judges a copy, and returns an outdated member if it has one. It looks at pods,
// since a status that lags could make a Ready copy seem free to go.
func (c *controller) unit(g groupCopy) (unit rollout.Unit[int32], old *grovev1.PodClique) {
	whole := len(g.members) >= len(g.group.Spec.CliqueNames)
	unit = rollout.Unit[int32]{ID: int32(g.index), Ready: whole, Roomless: !whole}
	for _, clique := range g.members {
		pods := c.Pods.Roster(clique)
		counts := pods.Count()
		unit.Ready = unit.Ready && counts.Good() >= clique.Spec.Minimum()
		unit.Roomless = unit.Roomless || counts.Placed() < clique.Spec.Minimum()
		if !g.blueprint.Describes(clique) || pods.HasOld() {
			unit.Old, old = true, clique
		}
	}
	return unit, old
}
