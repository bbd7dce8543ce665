package yamlfile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Suggest ends a message about a word that is none of the choices: with the one that
// was probably meant, or else with the list.
func Suggest(word string, choices []string) string {
	choices = slices.Compact(slices.Sorted(slices.Values(choices)))
	if meant, ok := Closest(word, choices); ok {
		return fmt.Sprintf("did you mean %q?", meant)
	}
	if len(choices) == 0 {
		return "there are none to choose from"
	}
	return "choose from " + strings.Join(choices, ", ")
}

// Closest returns the choice that word is most like, if it could be a slip for any.
func Closest(word string, choices []string) (closest string, ok bool) {
	best := min(1+len(word)/3, 4)
	for _, choice := range choices {
		distance := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(choice))
		if distance < best || distance == best && !ok {
			closest, ok, best = choice, true, distance
		}
	}
	return closest, ok
}
