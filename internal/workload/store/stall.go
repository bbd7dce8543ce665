package store

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"coppice.dev/coppice/internal/workload/expand"
	"coppice.dev/coppice/internal/workload/rollout"
	"coppice.dev/coppice/internal/workload/roster"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
)

// StallPoll is how often whatever a stalled update holds back is looked at again.
const StallPoll = 2 * time.Second

// Overdue reports whether a replica has had the turn for long enough to doubt a
// template that has yet to yield anything Ready.
func (s *Store) Overdue(blueprint *expand.Blueprint, replica int, now time.Time) bool {
	set := s.Sets.Get(blueprint.Set.Namespace, blueprint.Set.Name)
	if !blueprint.Rolls() || turnOf(set) != (turn{replica, blueprint.Hash}) {
		return false
	}
	return meta.IsStatusConditionTrue(set.Status.Conditions, grovev1.ConditionUpdateStalled) ||
		now.Sub(set.Status.RollingUpdateProgress.CurrentlyUpdating.UpdateStartedAt.Time) >= roster.Patience
}

// onTrial reports whether a replica is moving to a template that may not work, so
// that recreating it could leave nothing running.
func (s *Store) onTrial(newest *expand.Blueprint, replica int, now time.Time) bool {
	set := s.Sets.Get(newest.Set.Namespace, newest.Set.Name)
	// A template that mends a stall, or the return to the old one, finds a breach that is long due, and needs time to end it.
	respite := max(newest.Set.Spec.Template.TerminationDelay.Duration, roster.Patience)
	if trial, tried := s.Trial(newest); rollout.Withdrawn(trial) {
		return tried == replica && now.Sub(trial.WithdrawnAt.Time) < respite
	}
	if !newest.Rolls() || turnOf(set).replica != replica {
		return false
	}
	began := set.Status.RollingUpdateProgress.CurrentlyUpdating.UpdateStartedAt.Time
	if turnOf(set).hash != newest.Hash || now.Sub(began) < respite {
		return true
	}
	previous, err := s.Previous(newest, replica)
	if err != nil {
		return true
	}
	pods := s.Pods.Find(InGang(newest.Set.Namespace, expand.ReplicaName(newest.Set.Name, replica)))
	for hash, sameDemands := range newest.ChangesSince(previous) {
		if rollout.Suspect(hash, sameDemands, pods, now) {
			return true
		}
	}
	return false
}
