package podclique

import (
	"fmt"
	"time"

	"coppice.dev/coppice/internal/expand"
	"coppice.dev/coppice/internal/report"
	"coppice.dev/coppice/internal/roster"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
)

// status describes a clique. Blueprint is nil for one that is in no set.
func status(clique *grovev1.PodClique, blueprint *expand.Blueprint, pods roster.Census, writeErr error, now time.Time) grovev1.PodCliqueStatus {
	updated := *clique
	updated.Status = *clique.Status.DeepCopy()
	s := &updated.Status
	s.ObservedGeneration = new(clique.Generation)
	s.Selector = new(expand.CliqueSelector(clique))
	s.Replicas, s.ReadyReplicas, s.UpdatedReplicas = pods.Active, pods.Ready, pods.Updated
	s.ScheduledReplicas, s.ScheduleGatedReplicas = pods.Bound, pods.Gated
	s.LastErrors = report.LastErrors(s.LastErrors, grovev1.ErrorCodeWriteFailed, now, report.Describe(writeErr))
	if hash, ok := clique.Labels[grovev1.LabelPodTemplateHash]; ok && pods.Updated == pods.Active {
		s.CurrentPodTemplateHash = &hash
	}
	if blueprint != nil && blueprint.Valid() && blueprint.IsCurrent(&updated) {
		s.CurrentPodCliqueSetGenerationHash = new(blueprint.Hash)
	}

	minimum := clique.Spec.Minimum()
	conditions := report.Conditions{List: &s.Conditions, Generation: clique.Generation, Now: now}
	scheduled, reason := true, grovev1.ReasonSufficientScheduledPods
	if pods.Placed() < minimum {
		scheduled, reason = false, grovev1.ReasonInsufficientScheduledPods
	}
	conditions.Set(grovev1.ConditionPodCliqueScheduled, scheduled, reason, fmt.Sprintf("%d pods are scheduled; %d are needed", pods.Placed(), minimum))

	breached, reason := breach(clique, pods)
	conditions.Set(grovev1.ConditionMinAvailableBreached, breached, reason, fmt.Sprintf("%d pods are ready or starting; %d are needed", pods.Sound(), minimum))
	return *s
}

func breach(clique *grovev1.PodClique, pods roster.Census) (breached bool, reason string) {
	switch minimum := clique.Spec.Minimum(); {
	case clique.Spec.Replicas == 0:
		return false, grovev1.ReasonScaledToZero
	case pods.Placed() < minimum && !report.WasPlaced(clique.Status.Conditions):
		return false, grovev1.ReasonInsufficientScheduledPods
	case pods.Placed() < minimum:
		return true, grovev1.ReasonScheduledReplicasBelowMinAvailable
	case pods.Sound() < minimum:
		return true, grovev1.ReasonInsufficientReadyPods
	}
	return false, grovev1.ReasonSufficientReadyPods
}
