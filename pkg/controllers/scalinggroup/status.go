package scalinggroup

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"coppice.dev/coppice/internal/expand"
	"coppice.dev/coppice/internal/report"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
)

// copyRow judges one copy of a group by its member cliques.
func copyRow(blueprint *expand.Blueprint, group *grovev1.PodCliqueScalingGroup, members []*grovev1.PodClique) report.Row {
	exists := len(members) >= len(group.Spec.CliqueNames)
	row := report.Row{Exists: exists, Scheduled: exists, Available: exists, Current: exists}
	var breached bool
	for _, clique := range members {
		conditions := clique.Status.Conditions
		row.Scheduled = row.Scheduled && meta.IsStatusConditionTrue(conditions, grovev1.ConditionPodCliqueScheduled)
		row.Available = row.Available && clique.Status.ReadyReplicas >= clique.Spec.Minimum()
		row.Current = row.Current && blueprint.IsCurrent(clique)
		breached = breached || meta.IsStatusConditionTrue(conditions, grovev1.ConditionMinAvailableBreached)
		// Members come in no order, and the same problem must win each time.
		row.Problem = max(row.Problem, report.FirstProblem(clique.Status.LastErrors))
	}
	row.Breached = row.Scheduled && breached
	return row
}

func status(group *grovev1.PodCliqueScalingGroup, blueprint *expand.Blueprint, totals report.Totals, now time.Time) grovev1.PodCliqueScalingGroupStatus {
	s := *group.Status.DeepCopy()
	s.ObservedGeneration = new(group.Generation)
	s.Selector = new(expand.GroupSelector(group))
	s.Replicas, s.ScheduledReplicas, s.AvailableReplicas, s.UpdatedReplicas = totals.Exists, totals.Scheduled, totals.Available, totals.Updated
	s.LastErrors = report.LastErrors(s.LastErrors, grovev1.ErrorCodeWriteFailed, now, totals.Problems...)
	if totals.Current == group.Spec.Replicas && blueprint.Valid() {
		s.CurrentPodCliqueSetGenerationHash = new(blueprint.Hash)
	}

	minimum, sound := group.Spec.Minimum(), totals.Scheduled-totals.Breached
	breached, reason := false, grovev1.ReasonSufficientAvailableGroupReplicas
	switch {
	case group.Spec.Replicas == 0:
		reason = grovev1.ReasonScaledToZero
	case totals.Scheduled < minimum && !report.WasPlaced(s.Conditions):
		reason = grovev1.ReasonInsufficientScheduledGroupReplicas
	case totals.Scheduled < minimum:
		breached, reason = true, grovev1.ReasonScheduledReplicasBelowMinAvailable
	case sound < minimum:
		breached, reason = true, grovev1.ReasonInsufficientAvailableGroupReplicas
	}
	report.Conditions{List: &s.Conditions, Generation: group.Generation, Now: now}.Set(grovev1.ConditionMinAvailableBreached, breached, reason,
		fmt.Sprintf("%d replicas are scheduled and healthy; %d are needed", sound, minimum))
	return s
}
