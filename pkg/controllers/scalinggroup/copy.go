package scalinggroup

import (
	"context"
	"fmt"
	"slices"
	"time"

	"coppice.dev/coppice/internal/expand"
	"coppice.dev/coppice/internal/rollout"
	"coppice.dev/coppice/internal/store"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
	schedulerv1 "coppice.dev/coppice/pkg/apis/scheduler/v1alpha1"
	"coppice.dev/coppice/pkg/operator"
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
	now, have, want := time.Now(), store.InReplica(g.group.UID, g.index), g.blueprint.Members(g.group, g.index)
	if len(want) == 0 {
		return operator.Result{}, c.Cliques.Sync(ctx, have, nil)
	}
	if old := c.doomedByUpdate(g); old != nil {
		return operator.Result{}, c.TakeDown(ctx, g.members, old)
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
		running, err := c.Running(g.blueprint, g.replica)
		if err != nil {
			return operator.Result{}, err
		}
		if running != g.blueprint && c.ranOn(running, g, want[0]) {
			want = running.Members(g.group, g.index)
		}
	}
	if g.blueprint.Rolls() {
		expand.KeepTemplates(g.members, want)
	}
	return operator.Result{RequeueAfter: verdict.Wait}, c.Cliques.Sync(ctx, have, want)
}

// ranOn tells a copy that lost cliques, which return on its replica's revision, from
// one that scaling adds, which starts on the newest. Only the former is in a gang.
func (c *controller) ranOn(revision *expand.Blueprint, g groupCopy, member *grovev1.PodClique) bool {
	gang := c.Gangs.Get(member.Namespace, member.Labels[grovev1.LabelPodGang])
	return gang != nil && slices.ContainsFunc(gang.Spec.PodGroups, func(group schedulerv1.PodGroup) bool { return group.Name == member.Name }) &&
		!slices.ContainsFunc(g.members, func(clique *grovev1.PodClique) bool { return !revision.Describes(clique) })
}

// doomedByUpdate returns an outdated member if the update on record replaces the copy
// now. It looks at pods, since a status that lags could make a Ready copy seem free to go.
func (c *controller) doomedByUpdate(g groupCopy) (old *grovev1.PodClique) {
	progress := g.group.Status.RollingUpdateProgress
	if !updating(progress) || progress.PodCliqueSetGenerationHash != g.blueprint.Hash || !c.HasTurn(g.blueprint, g.replica) {
		return nil
	}
	ready := len(g.members) >= len(g.group.Spec.CliqueNames)
	for _, clique := range g.members {
		pods := c.Pods.Roster(clique)
		ready = ready && pods.Census().Good() >= clique.Spec.Minimum()
		if !g.blueprint.Describes(clique) || pods.HasOld() {
			old = clique
		}
	}
	if !(rollout.Unit[int32]{ID: int32(g.index), Old: old != nil, Ready: ready}).Doomed(selectionOf(progress)) {
		return nil
	}
	return old
}
