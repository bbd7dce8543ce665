package rollout

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// A Unit is what an update replaces whole: a pod of a clique, or a copy of a group.
type Unit[ID comparable] struct {
	ID ID
	// Old means not on the newest template.
	Old, Ready bool
	// Roomless means that it has no nodes, and is not expected to get them soon.
	Roomless bool
}

// A Selection is the Ready unit that was last chosen to go.
type Selection[ID comparable] struct {
	Current ID
	// Completed are the units that were new and Ready at that moment.
	Completed []ID
}

// Fleet is the units of one clique or group, in the order in which they should go.
type Fleet[ID comparable] struct {
	Units []Unit[ID]
	// Size is how many there should be, and Minimum how many must be Ready before one goes.
	Size, Minimum int
	// Stranded means that the unit last chosen is back under the same ID, and has waited long
	// for room. Until then it is awaited, even if another has turned Ready in its place.
	Stranded bool
	// Failed means that the template was tried in vain, if only at an index that is gone.
	Failed bool
}

// Due reports whether a unit is to be replaced now, given the stored selection.
func (u Unit[ID]) Due(selected *Selection[ID]) bool {
	return u.Old && (!u.Ready || selected != nil && selected.Current == u.ID)
}

// Advance returns the selection that follows last, or reports that the update is
// done. Last is nil before the first Ready unit is chosen.
func (f Fleet[ID]) Advance(last *Selection[ID]) (next *Selection[ID], done bool) {
	var old []ID
	for _, unit := range f.Units {
		switch {
		case unit.Due(last):
			return last, false
		case !unit.Ready && (!unit.Roomless || last != nil && last.Current == unit.ID && !f.Stranded):
			return last, false
		case unit.Old:
			old = append(old, unit.ID)
		}
	}
	updated := f.Updated()
	ready := len(old) + len(updated)
	// A surplus unit that finds no room must not hold the update up for ever. So it is
	// enough that some unit has taken the place of the last one to go.
	replaced := last == nil || ready >= f.Size || !sets.New(last.Completed...).HasAll(updated...)
	switch {
	case f.Failed && len(old) >= f.Size:
		return nil, false // No replacement is on its way any more.
	case !replaced || ready < f.Minimum || f.Failed && len(updated) == 0:
		return last, false
	case len(old) == 0:
		return nil, true
	}
	return &Selection[ID]{Current: old[0], Completed: updated}, false
}

// Retarget carries a selection over to a newer template, so that the replacement
// on its way is still awaited.
func (f Fleet[ID]) Retarget(last *Selection[ID]) *Selection[ID] {
	if last == nil {
		return nil
	}
	return &Selection[ID]{Current: last.Current, Completed: f.Updated()}
}

// Updated returns the units that are new and Ready.
func (f Fleet[ID]) Updated() (ids []ID) {
	for _, unit := range f.Units {
		if !unit.Old && unit.Ready {
			ids = append(ids, unit.ID)
		}
	}
	return ids
}

// Unproven reports whether the new template is being tried and has yielded no Ready
// unit. A surplus unit that finds no room is no trial. If this lasts, old units are worth
// more than their replacements would be, Ready or not.
func (f Fleet[ID]) Unproven(last *Selection[ID]) bool {
	if len(f.Updated()) > 0 {
		return false
	}
	return f.Failed || last != nil && len(f.Units) < f.Size ||
		slices.ContainsFunc(f.Units, func(unit Unit[ID]) bool { return !unit.Old && (!unit.Roomless || last != nil) })
}

// A record is what the status of a clique or group keeps of its update.
type record[ID comparable] struct {
	started  metav1.Time
	ended    *metav1.Time
	selected *Selection[ID]
	// inProgress means that it has begun and not ended, and current that it is to the newest template.
	inProgress, current bool
}

// advance starts, continues or ends the update, or reports that there is none to record.
func (r *record[ID]) advance(fleet func() Fleet[ID], outdated, hasTurn bool, now time.Time) bool {
	switch {
	case r.current && r.inProgress:
	case r.current && !hasTurn, !r.inProgress && !outdated:
		return false
	default:
		r.started, r.ended, r.selected = metav1.NewTime(now), nil, fleet().Retarget(r.selected)
	}
	done := !hasTurn // Under OnDelete the rest is up to the user.
	if hasTurn {
		r.selected, done = fleet().Advance(r.selected)
	}
	if done {
		r.selected, r.ended = nil, new(metav1.NewTime(now))
	}
	return true
}
