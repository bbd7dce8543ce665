package store

import (
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"coppice.dev/coppice/internal/manager/report"
	"coppice.dev/coppice/internal/workload/expand"
	"coppice.dev/coppice/internal/workload/rollout"
	"coppice.dev/coppice/internal/workload/roster"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
)

// Trial returns what a set's status knows of this very blueprint's templates, and the
// replica at which they are or were last tried. It is nil while no update is under way.
func (s *Store) Trial(newest *expand.Blueprint) (trial *grovev1.TemplateTrial, replica int) {
	set := s.Sets.Get(newest.Set.Namespace, newest.Set.Name)
	if set == nil || !newest.Valid() || !newest.Rolls() {
		return nil, rollout.Nobody
	}
	progress := set.Status.RollingUpdateProgress
	switch {
	case progress == nil || progress.Trial == nil || progress.CurrentlyUpdating == nil:
		return nil, rollout.Nobody
	case turnOf(set).hash != newest.Hash:
		// The status has yet to hear of this edit. What worked before it still does.
		return &grovev1.TemplateTrial{FallbackGenerationHash: progress.Trial.FallbackGenerationHash}, int(progress.CurrentlyUpdating.ReplicaIndex)
	}
	return progress.Trial, int(progress.CurrentlyUpdating.ReplicaIndex)
}

// StandIns returns the indices above a clique's or group's size that have to stay for now.
func (s *Store) StandIns(newest *expand.Blueprint, child metav1.Object, now time.Time) []int {
	place, _ := expand.PlaceOf(child)
	trial, replica := s.Trial(newest)
	if rollout.Proven(trial) || replica != place.Replica {
		return nil
	}
	previous := s.previousOrNewest(newest, replica)
	switch child := child.(type) {
	case *grovev1.PodClique:
		return s.cliquePart(newest, previous, child, now).StandIns(trial)
	case *grovev1.PodCliqueScalingGroup:
		return s.groupPart(newest, previous, child, now).StandIns(trial)
	}
	return nil
}

// StandsIn reports whether a set replica that was scaled away has to stay for now.
func (s *Store) StandsIn(newest *expand.Blueprint, replica int, now time.Time) bool {
	trial, tried := s.Trial(newest)
	return !newest.HasReplica(replica) && !rollout.Proven(trial) && newest.HasReplica(tried) && s.serves(newest, replica) &&
		s.standIn(newest, trial, s.Parts(newest, tried, now)) == replica
}

// Evidence gathers what a set replica shows of the newest templates.
func (s *Store) Evidence(newest *expand.Blueprint, trial *grovev1.TemplateTrial, replica int, now time.Time) rollout.Evidence {
	parts := s.Parts(newest, replica, now)
	return rollout.Evidence{Parts: parts, StandIn: s.standIn(newest, trial, parts) != rollout.Nobody}
}

// standIn returns the lowest serving replica above the set's size, if the one with these parts needs it.
func (s *Store) standIn(newest *expand.Blueprint, trial *grovev1.TemplateTrial, parts []rollout.Part) int {
	if !slices.ContainsFunc(parts, func(part rollout.Part) bool { return part.Short(trial) > 0 }) {
		return rollout.Nobody
	}
	surplus := map[int]bool{}
	for _, clique := range s.Cliques.Find(InSet(newest.Set.Namespace, newest.Set.Name)) {
		if place, _ := expand.PlaceOf(clique); !newest.HasReplica(place.Replica) {
			surplus[place.Replica] = true
		}
	}
	for _, replica := range slices.Sorted(maps.Keys(surplus)) {
		if s.serves(newest, replica) {
			return replica
		}
	}
	return rollout.Nobody
}

func (s *Store) serves(newest *expand.Blueprint, replica int) bool {
	cliques, groups := s.Cliques.Find(InReplica(newest.Set.UID, replica)), s.Groups.Find(InReplica(newest.Set.UID, replica))
	return len(cliques) >= newest.StandaloneCliques() && len(groups) >= len(newest.Set.Spec.Template.PodCliqueScalingGroupConfigs) &&
		!slices.ContainsFunc(cliques, func(clique *grovev1.PodClique) bool { return !report.Serving(clique) }) &&
		!slices.ContainsFunc(groups, func(g *grovev1.PodCliqueScalingGroup) bool { return g.Status.AvailableReplicas < g.Spec.Minimum() })
}

