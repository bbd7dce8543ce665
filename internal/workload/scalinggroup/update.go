package scalinggroup

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"coppice.dev/coppice/internal/manager/report"
	"coppice.dev/coppice/internal/workload/expand"
	"coppice.dev/coppice/internal/workload/rollout"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
)

type updateProgress = grovev1.PodCliqueScalingGroupRollingUpdateProgress

func updating(progress *updateProgress) bool { return progress != nil && progress.UpdateEndedAt == nil }

func selectionOf(progress *updateProgress) *rollout.Selection[int32] {
	if !updating(progress) {
		return nil
	}
	return (*rollout.Selection[int32])(progress.ReadyReplicaIndicesSelectedToUpdate)
}

// progress returns the next state of the group's update, which may be none.
func (v view) progress(now time.Time) *updateProgress {
	before := v.group.Status.RollingUpdateProgress
	if !v.blueprint.Valid() || v.blueprint.Rolls() && !v.hasTurn {
		return before
	}
	progress, last := before.DeepCopy(), selectionOf(before)
	if last != nil && last.Current >= v.group.Spec.Replicas {
		last = nil // It was scaled away, and will have no replacement.
	}
	sameTarget := before != nil && before.PodCliqueSetGenerationHash == v.blueprint.Hash
	switch {
	case sameTarget && updating(before):
	case sameTarget && !v.hasTurn, !updating(before) && v.totals.Outdated == 0:
		return before
	default:
		progress = &updateProgress{UpdateStartedAt: metav1.NewTime(now), PodCliqueSetGenerationHash: v.blueprint.Hash}
		last = v.fleet().Retarget(last)
	}

	// Under OnDelete the rest is up to the user.
	fleet, next, done := v.fleet(), (*rollout.Selection[int32])(nil), true
	if v.hasTurn {
		next, done = fleet.Advance(last)
	}
	progress.ReadyReplicaIndicesSelectedToUpdate = (*grovev1.PodCliqueScalingGroupReplicaRollingUpdateProgress)(next)
	progress.UpdatedPodCliques = nil
	for _, index := range fleet.Updated() {
		for _, name := range v.group.Spec.CliqueNames {
			progress.UpdatedPodCliques = report.List(progress.UpdatedPodCliques, expand.ChildName(v.group.Name, int(index), name))
		}
	}
	if done {
		progress.UpdateEndedAt = new(metav1.NewTime(now))
	}
	return progress
}

// fleet lists the copies by ascending index.
func (v view) fleet() rollout.Fleet[int32] {
	fleet := rollout.Fleet[int32]{Size: int(v.group.Spec.Replicas), Minimum: int(v.group.Spec.Minimum()), Stranded: v.stranded, Failed: v.failed}
	for index, row := range v.totals.Rows {
		fleet.Units = append(fleet.Units, rollout.Unit[int32]{ID: int32(index), Old: row.Outdated, Ready: row.Serving, Roomless: !row.Scheduled})
	}
	return fleet
}

// concerned returns the copies, from first up to end, that may have to act on a change
// in their group's status.
func concerned(before, after *grovev1.PodCliqueScalingGroup) (first, end int) {
	was, is := before.Status.RollingUpdateProgress, after.Status.RollingUpdateProgress
	started := updating(is) && (!updating(was) || was.PodCliqueSetGenerationHash != is.PodCliqueSetGenerationHash)
	mended := report.Breached(before.Status.Conditions) && !report.Breached(after.Status.Conditions)
	switch selected := selectionOf(is); {
	case started || mended:
		return 0, int(after.Spec.Replicas)
	case selected != nil:
		return int(selected.Current), int(selected.Current) + 1
	}
	return 0, 0
}
