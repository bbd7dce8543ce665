package podcliqueset

import (
	"context"
	"errors"
	"fmt"
	"time"

	"coppice.dev/coppice/internal/expand"
	"coppice.dev/coppice/internal/store"
	"coppice.dev/coppice/pkg/operator"
)

func (c *controller) reconcileReplica(ctx context.Context, key replicaKey) (operator.Result, error) {
	blueprint := c.Blueprint(key.Set.Namespace, key.Set.Name)
	if blueprint == nil || !blueprint.Valid() {
		return operator.Result{}, nil
	}
	result, err := c.syncReplica(ctx, blueprint, key.Replica)
	c.ledger.Record(key.Set, key.Replica, "children", err)
	return result, err
}

func (c *controller) syncReplica(ctx context.Context, blueprint *expand.Blueprint, replica int) (operator.Result, error) {
	have := store.InReplica(blueprint.Set.UID, replica)
	verdict := c.Verdict(blueprint, replica, time.Now())
	if verdict.Culprit != nil && blueprint.HasReplica(replica) {
		cliques := c.Cliques.Find(have)
		for _, group := range c.Groups.Find(have) {
			cliques = append(cliques, c.Members(group)...)
		}
		return operator.Result{}, c.Heal(ctx, blueprint, fmt.Sprint("replica ", replica), cliques, verdict.Culprit)
	}

	// The turn is read first. Gained in between, it costs a second pass and no more.
	waits := blueprint.Rolls() && !c.HasTurn(blueprint, replica)
	running, err := c.Running(blueprint, replica)
	if err != nil {
		return operator.Result{}, err
	}
	want := running.Replica(replica)
	if waits {
		expand.KeepTemplates(c.Cliques.Find(have), want.Cliques)
	}
	if !c.Vacated(want.Cliques) {
		return operator.Result{RequeueAfter: store.VacatePoll}, nil
	}
	return operator.Result{RequeueAfter: verdict.Wait}, errors.Join(
		c.Cliques.Sync(ctx, have, want.Cliques),
		c.Groups.Sync(ctx, have, want.Groups),
		c.Services.Sync(ctx, have, want.Services),
		c.Autoscalers.Sync(ctx, have, want.Autoscalers),
	)
}
