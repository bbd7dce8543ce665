package expr

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A Path leads through maps and lists.
type Path []string

// ParsePath splits a dotted path. The name of a label or annotation may have dots of its own.
func ParsePath(dotted string) (Path, error) {
	dotted = strings.NewReplacer("[", ".", "]", "").Replace(strings.TrimPrefix(dotted, "."))
	parts := -1
	if strings.HasPrefix(dotted, "metadata.labels.") || strings.HasPrefix(dotted, "metadata.annotations.") {
		parts = 3
	}
	path := strings.SplitN(dotted, ".", parts)
	if slices.Contains(path, "") || strings.ContainsAny(dotted, "{} ") {
		return nil, fmt.Errorf("%q is not a path: write one such as spec.size", dotted)
	}
	return path, nil
}

func (p Path) String() string { return strings.Join(p, ".") }

// Overlaps reports whether one of the paths begins with the other.
func (p Path) Overlaps(other Path) bool {
	shared := min(len(p), len(other))
	return slices.Equal(p[:shared], other[:shared])
}

// Lookup returns what path leads to, or nil. Several steps may stand for one key with dots in it.
func Lookup(value any, path Path) any {
	if len(path) == 0 {
		return value
	}
	switch value := value.(type) {
	case map[string]any:
		for steps := 1; steps <= len(path); steps++ {
			if member, ok := value[path[:steps].String()]; ok {
				return Lookup(member, path[steps:])
			}
		}
	case []any:
		if i, err := strconv.Atoi(path[0]); err == nil && i >= 0 && i < len(value) {
			return Lookup(value[i], path[1:])
		}
	}
	return nil
}

// Set puts value at path, making maps on the way. Nil deletes what is there.
func Set(object map[string]any, path Path, value any) error {
	for i, key := range path[:len(path)-1] {
		if object[key] == nil {
			if value == nil {
				return nil
			}
			object[key] = map[string]any{}
		}
		inner, ok := object[key].(map[string]any)
		if !ok {
			return fmt.Errorf("cannot set %s, as %s is not a map", path, path[:i+1])
		}
		object = inner
	}
	if last := path[len(path)-1]; value == nil {
		delete(object, last)
	} else {
		object[last] = value
	}
	return nil
}
