package podcliqueset

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"coppice.dev/coppice/internal/manager/report"
	"coppice.dev/coppice/internal/workload/expand"
	"coppice.dev/coppice/internal/workload/rollout"
	"coppice.dev/coppice/internal/workload/roster"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
)

type updateProgress = grovev1.PodCliqueSetRollingUpdateProgress

func updating(progress *updateProgress) bool { return progress != nil && progress.UpdateEndedAt == nil }

// nextProgress starts, advances or ends a set's update.
func nextProgress(before grovev1.PodCliqueSetStatus, blueprint *expand.Blueprint, seen observation, now time.Time) *updateProgress {
	totals := seen.totals
	progress, holder := before.RollingUpdateProgress.DeepCopy(), rollout.Holder(before.RollingUpdateProgress)
	changed := ptr.Deref(before.CurrentGenerationHash, blueprint.Hash) != blueprint.Hash
	switch {
	// Old pods can also be left from OnDelete, or from before the first status.
	case changed, !updating(progress) && blueprint.Rolls() && totals.Outdated > 0:
		progress = &updateProgress{UpdateStartedAt: metav1.NewTime(now)}
	case !updating(progress):
		return progress
	case blueprint.Rolls() && holder != rollout.Nobody:
		progress.Trial = seen.judge(progress.Trial, holder, now)
	}

	next := rollout.Nobody
	if blueprint.Rolls() {
		if rollout.Withdrawn(progress.Trial) {
			return progress
		}
		next = rollout.NextTurn(holder, totals.Rows)
	}
	switch {
	case next == rollout.Nobody:
		progress.CurrentlyUpdating, progress.Trial, progress.UpdateEndedAt = nil, nil, new(metav1.NewTime(now))
	case next != rollout.Holder(progress):
		progress.CurrentlyUpdating = &grovev1.PodCliqueSetReplicaRollingUpdateProgress{ReplicaIndex: int32(next), UpdateStartedAt: metav1.NewTime(now)}
		progress.Trial = seen.judge(progress.Trial, next, now)
	}
	listUpdated(progress, blueprint, totals.Rows)
	return progress
}

// judge adds to a trial, which may be nil, what the replica that has the turn shows.
func (seen observation) judge(before *grovev1.TemplateTrial, holder int, now time.Time) *grovev1.TemplateTrial {
	evidence := seen.evidenceAt(before, holder)
	evidence.Serving = seen.totals.Available > 0
	trial := rollout.Judge(ptr.Deref(before, grovev1.TemplateTrial{}), evidence, now)
	if slices.ContainsFunc(evidence.Parts, func(part rollout.Part) bool { return part.OnTrial(&trial) }) {
		trial.FallbackGenerationHash = seen.revisionOf(holder)
	} else if !rollout.Withdrawn(&trial) {
		trial.FallbackGenerationHash = ""
	}
	return &trial
}

// listUpdated names the children of the replicas that are done.
func listUpdated(progress *updateProgress, blueprint *expand.Blueprint, replicas []report.Row) {
	set := blueprint.Set
	progress.UpdatedPodCliques, progress.UpdatedPodCliqueScalingGroups = nil, nil
	for replica, row := range replicas[:min(len(replicas), report.MaxListed)] {
		if row.Outdated || !row.Exists {
			continue
		}
		for _, clique := range set.Spec.Template.Cliques {
			if set.Spec.Template.ScalingGroupOf(clique.Name) == nil {
				progress.UpdatedPodCliques = report.List(progress.UpdatedPodCliques, expand.ChildName(set.Name, replica, clique.Name))
			}
		}
		for _, group := range set.Spec.Template.PodCliqueScalingGroupConfigs {
			progress.UpdatedPodCliqueScalingGroups = report.List(progress.UpdatedPodCliqueScalingGroups, expand.ChildName(set.Name, replica, group.Name))
		}
	}
}

func setStalledCondition(conditions report.Conditions, progress *updateProgress, seen observation) {
	const condition = grovev1.ConditionUpdateStalled
	if progress != nil && rollout.Withdrawn(progress.Trial) {
		conditions.Set(condition, true, grovev1.ReasonTemplateWithdrawn, fmt.Sprintf(
			"The new template of %s had not worked when scaling in took its place, so revision %s runs instead: change the template, or try it again with kubectl coppice rollout restart",
			strings.Join(progress.Trial.FailedCliques, ", "), progress.Trial.FallbackGenerationHash))
		return
	}
	holder := rollout.Holder(progress)
	if holder == rollout.Nobody {
		if progress != nil {
			conditions.Set(condition, false, grovev1.ReasonUpdateComplete, "")
		}
		return
	}
	obstacle := seen.totals.Rows[holder].Problem
	if pod := firstInTrouble(seen.podsOf(holder), progress.CurrentlyUpdating.UpdateStartedAt.Time, conditions.Now); obstacle == "" && pod != nil {
		obstacle = "pod " + pod.Name + " " + pod.Trouble.What
	}
	if obstacle == "" {
		conditions.Set(condition, false, grovev1.ReasonUpdateInProgress, fmt.Sprintf("Updating replica %d", holder))
		return
	}
	conditions.Set(condition, true, grovev1.ReasonReplicaNotReady, fmt.Sprintf("The update is stalled at replica %d: %s", holder, obstacle))
}

// firstInTrouble picks the pod that best explains a stall. A turn has the same
// patience as a new pod, for the trouble that it found and is about to replace.
func firstInTrouble(pods []*roster.Pod, turnBegan, now time.Time) *roster.Pod {
	pods = slices.DeleteFunc(pods, func(pod *roster.Pod) bool {
		return !pod.Troubled(now) || pod.CreationTimestamp.Time.Before(turnBegan) && now.Sub(turnBegan) < roster.Patience
	})
	if len(pods) == 0 {
		return nil
	}
	// One that has a node says more than a surplus unit that found none.
	return byName(pods)[max(slices.IndexFunc(pods, func(pod *roster.Pod) bool { return pod.Bound }), 0)]
}

// turned reports whether a status holds a step of an update, which replicas wait for.
func turned(before, after grovev1.PodCliqueSetStatus) bool {
	return !equality.Semantic.DeepEqual(before.RollingUpdateProgress, after.RollingUpdateProgress) ||
		meta.IsStatusConditionTrue(before.Conditions, grovev1.ConditionUpdateStalled) != meta.IsStatusConditionTrue(after.Conditions, grovev1.ConditionUpdateStalled)
}
