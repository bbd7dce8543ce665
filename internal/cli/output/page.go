package output

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"coppice.dev/coppice/internal/cli/floorplan"
)

// Tone is how a piece of text stands out, where there is colour.
type Tone = floorplan.Ink

// The tones.
const (
	Bold         = floorplan.Bold
	Faint        = floorplan.Faint
	Good         = floorplan.Good
	Warning      = floorplan.Warning
	Bad     Tone = "31"
)

// A Span is text in one tone.
type Span struct {
	Text string
	Tone Tone
}

// Plain returns a span with no tone.
func Plain(text string) Span { return Span{Text: text} }

// In returns a span in a tone.
func In(tone Tone, text string) Span { return Span{text, tone} }

// Page is a report's text in the making.
type Page struct {
	style floorplan.Style
	text  strings.Builder
}

// draw returns a report as people read it.
func draw(report Report, style floorplan.Style) string {
	page := Page{style: style}
	report.Draw(&page)
	return page.text.String()
}

// Line writes one line.
func (p *Page) Line(spans ...Span) {
	var line strings.Builder
	for _, span := range spans {
		if text := Clean(span.Text); span.Tone == "" {
			line.WriteString(text)
		} else {
			line.WriteString(p.style.Paint(span.Tone, text))
		}
	}
	p.text.WriteString(strings.TrimRight(line.String(), " ") + "\n")
}

// Linef writes one line with no tone.
func (p *Page) Linef(format string, args ...any) { p.Line(Plain(fmt.Sprintf(format, args...))) }

// Table writes rows under headings, as kubectl does. A column with nothing in it is left out.
func (p *Page) Table(indent string, headings []string, rows [][]Span) {
	width := func(text string) int { return utf8.RuneCountInString(Clean(text)) }
	widths, top := make([]int, len(headings)), make([]Span, len(headings))
	for i, heading := range headings {
		top[i] = Plain(heading)
		for _, row := range rows {
			if row[i].Text != "" {
				widths[i] = max(widths[i], width(heading), width(row[i].Text))
			}
		}
	}
	for _, row := range append([][]Span{top}, rows...) {
		line := []Span{Plain(indent)}
		for i, cell := range row {
			if widths[i] > 0 {
				line = append(line, cell, Plain(strings.Repeat(" ", widths[i]-width(cell.Text)+3)))
			}
		}
		p.Line(line...)
	}
}

// Branch returns what goes before a tree's node and before that node's children, given
// what goes before its parent's children.
func Branch(indent string, last bool) (own, below string) {
	if last {
		return indent + "└─ ", indent + "   "
	}
	return indent + "├─ ", indent + "│  "
}

// Count returns a phrase such as "1 pod" or "3 pods".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Some lists the first few names, and counts the rest.
func Some(names []string) string {
	const most = 4
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most-1], ", "), len(names)-most+1)
}
