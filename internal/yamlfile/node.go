// Package yamlfile reads the YAML and JSON files that people write, and remembers the
// line of every value, so that whoever finds a fault later can say where it is.
package yamlfile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Kind is the shape of a Node.
type Kind int

// Values of Kind.
const (
	Null Kind = iota
	Scalar
	List
	Map
)

// A Node is a value in a file. Anchors and merge keys are already resolved.
type Node struct {
	Kind Kind
	// Text is a scalar as it was written, without its quotes.
	Text string
	// Key is the node's name in the map that holds it.
	Key string
	// Children are a list's items or a map's values, in the order of the file.
	Children []*Node
	File     string
	// Line is that of the node's key, if it has one.
	Line int

	parent *Node
	// index is the node's place in the list that holds it.
	index int
	// scalar is a string, bool, int64 or float64.
	scalar any
	// bare is set for a scalar with neither quotes nor a tag.
	bare bool
}

// Get returns the value that the keys lead to through maps, or nil. It may be called on nil.
func (n *Node) Get(keys ...string) *Node {
	for _, key := range keys {
		if n == nil || n.Kind != Map {
			return nil
		}
		i := slices.IndexFunc(n.Children, func(child *Node) bool { return child.Key == key })
		if i < 0 {
			return nil
		}
		n = n.Children[i]
	}
	return n
}

// Nearest follows a path such as spec.ports[0].name as far as it exists.
func (n *Node) Nearest(path string) *Node {
	path = strings.TrimPrefix(path, ".")
	for i, child := range n.Children {
		steps := []string{child.Key, "[" + child.Key + "]"}
		if n.Kind == List {
			steps = []string{"[" + strconv.Itoa(i) + "]"}
		}
		for _, step := range steps {
			if rest, ok := strings.CutPrefix(path, step); ok && (rest == "" || rest[0] == '.' || rest[0] == '[') {
				return child.Nearest(rest)
			}
		}
	}
	return n
}

// Value returns the node as JSON would decode it, with whole numbers as int64.
func (n *Node) Value() any { return n.value(nil) }

// kubectl reads YAML 1.1, in which these words are booleans unless they are in quotes.
var oldBooleans = map[string]bool{
	"y": true, "Y": true, "yes": true, "Yes": true, "YES": true, "on": true, "On": true, "ON": true,
	"n": false, "N": false, "no": false, "No": false, "NO": false, "off": false, "Off": false, "OFF": false,
}

// KubectlValue is [Node.Value] as kubectl would send it.
func (n *Node) KubectlValue() any { return n.value(oldBooleans) }

func (n *Node) value(booleans map[string]bool) any {
	switch n.Kind {
	case List:
		list := make([]any, len(n.Children))
		for i, child := range n.Children {
			list[i] = child.value(booleans)
		}
		return list
	case Map:
		object := make(map[string]any, len(n.Children))
		for _, child := range n.Children {
			object[child.Key] = child.value(booleans)
		}
		return object
	}
	if truth, is := booleans[n.Text]; is && n.bare {
		return truth
	}
	return n.scalar
}

// Path leads to the node from the top of its document, as in spec.ports[0].name.
func (n *Node) Path() string {
	switch {
	case n.parent == nil:
		return ""
	case n.parent.Kind == List:
		return fmt.Sprintf("%s[%d]", n.parent.Path(), n.index)
	default:
		return strings.TrimPrefix(n.parent.Path()+"."+n.Key, ".")
	}
}

// Errorf returns an *Error about the node.
func (n *Node) Errorf(format string, args ...any) error {
	return &Error{File: n.File, Line: n.Line, Path: n.Path(), Err: fmt.Errorf(format, args...)}
}

// An Error is a fault at a place in a file.
type Error struct {
	File string
	// Line is 0 if the fault is in no one line.
	Line int
	Path string
	Err  error
}

func (e *Error) Error() string {
	place := e.File
	if e.Line > 0 && e.File == "" {
		place = "line " + strconv.Itoa(e.Line)
	} else if e.Line > 0 {
		place += ":" + strconv.Itoa(e.Line)
	}
	if e.Path != "" {
		place += ": " + e.Path
	}
	return place + ": " + e.Err.Error()
}

func (e *Error) Unwrap() error { return e.Err }
