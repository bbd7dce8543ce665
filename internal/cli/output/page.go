package output

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/cli-runtime/pkg/printers"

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
	table := make([][]Span, 1+len(rows))
	for column, heading := range headings {
		if slices.ContainsFunc(rows, func(row []Span) bool { return row[column].Text != "" }) {
			table[0] = append(table[0], Plain(heading))
			for i, row := range rows {
				table[1+i] = append(table[1+i], row[column])
			}
		}
	}
	for i, line := range align(table) {
		spans := []Span{Plain(indent)}
		for _, cell := range table[i] {
			padding, rest, _ := strings.Cut(line, Clean(cell.Text))
			spans, line = append(spans, Plain(padding), cell), rest
		}
		p.Line(spans...)
	}
}

// align leaves out the tones, whose codes kubectl's writer would take for text.
func align(table [][]Span) (lines []string) {
	var text strings.Builder
	writer := printers.GetNewTabWriter(&text)
	for _, row := range table {
		for _, cell := range row {
			fmt.Fprint(writer, Clean(cell.Text), "\t")
		}
		fmt.Fprintln(writer)
	}
	_ = writer.Flush() // A Builder never fails.
	return slices.Collect(strings.Lines(text.String()))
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
