package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"coppice.dev/coppice/internal/manager/report"
	"coppice.dev/coppice/internal/workload/expand"
	"coppice.dev/coppice/internal/workload/roster"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
)

type setProgress = grovev1.PodCliqueSetRollingUpdateProgress

// Progress starts, advances or ends the set's update.
func (u *Update) Progress(totals report.Totals) *setProgress {
	before, blueprint, now := u.status, u.newest, u.now
	progress, holder := before.RollingUpdateProgress.DeepCopy(), Holder(before.RollingUpdateProgress)
	changed := ptr.Deref(before.CurrentGenerationHash, blueprint.Hash) != blueprint.Hash
	switch {
	// Old pods can also be left from OnDelete, or from before the first status.
	case changed, !progress.InProgress() && blueprint.Rolls() && totals.Outdated > 0:
		progress = &setProgress{UpdateStartedAt: metav1.NewTime(now)}
	case !progress.InProgress():
		return progress
	case blueprint.Rolls() && (holder != Nobody || Withdrawn(u.Trial)):
		holder = int(progress.CurrentlyUpdating.ReplicaIndex)
		progress.Trial = u.judge(progress.Trial, holder, totals)
	}

	next := Nobody
	if blueprint.Rolls() {
		if Withdrawn(progress.Trial) {
			return progress
		}
		next = NextTurn(holder, totals.Rows)
		// A replica that scaling adds, like any that does not serve, has nothing to lose by a trial.
		if idle := slices.IndexFunc(totals.Rows, func(row report.Row) bool { return row.Outdated && !row.Serving }); idle >= 0 && u.paused(progress.Trial, next) {
			next = idle
		}
	}
	switch {
	case next == Nobody:
		progress.CurrentlyUpdating, progress.Trial, progress.UpdateEndedAt = nil, nil, new(metav1.NewTime(now))
	case next != Holder(progress):
		progress.CurrentlyUpdating = &grovev1.PodCliqueSetReplicaRollingUpdateProgress{ReplicaIndex: int32(next), UpdateStartedAt: metav1.NewTime(now)}
		progress.Trial = u.judge(progress.Trial, next, totals)
	}
	listUpdated(progress, blueprint, totals.Rows)
	return progress
}

// judge adds to a trial, which may be nil, what the replica that has the turn shows.
func (u *Update) judge(before *grovev1.TemplateTrial, holder int, totals report.Totals) *grovev1.TemplateTrial {
	parts := u.parts(holder)
	trial := Judge(ptr.Deref(before, grovev1.TemplateTrial{}), parts, totals.Available > 0, u.now)
	if slices.ContainsFunc(parts, func(part Part) bool { return part.OnTrial(&trial) }) {
		trial.FallbackGenerationHash = u.cache.RevisionOf(u.newest, holder)
	} else if !Withdrawn(&trial) {
		trial.FallbackGenerationHash = ""
	}
	return &trial
}

func (u *Update) paused(trial *grovev1.TemplateTrial, replica int) bool {
	return trial != nil && len(trial.FailedCliques) > 0 && Paused(trial, u.parts(replica))
}

// AwaitsTurn reports whether a missing replica must not be made yet, because a paused update is about to try one.
// Made on the old template, it could turn Ready just as its trial began, and the turn would pass to a second.
func (u *Update) AwaitsTurn(replica int) bool {
	if holder := u.turn.Replica; holder == Nobody || holder == replica || !u.HasTurn(holder) || !u.newest.HasReplica(replica) || !u.paused(u.Trial, holder) {
		return false
	}
	set := u.newest.Set
	return len(u.cache.CliquesIn(set, replica))+len(u.cache.GroupsIn(set, replica)) == 0 && u.cache.RevisionOf(u.newest, replica) != u.newest.Hash
}

// retries reports whether a replica has a part whose template has failed and has not worked since.
// The statuses of a replica that scaling has just made cannot tell.
func (u *Update) retries(replica int) bool {
	return u.Trial != nil && len(u.Trial.FailedCliques) > 0 && slices.ContainsFunc(u.parts(replica), func(part Part) bool {
		return len(part.Slots) > 0 && Failed(u.Trial, part.Cliques...) && part.OnTrial(u.Trial)
	})
}

// listUpdated names the children of the replicas that are done.
func listUpdated(progress *setProgress, blueprint *expand.Blueprint, replicas []report.Row) {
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

// Stalled returns the condition UpdateStalled for a progress that is not nil.
func (u *Update) Stalled(progress *setProgress, replicas []report.Row) (stalled bool, reason, message string) {
	holder := Holder(progress)
	switch {
	case holder == Nobody && !Withdrawn(progress.Trial):
		return false, grovev1.ReasonUpdateComplete, ""
	case holder == Nobody || u.paused(progress.Trial, holder):
		return true, grovev1.ReasonTemplateWithdrawn, fmt.Sprintf(
			"The new template of %s had not worked when scaling in removed it, so revision %s runs instead: it is tried again on the next unit that is added beside a working one",
			strings.Join(progress.Trial.FailedCliques, ", "), progress.Trial.FallbackGenerationHash)
	}
	if obstacle := cmp.Or(replicas[holder].Problem, u.trouble(holder, progress.CurrentlyUpdating.UpdateStartedAt.Time)); obstacle != "" {
		return true, grovev1.ReasonReplicaNotReady, fmt.Sprintf("The update is stalled at replica %d: %s", holder, obstacle)
	}
	return false, grovev1.ReasonUpdateInProgress, fmt.Sprintf("Updating replica %d", holder)
}

// trouble describes the pod that best explains a stall, if any does. A turn has the same
// patience as a new pod, for the trouble that it found and is about to replace.
func (u *Update) trouble(replica int, turnBegan time.Time) string {
	pods := report.ByName(slices.DeleteFunc(u.cache.PodsIn(u.newest.Set, replica), func(pod *roster.Pod) bool {
		return !pod.Troubled(u.now) || pod.CreationTimestamp.Time.Before(turnBegan) && u.now.Sub(turnBegan) < roster.Patience
	}))
	if len(pods) == 0 {
		return ""
	}
	// One that has a node says more than a surplus pod that found none.
	pod := pods[max(slices.IndexFunc(pods, func(pod *roster.Pod) bool { return pod.Bound }), 0)]
	return "pod " + pod.Name + " " + pod.Trouble.What
}

// Children returns what a replica should have. Until its turn, the cliques that it has keep
// their templates, unless withdrawn, and those that it lost return on their revision.
func (u *Update) Children(replica int) (expand.Replica, error) {
	if !u.newest.Rolls() {
		return u.newest.Replica(replica), nil
	}
	if u.HasTurn(replica) {
		want := u.newest.Replica(replica)
		// Until the new templates have worked, a stall falls back on the old ones.
		if row := u.Row(replica, nil); row.Outdated || !row.Exists || u.retries(replica) {
			for _, service := range want.Services {
				service.Annotations[grovev1.AnnotationRevision] = u.cache.RevisionOf(u.newest, replica)
			}
		}
		return want, nil
	}
	previous, err := u.cache.Previous(u.newest, replica)
	if err != nil {
		return expand.Replica{}, err
	}
	want := previous.Replica(replica)
	expand.KeepTemplates(slices.DeleteFunc(u.cache.CliquesIn(u.newest.Set, replica), func(clique *grovev1.PodClique) bool {
		return Withdrawn(u.Trial) && !Proven(u.Trial, u.newest.NameOf(clique))
	}), want.Cliques)
	return want, nil
}
