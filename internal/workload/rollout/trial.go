package rollout

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
)

// A Slot is one index of a clique or group. A vacant one stands for the unit that is to fill it.
type Slot struct {
	// Old and Ready are as in Unit.
	Old, Ready bool
	// Troubled means not Ready for longer than is normal, and Roomless that this is
	// because it has no nodes or cannot be created.
	Troubled, Roomless bool
}

// A Part is a standalone clique or a group of the replica at which a template is tried.
type Part struct {
	// Cliques are its names in the set's template.
	Cliques []string
	// Slots are the indices below its size, and Surplus the Ready units above, lowest first.
	Slots   []Slot
	Surplus []int
	// Changed means that the update is to replace its units, and Chosen that a Ready one has gone for that.
	Changed, Chosen bool
}

// Proven reports whether scaling may rely on the newest template of these cliques.
func Proven(trial *grovev1.TemplateTrial, cliques ...string) bool {
	return trial == nil || trial.FallbackGenerationHash == "" || listed(trial.ProvenCliques, cliques)
}

// Failed reports whether the newest template of these cliques was tried in vain.
func Failed(trial *grovev1.TemplateTrial, cliques ...string) bool {
	return trial != nil && listed(trial.FailedCliques, cliques)
}

// Withdrawn reports whether an update has given up its template.
func Withdrawn(trial *grovev1.TemplateTrial) bool { return trial != nil && trial.WithdrawnAt != nil }

func listed(list, cliques []string) bool {
	return slices.ContainsFunc(cliques, func(clique string) bool { return slices.Contains(list, clique) })
}

// OnTrial reports whether the part is moving to a template that has yet to work.
func (p Part) OnTrial(trial *grovev1.TemplateTrial) bool {
	return p.Changed && !p.worked() && (trial == nil || !listed(trial.ProvenCliques, p.Cliques))
}

func (p Part) worked() bool {
	return slices.ContainsFunc(p.Slots, func(slot Slot) bool { return !slot.Old && slot.Ready })
}

// Short counts the slots that the trial keeps from serving. An old unit that lacks
// room is not one: the surplus may be what is in its way.
func (p Part) Short(trial *grovev1.TemplateTrial) (slots int) {
	if !p.OnTrial(trial) {
		return 0
	}
	for _, slot := range p.Slots {
		if !slot.Ready && (!slot.Old || !slot.Roomless) {
			slots++
		}
	}
	return slots
}

// StandIns returns the indices that scaling in leaves for now, one for each slot that is Short.
func (p Part) StandIns(trial *grovev1.TemplateTrial) []int {
	return p.Surplus[:min(len(p.Surplus), p.Short(trial))]
}

// Evidence is what the replica that has the turn shows of a template.
type Evidence struct {
	// Parts are none if the replica has been scaled away.
	Parts []Part
	// StandIn means that a replica which was scaled away is kept in its place.
	StandIn bool
	// Serving means that some replica of the set is available.
	Serving bool
}

// Judge returns a trial as it stands after the evidence. It is withdrawn if scaling in has
// removed all that failed, or has to choose between that and a unit that works.
// To go on would then cost another working unit.
func Judge(before grovev1.TemplateTrial, e Evidence, now time.Time) grovev1.TemplateTrial {
	trial := *before.DeepCopy()
	withdraw := len(e.Parts) == 0 && len(trial.FailedCliques) > 0
	for _, p := range e.Parts {
		if p.worked() && !listed(trial.ProvenCliques, p.Cliques) {
			trial.ProvenCliques = append(trial.ProvenCliques, p.Cliques...)
			trial.FailedCliques = slices.DeleteFunc(trial.FailedCliques, func(name string) bool { return slices.Contains(p.Cliques, name) })
		}
		if !p.OnTrial(&trial) {
			continue
		}
		tried := slices.DeleteFunc(slices.Clone(p.Slots), func(slot Slot) bool { return slot.Old })
		costly := slices.ContainsFunc(tried, func(slot Slot) bool { return slot.Troubled }) && (e.StandIn || len(p.StandIns(&trial)) > 0)
		// A surplus unit that finds no room is no trial, and a template that never worked is nothing to fall back on.
		failed := slices.ContainsFunc(tried, func(slot Slot) bool { return slot.Troubled && (!slot.Roomless || p.Chosen) }) &&
			(p.Chosen || e.Serving || slices.ContainsFunc(p.Slots, func(slot Slot) bool { return slot.Ready }))
		if (failed || costly) && !Failed(&trial, p.Cliques...) {
			trial.FailedCliques = append(trial.FailedCliques, p.Cliques...)
		}
		withdraw = withdraw || costly || len(tried) == 0 && Failed(&trial, p.Cliques...)
	}
	if withdraw {
		trial.WithdrawnAt = new(metav1.NewTime(now))
	}
	return trial
}
