package floorplan

import (
	"io"
	"os"

	"golang.org/x/term"
)

// Ink is a colour or a weight, as the parameters of a terminal's SGR sequence.
type Ink string

// The inks that carry a meaning.
const (
	Bold    Ink = "1"
	Faint   Ink = "2"
	Good    Ink = "32"
	Warning Ink = "33"
)

// palette tells teams apart. Green and yellow come last, as they mean something.
var palette = []Ink{"36", "35", "34", "91", "32", "33"}

// Style is what an output can show.
type Style struct {
	Color bool
	// Width is in columns.
	Width int
}

// StyleOf suits a style to out: colour only on a terminal, and not under NO_COLOR.
func StyleOf(out io.Writer) Style {
	style := Style{Width: 80}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		style.Color = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
		if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
			style.Width = width
		}
	}
	return style
}

// Paint writes text in an ink, if the style has colour.
func (s Style) Paint(ink Ink, text string) string {
	if !s.Color || text == "" {
		return text
	}
	return "\x1b[" + string(ink) + "m" + text + "\x1b[0m"
}
