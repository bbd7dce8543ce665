package output

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"coppice.dev/coppice/internal/cli/floorplan"
)

type note struct{ Text string }

func (n note) Draw(page *Page) {
	page.Table("", []string{"TEXT", "EMPTY", "NEXT"}, [][]Span{{In(Good, n.Text), {}, Plain("x")}})
}

func TestNoFormatLetsAControlCharacterThrough(t *testing.T) {
	hostile := note{"a\x1b[2J\u009b\u202e\x7f\r\nb"}
	for format, decode := range map[Format]func([]byte, *note) error{
		"":         nil,
		formatJSON: func(data []byte, n *note) error { return json.Unmarshal(data, n) },
		formatYAML: func(data []byte, n *note) error { return yaml.Unmarshal(data, n) },
	} {
		t.Run(string(format), func(t *testing.T) {
			var out strings.Builder
			if err := format.Print(&out, hostile); err != nil {
				t.Fatal(err)
			}
			if strings.ContainsAny(out.String(), "\x1b\u009b\u202e\x7f\r") {
				t.Errorf("it printed %q", &out)
			}
			if decode == nil {
				return
			}
			var back note
			if err := decode([]byte(out.String()), &back); err != nil || back != hostile {
				t.Errorf("it reads back as %q, %v", back, err)
			}
		})
	}
}

func TestTable(t *testing.T) {
	for name, test := range map[string]struct {
		text  string
		color bool
		want  string
	}{
		"an empty column is left out":     {"ab", false, "TEXT   NEXT\nab     x\n"},
		"colour takes no width":           {"ab", true, "TEXT   NEXT\n\x1b[32mab\x1b[0m     x\n"},
		"a line break is spelt, and fits": {"ab\ncd", false, "TEXT     NEXT\nab\\ncd   x\n"},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(test.want, draw(note{test.text}, floorplan.Style{Color: test.color})); diff != "" {
				t.Error(diff)
			}
		})
	}
}
