package rollout

import (
	"slices"
	"time"

	"coppice.dev/coppice/internal/workload/roster"
)

// Unproven reports whether the new template is being tried and has yielded no Ready
// unit. A surplus unit that finds no room is no trial. If this lasts, old units are worth
// more than their replacements would be, Ready or not.
func (f Fleet[ID]) Unproven(last *Selection[ID]) bool {
	if len(f.Updated()) > 0 {
		return false
	}
	return last != nil && len(f.Units) < f.Size ||
		slices.ContainsFunc(f.Units, func(unit Unit[ID]) bool { return !unit.Old && (!unit.Roomless || last != nil) })
}

// Suspect reports whether a replica's pods leave it in doubt that the template with
// this hash works. One that only lacks a node is not to blame for that if it makes the
// same demands of a node as the template before it.
func Suspect(hash string, sameDemands bool, pods []*roster.Pod, now time.Time) bool {
	var bound, stranded bool
	for _, pod := range pods {
		if pod.Hash != hash {
			continue
		}
		if pod.Good() {
			return false
		}
		bound, stranded = bound || pod.Bound, stranded || pod.Stranded(now)
	}
	return bound || !stranded || !sameDemands
}
