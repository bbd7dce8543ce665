package scalinggroup

import (
	"context"
	"fmt"
	"slices"
	"time"

	"coppice.dev/coppice/internal/manager/operator"
	"coppice.dev/coppice/internal/workload/expand"
	"coppice.dev/coppice/internal/workload/store"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
	schedulerv1 "coppice.dev/coppice/pkg/apis/scheduler/v1alpha1"
)

func (c *controller) reconcileCopy(ctx context.Context, key copyKey) (operator.Result, error) {
	group, blueprint := c.read(key.Group)
	if group == nil || !blueprint.Valid() {
		return operator.Result{}, nil
	}
	result, err := c.syncCopy(ctx, blueprint, group, key.Copy)
	c.ledger.Record(key.Group, key.Copy, "members", err)
	return result, err
}

func (c *controller) syncCopy(ctx context.Context, blueprint *expand.Blueprint, group *grovev1.PodCliqueScalingGroup, index int) (result operator.Result, err error) {
	place, _ := expand.PlaceOf(group)
	have, want := store.InReplica(group.UID, index), blueprint.Members(group, index)
	now, members := time.Now(), c.Cliques.Find(have)
	if adopting, err := c.AdoptMembers(ctx, group, index); adopting || c.Adopting(blueprint.Set, place.Replica) {
		return operator.Result{RequeueAfter: store.AdoptionPoll}, err
	}
	update := c.Rollout(blueprint, now).Group(group)
	if len(want) == 0 {
		if len(members) > 0 && update.StandsIn(index) {
			return operator.Result{RequeueAfter: store.StallPoll}, nil
		}
		return operator.Result{}, c.Cliques.Sync(ctx, have, nil)
	}
	if reason, held := update.Due(index, members); reason != nil {
		return operator.Result{}, c.TakeDown(ctx, members, reason)
	} else if held {
		result.RequeueAfter = store.StallPoll
	}
	verdict := c.Judge(blueprint, now).Copy(group, members)
	if verdict.Culprit != nil {
		return operator.Result{}, c.Heal(ctx, blueprint, fmt.Sprintf("replica %d of scaling group %s", index, group.Name), members, verdict.Culprit)
	}

	if len(members) < len(want) {
		// The set replica may be half way through being taken down.
		if c.Verdict(blueprint, place.Replica, now).Culprit != nil || !c.Vacated(want) {
			return operator.Result{RequeueAfter: store.VacatePoll}, nil
		}
		from, err := update.BlueprintFor(index, members, c.inGang(want[0]))
		if err != nil {
			return operator.Result{}, err
		}
		if from != blueprint {
			want = from.Members(group, index)
		}
	}
	if blueprint.Rolls() {
		expand.KeepTemplates(members, want)
	}
	return result.OrAfter(verdict.Wait), c.Cliques.Sync(ctx, have, want)
}

// inGang tells a clique that was lost from one that scaling adds, which no gang lists yet.
func (c *controller) inGang(clique *grovev1.PodClique) bool {
	gang := c.Gangs.Get(clique.Namespace, clique.Labels[grovev1.LabelPodGang])
	return gang != nil && slices.ContainsFunc(gang.Spec.PodGroups, func(group schedulerv1.PodGroup) bool { return group.Name == clique.Name })
}
