package podcliqueset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"coppice.dev/coppice/internal/manager/operator"
	"coppice.dev/coppice/internal/workload/expand"
	"coppice.dev/coppice/internal/workload/rollout"
	"coppice.dev/coppice/internal/workload/store"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
)

func (c *controller) reconcileReplica(ctx context.Context, key store.ReplicaKey) (operator.Result, error) {
	blueprint := c.Blueprint(key.Set.Namespace, key.Set.Name)
	if blueprint == nil || !blueprint.Valid() {
		return operator.Result{}, nil
	}
	result, err := c.syncReplica(ctx, blueprint, key.Replica)
	c.ledger.Record(key.Set, key.Replica, "children", err)
	return result, err
}

func (c *controller) syncReplica(ctx context.Context, blueprint *expand.Blueprint, replica int) (operator.Result, error) {
	if c.Adopting(blueprint.Set, replica) {
		return operator.Result{RequeueAfter: store.AdoptionPoll}, c.AdoptReplica(ctx, blueprint.Set, replica)
	}
	if c.StandsIn(blueprint, replica, time.Now()) {
		return operator.Result{RequeueAfter: store.StallPoll}, nil
	}
	have := store.InReplica(blueprint.Set.UID, replica)
	verdict := c.Verdict(blueprint, replica, time.Now())
	if verdict.Culprit != nil && blueprint.HasReplica(replica) {
		return operator.Result{}, c.Heal(ctx, blueprint, fmt.Sprint("replica ", replica), c.CliquesOf(blueprint.Set, replica), verdict.Culprit)
	}

	want, err := c.wanted(blueprint, replica)
	if err != nil {
		return operator.Result{}, err
	}
	if !c.Vacated(want.Cliques) {
		return operator.Result{RequeueAfter: store.VacatePoll}, nil
	}
	c.keepAutoscaledSizes(want)
	return operator.Result{RequeueAfter: verdict.Wait}, errors.Join(
		c.Cliques.Sync(ctx, have, want.Cliques),
		c.Groups.Sync(ctx, have, want.Groups),
		c.Services.Sync(ctx, have, want.Services),
		c.Autoscalers.Sync(ctx, have, want.Autoscalers),
	)
}

// keepAutoscaledSizes has each lost clique return at the size that its autoscaler last chose or saw.
func (c *controller) keepAutoscaledSizes(want expand.Replica) {
	for _, clique := range want.Cliques {
		autoscaler := c.Autoscalers.Get(clique.Namespace, clique.Name)
		if clique.Spec.ScaleConfig == nil || autoscaler == nil || c.Cliques.Get(clique.Namespace, clique.Name) != nil ||
			!equality.Semantic.DeepEqual(autoscaler.OwnerReferences, clique.OwnerReferences) {
			continue
		}
		clique.Spec.Replicas = cmp.Or(autoscaler.Status.DesiredReplicas, autoscaler.Status.CurrentReplicas, clique.Spec.Replicas)
	}
}

// wanted returns a replica's children. Until its turn in a rolling update, the cliques
// that it has keep their templates, unless withdrawn, and those that it lost return on their revision.
func (c *controller) wanted(blueprint *expand.Blueprint, replica int) (expand.Replica, error) {
	have := store.InReplica(blueprint.Set.UID, replica)
	if !blueprint.Rolls() {
		return blueprint.Replica(replica), nil
	}
	if c.HasTurn(blueprint, replica) {
		want := blueprint.Replica(replica)
		// Until the new templates have worked, a stall falls back on the old ones.
		if row := replicaRow(blueprint, c.Cliques.Find(have), c.Groups.Find(have), nil); row.Outdated || !row.Exists {
			for _, service := range want.Services {
				service.Annotations[grovev1.AnnotationRevision] = c.RevisionOf(blueprint, replica)
			}
		}
		return want, nil
	}
	running, err := c.Running(blueprint, replica)
	if err != nil {
		return expand.Replica{}, err
	}
	want, kept := running.Replica(replica), c.Cliques.Find(have)
	if trial, _ := c.Trial(blueprint); rollout.Withdrawn(trial) {
		kept = slices.DeleteFunc(kept, func(clique *grovev1.PodClique) bool { return !rollout.Proven(trial, blueprint.NameOf(clique)) })
	}
	expand.KeepTemplates(kept, want.Cliques)
	return want, nil
}
