package output

import (
	"cmp"
	"encoding/json"
	"io"
)

// document is a Report that has no text of its own.
type document[T any] struct{ value T }

func (document[T]) Draw(*Page) {}

func (d document[T]) MarshalJSON() ([]byte, error) { return json.Marshal(d.value) }

// Documents prints objects one after another, as kubectl would read them. The default is YAML.
func Documents[T any](out io.Writer, format Format, objects []T) error {
	format = cmp.Or(format, formatYAML)
	for i, object := range objects {
		if i > 0 && format == formatYAML {
			if _, err := io.WriteString(out, "---\n"); err != nil {
				return err
			}
		}
		if err := format.Print(out, document[T]{object}); err != nil {
			return err
		}
	}
	return nil
}
