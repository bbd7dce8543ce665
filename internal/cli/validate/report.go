package validate

import (
	"fmt"

	"coppice.dev/coppice/internal/cli/output"
)

// Report is what was found in some files.
type Report struct {
	Valid bool `json:"valid"`
	// Checked and Skipped count objects. Those of kinds that do not concern Coppice are skipped.
	Checked  int       `json:"checked"`
	Skipped  int       `json:"skipped"`
	Problems []Problem `json:"problems"`
	// Notes say how to check what was skipped.
	Notes []string `json:"notes,omitempty"`
}

// Severity says whether a problem makes its object invalid.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Problem is one fault, at the nearest line that the file has for it.
type Problem struct {
	File     string   `json:"file"`
	Line     int      `json:"line,omitempty"`
	Severity Severity `json:"severity"`
	// Object is as in "PodCliqueSet/llm".
	Object  string `json:"object,omitempty"`
	Field   string `json:"field,omitempty"`
	Message string `json:"message"`
}

// Draw writes each problem as a compiler would, which editors and CI systems can follow.
func (r *Report) Draw(page *output.Page) {
	counts := map[Severity]int{}
	for _, p := range r.Problems {
		place, text, tone := p.File, p.Message, output.Bad
		if p.Line > 0 {
			place = fmt.Sprint(place, ":", p.Line)
		}
		if p.Field != "" {
			text = p.Field + ": " + text
		}
		if counts[p.Severity]++; p.Severity == Warning {
			tone = output.Warning
		}
		page.Line(output.In(output.Bold, place+": "), output.In(tone, string(p.Severity)+": "), output.Plain(text))
	}
	summary := "Checked " + output.Count(r.Checked, "object")
	if r.Skipped > 0 {
		summary += fmt.Sprintf(" and skipped %d of other kinds", r.Skipped)
	}
	page.Linef("%s: %s, %s.", summary, output.Count(counts[Error], "error"), output.Count(counts[Warning], "warning"))
	for _, note := range r.Notes {
		page.Linef("%s", note)
	}
}
