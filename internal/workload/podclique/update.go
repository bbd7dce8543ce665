package podclique

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"coppice.dev/coppice/internal/workload/expand"
	"coppice.dev/coppice/internal/workload/rollout"
	"coppice.dev/coppice/internal/workload/roster"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
)

// updatePoll is how often an update asks whether a pod has waited too long for a node.
const updatePoll = 2 * time.Second

// view is a snapshot of one clique. Its methods do no I/O.
type view struct {
	clique *grovev1.PodClique
	pods   roster.Roster
	now    time.Time
	// blueprint is nil unless the clique is in a valid set.
	blueprint *expand.Blueprint
	// newest means that the clique has the blueprint's template, and hasTurn that
	// it may delete the pods that do not.
	newest, hasTurn bool
	// tied means that an update recreated the clique in a base gang that is still
	// running, and so has no choice of domain.
	tied bool
	// ended means that the clique is part of a job that is over, and gets no more pods.
	ended bool
	// fallback is set while the clique's update is stalled. It is the blueprint on
	// which the clique last served.
	fallback *expand.Blueprint
	// trial is that of the set's update, for a standalone clique. StandIns are the
	// indices that it keeps from being scaled away.
	trial    *grovev1.TemplateTrial
	standIns []int
}

func (v view) proven() bool {
	return v.trial == nil || rollout.Proven(v.trial, v.blueprint.NameOf(v.clique))
}

// amend has a step take the update into account.
func (v view) amend(s *step) {
	standsIn := func(pod *roster.Pod) bool { return slices.Contains(v.standIns, pod.Index) }
	s.remove = append(slices.DeleteFunc(slices.Clone(s.remove), standsIn), v.due()...)
	if len(s.create) > 1 && v.fallback != nil && v.triesAt(s.create[0]) {
		// A template that is refused must not hold up the pods behind it.
		s.create = append(s.create[1:], s.create[0])
	}
}

func (v view) hash() string { return v.clique.Labels[grovev1.LabelPodTemplateHash] }

func updating(progress *grovev1.PodCliqueRollingUpdateProgress) bool {
	return progress != nil && progress.UpdateEndedAt == nil
}

func selectionOf(progress *grovev1.PodCliqueRollingUpdateProgress) *rollout.Selection[string] {
	if !updating(progress) {
		return nil
	}
	return (*rollout.Selection[string])(progress.ReadyPodsSelectedToUpdate)
}

func (v view) unit(pod *roster.Pod) rollout.Unit[string] {
	return rollout.Unit[string]{
		ID:       pod.Name,
		Old:      v.pods.Old(pod),
		Ready:    pod.Good(),
		Roomless: pod.Stranded(v.now),
	}
}

// fleet lists the pods oldest first.
func (v view) fleet() rollout.Fleet[string] {
	fleet := rollout.Fleet[string]{Size: int(v.clique.Spec.Replicas), Minimum: int(v.clique.Spec.Minimum())}
	fleet.Failed = v.trial != nil && rollout.Failed(v.trial, v.blueprint.NameOf(v.clique))
	byAge := func(a, b *roster.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) }
	for _, pod := range slices.SortedStableFunc(slices.Values(v.pods.Members), byAge) {
		fleet.Units = append(fleet.Units, v.unit(pod))
	}
	return fleet
}

// due returns the pods that the update on record replaces now: old ones, or once
// the clique has gone back from a withdrawn template, those that failed on it.
func (v view) due() (pods []*roster.Pod) {
	if rollout.Withdrawn(v.trial) && !v.proven() {
		return slices.DeleteFunc(slices.Clone(v.pods.Members), func(pod *roster.Pod) bool { return !v.pods.Old(pod) || pod.Good() })
	}
	progress := v.clique.Status.RollingUpdateProgress
	if !v.hasTurn || !updating(progress) || progress.PodTemplateHash != v.hash() {
		return nil
	}
	for _, pod := range v.pods.Members {
		unit := v.unit(pod)
		// In a stall, an old pod has a better chance than its replacement.
		unit.Ready = unit.Ready || v.fallback != nil
		if len(pods) < maxStep && unit.Due(selectionOf(progress)) {
			pods = append(pods, pod)
		}
	}
	return pods
}

// progress returns the next state of the clique's update, which may be none.
func (v view) progress() *grovev1.PodCliqueRollingUpdateProgress {
	before := v.clique.Status.RollingUpdateProgress
	if !v.newest || v.blueprint.Rolls() && !v.hasTurn {
		return before
	}
	progress, last := before.DeepCopy(), selectionOf(before)
	sameTarget := before != nil && before.PodTemplateHash == v.hash()
	changed := ptr.Deref(v.clique.Status.CurrentPodTemplateHash, v.hash()) != v.hash()
	switch {
	case sameTarget && updating(before):
	case sameTarget && !v.hasTurn, !updating(before) && !changed && !v.pods.HasOld():
		return before
	default:
		progress = &grovev1.PodCliqueRollingUpdateProgress{UpdateStartedAt: metav1.NewTime(v.now), PodTemplateHash: v.hash()}
		last = v.fleet().Retarget(last)
	}

	// Under OnDelete the rest is up to the user.
	next, done := (*rollout.Selection[string])(nil), true
	if v.hasTurn {
		next, done = v.fleet().Advance(last)
	}
	progress.PodCliqueSetGenerationHash = v.blueprint.Hash
	progress.ReadyPodsSelectedToUpdate = (*grovev1.PodsSelectedToUpdate)(next)
	if done {
		progress.UpdateEndedAt = new(metav1.NewTime(v.now))
	}
	return progress
}

// templateFor returns the clique from which to make the pod at an index. A lost pod
// returns as it was. One that scales a clique out starts on the newest template if that
// has worked, which saves it a restart when the clique's turn comes.
func (v view) templateFor(index int) *grovev1.PodClique {
	status := &v.clique.Status
	added := v.proven() && ptr.Deref(status.ObservedGeneration, v.clique.Generation) != v.clique.Generation && index >= int(status.Replicas)
	switch {
	case added && v.blueprint != nil && !v.newest:
		return v.cliqueAt(v.blueprint)
	case !added && v.fallback != nil && !v.triesAt(index):
		return v.cliqueAt(v.fallback)
	}
	return v.clique
}

// triesAt reports whether a vacant index is where a stalled update tries its template again.
func (v view) triesAt(index int) bool {
	if slices.ContainsFunc(v.pods.Members, func(pod *roster.Pod) bool { return !v.pods.Old(pod) }) {
		return false
	}
	for first := range v.pods.Vacant() {
		return index == first
	}
	return false
}

// cliqueAt returns the standalone clique with the template that a blueprint gives it.
func (v view) cliqueAt(blueprint *expand.Blueprint) *grovev1.PodClique {
	place, _ := expand.PlaceOf(v.clique)
	for _, other := range blueprint.Replica(place.Replica).Cliques {
		if other.Name == v.clique.Name {
			return expand.MergeClique(v.clique, other)
		}
	}
	return v.clique
}

// stranded reports whether a pod has lacked a node for longer than an update explains:
// a replacement may need the room of a pod that is still shutting down.
func (v view) stranded() bool {
	grace := time.Duration(ptr.Deref(v.clique.Spec.PodSpec.TerminationGracePeriodSeconds, 0)) * time.Second
	return slices.ContainsFunc(v.pods.Members, func(pod *roster.Pod) bool { return pod.Stranded(v.now.Add(-grace)) })
}
