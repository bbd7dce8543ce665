package podgang

import "fmt"

// KeyError is a mistake in one annotation or label.
type KeyError struct {
	Key string
	// Label is set if it was written as a label.
	Label bool
	// Levels are those that there are, if the value is none of them.
	Levels []string

	message string
}

func (e *KeyError) Error() string { return e.message }

// Section returns "labels" or "annotations".
func (e *KeyError) Section() string {
	if e.Label {
		return "labels"
	}
	return "annotations"
}

func annotationError(key, format string, args ...any) *KeyError {
	return &KeyError{Key: key, message: fmt.Sprintf(format, args...)}
}

func labelError(key, format string, args ...any) *KeyError {
	return &KeyError{Key: key, Label: true, message: fmt.Sprintf(format, args...)}
}
