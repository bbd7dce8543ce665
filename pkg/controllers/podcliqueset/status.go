package podcliqueset

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"coppice.dev/coppice/internal/expand"
	"coppice.dev/coppice/internal/report"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
	schedulerv1 "coppice.dev/coppice/pkg/apis/scheduler/v1alpha1"
)

// maxGangStatuses keeps the status small, and its cost flat, in a set of any size.
const maxGangStatuses = 100

// observation is what the caches say about a set.
type observation struct {
	totals                          report.Totals
	gangs                           []*schedulerv1.PodGang
	topologyEnabled, topologyExists bool
}

// replicaRow judges one set replica by its standalone cliques and scaling groups.
func replicaRow(blueprint *expand.Blueprint, cliques []*grovev1.PodClique, groups []*grovev1.PodCliqueScalingGroup) report.Row {
	exists := len(cliques) >= blueprint.StandaloneCliques() && len(groups) >= len(blueprint.Set.Spec.Template.PodCliqueScalingGroupConfigs) &&
		len(cliques)+len(groups) > 0
	available, current, problem := exists, true, ""
	for _, clique := range byName(cliques) {
		available = available && clique.Status.ReadyReplicas >= clique.Spec.Minimum()
		current = current && blueprint.IsCurrent(clique)
		problem = cmp.Or(problem, report.FirstProblem(clique.Status.LastErrors))
	}
	for _, group := range byName(groups) {
		available = available && group.Status.AvailableReplicas >= group.Spec.Minimum()
		current = current && ptr.Deref(group.Status.CurrentPodCliqueSetGenerationHash, "") == blueprint.Hash
		problem = cmp.Or(problem, report.FirstProblem(group.Status.LastErrors))
	}
	return report.Row{Exists: exists, Available: available, Current: current, Problem: problem}
}

func status(before grovev1.PodCliqueSetStatus, blueprint *expand.Blueprint, seen observation, now time.Time) grovev1.PodCliqueSetStatus {
	set, s := blueprint.Set, before
	s.Conditions = slices.Clone(before.Conditions)
	s.ObservedGeneration = new(set.Generation)
	s.Selector = new(expand.SetSelector(set))
	s.Replicas, s.AvailableReplicas, s.UpdatedReplicas = seen.totals.Exists, seen.totals.Available, seen.totals.Updated
	s.PodGangStatuses = gangStatuses(seen.gangs)

	conditions := report.Conditions{List: &s.Conditions, Generation: set.Generation, Now: now}
	setTopologyCondition(conditions, blueprint, seen)
	if !blueprint.Valid() {
		problems := texts(blueprint.Errors)
		s.LastErrors = report.LastErrors(before.LastErrors, grovev1.ErrorCodeInvalidSpec, now, problems...)
		conditions.Set(grovev1.ConditionAccepted, false, grovev1.ReasonInvalidSpec, strings.Join(problems, "; "))
		conditions.Set(grovev1.ConditionAvailable, false, grovev1.ReasonInvalidSpec, "The spec cannot run: see the Accepted condition")
		return s
	}

	s.CurrentGenerationHash = new(blueprint.Hash)
	s.LastErrors = report.LastErrors(before.LastErrors, grovev1.ErrorCodeWriteFailed, now, seen.totals.Problems...)
	conditions.Set(grovev1.ConditionAccepted, true, grovev1.ReasonValidSpec, "")
	message := fmt.Sprintf("%d of %d replicas are available", s.AvailableReplicas, set.Spec.Replicas)
	if s.AvailableReplicas == set.Spec.Replicas {
		conditions.Set(grovev1.ConditionAvailable, true, grovev1.ReasonAllReplicasAvailable, message)
	} else {
		conditions.Set(grovev1.ConditionAvailable, false, grovev1.ReasonReplicasUnavailable, message)
	}
	return s
}

func setTopologyCondition(conditions report.Conditions, blueprint *expand.Blueprint, seen observation) {
	const condition = grovev1.ConditionTopologyLevelsUnavailable
	switch {
	case len(blueprint.LostDomains) > 0:
		message := strings.Join(texts(blueprint.LostDomains), "; ")
		if blueprint.Valid() {
			message = "New pods are placed without these constraints: " + message
		}
		conditions.Set(condition, true, grovev1.ReasonTopologyLevelsUnavailable, message)
	case !seen.topologyEnabled:
		meta.RemoveStatusCondition(conditions.List, condition)
	case !seen.topologyExists:
		conditions.SetStatus(condition, metav1.ConditionUnknown, grovev1.ReasonClusterTopologyNotFound,
			"Using the configured levels until ClusterTopology "+grovev1.ClusterTopologyName+" is back")
	default:
		conditions.Set(condition, false, grovev1.ReasonAllTopologyLevelsAvailable, "")
	}
}

func gangStatuses(gangs []*schedulerv1.PodGang) (statuses []grovev1.PodGangStatus) {
	for _, gang := range gangs[:min(len(gangs), maxGangStatuses)] {
		statuses = append(statuses, grovev1.PodGangStatus{
			Name:       gang.Name,
			Phase:      cmp.Or(grovev1.PodGangPhase(gang.Status.Phase), grovev1.PodGangPending),
			Conditions: gang.Status.Conditions,
		})
	}
	return statuses
}

// arrived reports whether s is the status that the set was heading for.
func arrived(blueprint *expand.Blueprint, s grovev1.PodCliqueSetStatus) bool {
	replicas := blueprint.Set.Spec.Replicas
	return s.UpdatedReplicas == replicas && len(s.PodGangStatuses) >= min(int(replicas), maxGangStatuses) &&
		!slices.ContainsFunc(s.PodGangStatuses, func(gang grovev1.PodGangStatus) bool { return gang.Phase != grovev1.PodGangRunning })
}

func texts(errs field.ErrorList) (result []string) {
	for _, err := range errs {
		result = append(result, err.Error())
	}
	return result
}

// byName sorts objects in place, shorter names first so that 9 precedes 10.
func byName[T metav1.Object](objects []T) []T {
	slices.SortFunc(objects, func(a, b T) int {
		return cmp.Or(cmp.Compare(len(a.GetName()), len(b.GetName())), cmp.Compare(a.GetName(), b.GetName()))
	})
	return objects
}
