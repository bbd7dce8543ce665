package expr

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"coppice.dev/coppice/internal/katalog/shape"
	"coppice.dev/coppice/internal/yamlfile"
)

// A Tree is a part of a Katalog in which any text may be a template. Nil is a part that
// was left out, in all methods.
type Tree struct {
	Node *yamlfile.Node
	// Children mirror the node's.
	Children []*Tree
	template *compiled
}

// Compile parses the templates under a node.
func Compile(node *yamlfile.Node) (*Tree, error) { return compileTree(node, textFilter) }

// CompileURL is Compile for a URL: what its actions yield cannot leave their segment.
func CompileURL(node *yamlfile.Node) (*Tree, error) { return compileTree(node, urlFilter) }

func compileTree(node *yamlfile.Node, filter string) (*Tree, error) {
	t := &Tree{Node: node}
	var errs []error
	if strings.Contains(node.Text, "{{") {
		var err error
		if t.template, err = compile(node.Text, filter); err != nil {
			errs = append(errs, node.Errorf("%w", err))
		}
	}
	for _, child := range node.Children {
		if strings.Contains(child.Key, "{{") {
			errs = append(errs, child.Errorf("a key cannot be a template: give the whole map as one, as in \"{{ .spec.settings }}\""))
		}
		tree, err := compileTree(child, filter)
		t.Children, errs = append(t.Children, tree), append(errs, err)
	}
	return t, errors.Join(errs...)
}

// DecodeYAML implements yamlfile.Decoder.
func (t *Tree) DecodeYAML(node *yamlfile.Node) error {
	tree, err := Compile(node)
	*t = *tree
	return err
}

// MarshalJSON writes the tree as its author did.
func (t *Tree) MarshalJSON() ([]byte, error) { return json.Marshal(t.Node.Value()) }

// Get returns the member of a map, or nil.
func (t *Tree) Get(key string) *Tree {
	if t == nil {
		return nil
	}
	for _, child := range t.Children {
		if child.Node.Key == key && child.Node.Kind != yamlfile.Null {
			return child
		}
	}
	return nil
}

// Templated reports whether any part of the tree is a template.
func (t *Tree) Templated() bool { return t.has(func(*compiled) bool { return true }) }

// Random reports whether rendering the tree twice may give two results.
func (t *Tree) Random() bool { return t.has(func(c *compiled) bool { return c.random }) }

// Reads reports whether any of the tree's templates reads a path that matches. Such a path
// stands for all that is under it, and the empty one for the whole scope.
func (t *Tree) Reads(matches func(Path) bool) bool {
	return t.has(func(c *compiled) bool { return slices.ContainsFunc(c.reads, matches) })
}

func (t *Tree) has(matches func(*compiled) bool) bool {
	if t == nil {
		return false
	}
	return t.template != nil && matches(t.template) ||
		slices.ContainsFunc(t.Children, func(child *Tree) bool { return child.has(matches) })
}

// Check finds what is wrong with the tree for any resource: unknown keys, and fixed values of the wrong type.
func (t *Tree) Check(s *shape.Shape) error {
	if t == nil || s == nil || t.template != nil || t.Node.Kind == yamlfile.Null {
		return nil
	}
	if t.Node.Kind == yamlfile.Scalar {
		_, err := t.Render(nil, s)
		return err
	}
	if err := t.fits(s); err != nil {
		return err
	}
	var errs []error
	for _, child := range t.Children {
		inner, err := t.shapeOf(child, s)
		errs = append(errs, err, child.Check(inner))
	}
	return errors.Join(errs...)
}

func (t *Tree) fits(s *shape.Shape) error {
	if s == nil || t.Node.Kind == yamlfile.Map && s.Type == shape.Object || t.Node.Kind == yamlfile.List && s.Type == shape.Array {
		return nil
	}
	return t.Node.Errorf("must be %s", s.Type.Describe())
}

func (t *Tree) shapeOf(child *Tree, s *shape.Shape) (*shape.Shape, error) {
	if t.Node.Kind == yamlfile.List {
		return s.Items(), nil
	}
	inner, ok := s.At(child.Node.Key)
	if !ok {
		return nil, child.Node.Unknown(s.Keys())
	}
	return inner, nil
}

// Render returns the tree's value in the given shape, or nil if there is none.
func (t *Tree) Render(scope Scope, s *shape.Shape) (any, error) {
	budget := MaxRendered
	return t.render(scope, s, &budget)
}

// MaxRendered bounds the text in what one tree renders to.
const MaxRendered = 16 << 20

func (t *Tree) render(scope Scope, s *shape.Shape, budget *int) (any, error) {
	if t == nil || t.Node.Kind == yamlfile.Null {
		return nil, nil
	}
	if t.Node.Kind == yamlfile.Scalar {
		return t.renderScalar(scope, s, budget)
	}
	if err := t.fits(s); err != nil {
		return nil, err
	}
	list, object := []any{}, map[string]any{}
	for _, child := range t.Children {
		inner, err := t.shapeOf(child, s)
		if err != nil {
			return nil, err
		}
		switch value, err := child.render(scope, inner, budget); {
		case err != nil:
			return nil, err
		case value == nil:
		case t.Node.Kind == yamlfile.List:
			list = append(list, value)
		default:
			object[child.Node.Key] = value
		}
	}
	if t.Node.Kind == yamlfile.List {
		return list, nil
	}
	return object, nil
}

func (t *Tree) renderScalar(scope Scope, s *shape.Shape, budget *int) (value any, err error) {
	switch {
	case t.template != nil:
		value, err = t.template.value(scope)
	case s != nil && s.Type == shape.String:
		value = t.Node.Text // 1.10 is not 1.1.
	default:
		value = t.Node.Value()
	}
	if err == nil {
		value, err = s.Coerce(value)
	}
	if *budget -= Size(value); *budget < 0 {
		err = errors.New("the result is over 16 MiB")
	}
	if err != nil {
		return nil, t.Node.Errorf("%w", err)
	}
	return value, nil
}

// Text renders the tree as text.
func (t *Tree) Text(scope Scope) (string, error) {
	value, err := t.Render(scope, shape.Text)
	return shape.AsText(value), err
}

// Size estimates the bytes that a JSON value takes.
func Size(value any) int {
	size := 8
	switch value := value.(type) {
	case string:
		size += len(value)
	case []any:
		for _, item := range value {
			size += Size(item)
		}
	case map[string]any:
		for key, member := range value {
			size += len(key) + Size(member)
		}
	}
	return size
}