// Parts describes the standalone cliques and the groups of a set replica, by their pods.
// One that is missing counts as the one that is to take its place.
func (s *Store) Parts(newest *expand.Blueprint, replica int, now time.Time) (parts []rollout.Part) {
	want, previous := newest.Replica(replica), s.previousOrNewest(newest, replica)
	for _, clique := range want.Cliques {
		parts = append(parts, s.cliquePart(newest, previous, s.Cliques.orElse(clique), now))
	}
	for _, group := range want.Groups {
		parts = append(parts, s.groupPart(newest, previous, s.Groups.orElse(group), now))
	}
	return parts
}

// orElse returns the child that exists in want's place, or else want.
func (k Kind[T]) orElse(want T) T {
	var none T
	if have := k.Get(want.GetNamespace(), want.GetName()); have != none && sameController(have, want) {
		return have
	}
	return want
}

// previousOrNewest leaves it to whoever creates children to report a revision that cannot be read.
func (s *Store) previousOrNewest(newest *expand.Blueprint, replica int) *expand.Blueprint {
	if previous, err := s.Previous(newest, replica); err == nil {
		return previous
	}
	return newest
}

func (s *Store) cliquePart(newest, previous *expand.Blueprint, clique *grovev1.PodClique, now time.Time) rollout.Part {
	name, progress, pods := newest.NameOf(clique), clique.Status.RollingUpdateProgress, s.Pods.Roster(clique)
	part := rollout.Part{
		Cliques: []string{name},
		Changed: newest.HashOf(name) != previous.HashOf(name),
		Chosen:  progress != nil && progress.ReadyPodsSelectedToUpdate != nil,
	}
	refused := lasting(clique.Status.LastErrors, now)
	part.Slots = slices.Repeat([]rollout.Slot{{Old: !newest.Describes(clique), Troubled: refused, Roomless: refused}}, int(clique.Spec.Replicas))
	for _, pod := range pods.Members {
		part.Slots[pod.Index] = rollout.Slot{Old: pod.Hash != newest.HashOf(name), Ready: pod.Good(), Troubled: pod.Troubled(now), Roomless: pod.Stranded(now)}
	}
	for _, pod := range pods.Surplus {
		if pod.Index >= len(part.Slots) && pod.State == roster.Ready {
			part.Surplus = append(part.Surplus, pod.Index)
		}
	}
	return part
}

func (s *Store) groupPart(newest, previous *expand.Blueprint, group *grovev1.PodCliqueScalingGroup, now time.Time) rollout.Part {
	progress := group.Status.RollingUpdateProgress
	part := rollout.Part{
		Cliques: group.Spec.CliqueNames,
		Changed: slices.ContainsFunc(group.Spec.CliqueNames, func(name string) bool { return newest.HashOf(name) != previous.HashOf(name) }),
		Chosen:  progress != nil && progress.ReadyReplicaIndicesSelectedToUpdate != nil,
		Slots:   make([]rollout.Slot, group.Spec.Replicas),
	}
	copies := map[int][]*grovev1.PodClique{}
	for _, clique := range s.members(group) {
		place, _ := expand.PlaceOf(clique)
		copies[place.Copy] = append(copies[place.Copy], clique)
	}
	for _, index := range slices.Sorted(maps.Keys(copies)) {
		if slot := s.copySlot(newest, group, copies[index], now); index < len(part.Slots) {
			part.Slots[index] = slot
		} else if slot.Ready {
			part.Surplus = append(part.Surplus, index)
		}
	}
	return part
}

func (s *Store) copySlot(newest *expand.Blueprint, group *grovev1.PodCliqueScalingGroup, members []*grovev1.PodClique, now time.Time) rollout.Slot {
	slot := rollout.Slot{Ready: len(members) >= len(group.Spec.CliqueNames)}
	for _, clique := range members {
		pods := s.Pods.Roster(clique)
		slot.Old = slot.Old || !newest.Describes(clique) || pods.HasOld()
		if pods.Count().Good() >= clique.Spec.Minimum() {
			continue
		}
		slot.Ready = false
		slot.Roomless = slot.Roomless || lasting(clique.Status.LastErrors, now) ||
			slices.ContainsFunc(pods.Members, func(pod *roster.Pod) bool { return pod.Stranded(now) })
		slot.Troubled = slot.Troubled || slot.Roomless || slices.ContainsFunc(pods.Members, func(pod *roster.Pod) bool { return pod.Troubled(now) })
	}
	return slot
}

// lasting tells a refusal from a write that failed once.
func lasting(errs []grovev1.LastError, now time.Time) bool {
	return len(errs) > 0 && now.Sub(errs[0].ObservedAt.Time) >= roster.Patience
}
