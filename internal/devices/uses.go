package devices

import (
	"maps"
	"slices"
)

// Uses returns the claims that the placed pods use. It is a copy, and outlasts the trial.
func (t *Trial) Uses() []Use {
	var uses []Use
	for _, uid := range slices.Sorted(maps.Keys(t.uses)) {
		use := *t.uses[uid]
		use.Pods = slices.Clone(use.Pods)
		uses = append(uses, use)
	}
	return uses
}
