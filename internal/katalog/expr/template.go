// Package expr is the template language of Katalogs.
//
// A file is parsed first, and each of its values is a template of its own. What a template
// yields is put into the object as a value, and never parsed, so no resource can add
// structure or code through it.
package expr

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"text/template"
	"text/template/parse"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"coppice.dev/coppice/internal/katalog/shape"
	"coppice.dev/coppice/internal/yamlfile"
)

// The limits of one template.
const (
	MaxOutput = 1 << 20
	maxSteps  = 100_000
)

var (
	errTooLong   = errors.New("the result is over 1 MiB")
	errManySteps = fmt.Errorf("the template takes over %d steps", maxSteps)
)

// A Scope is what a template's dot stands for. Its values are those of JSON.
type Scope map[string]any

// With returns a scope that also has the given name.
func (s Scope) With(name string, value any) Scope {
	result := make(Scope, len(s)+1)
	maps.Copy(result, s)
	result[name] = value
	return result
}

// library lends its functions to every template, which would otherwise each copy them.
var library = template.New("").Funcs(functions).Funcs(filters)

// compiled is a parsed template.
type compiled struct {
	template *template.Template
	// whole means that it is one action alone, whose value keeps its type. It then writes JSON.
	whole bool
	// path is set if that action only names a field, which needs no execution.
	path []string
	references
}

var undefinedFunction = regexp.MustCompile(`function "(\w+)" not defined`)

// compile has every action's result pass through the named filter.
func compile(source, filter string) (*compiled, error) {
	trees := map[string]*parse.Tree{}
	tree, err := parse.New("").Parse(source, "", "", trees, functions, builtIn)
	if err != nil {
		if match := undefinedFunction.FindStringSubmatch(err.Error()); match != nil {
			names := slices.AppendSeq(slices.Collect(maps.Keys(functions)), maps.Keys(builtIn))
			return nil, fmt.Errorf("unknown function %q (a field begins with a dot): %s", match[1], yamlfile.Suggest(match[1], names))
		}
		if strings.Contains(err.Error(), "'-'") {
			return nil, errors.New(`a name with a dash cannot follow a dot: write it as in {{ get .spec "my-field" }}`)
		}
		return nil, fmt.Errorf("not a valid template: %w", tidy(err))
	}
	c := &compiled{template: library.New("")}
	c.template.Tree = tree
	c.collect(tree.Root, true)
	if nodes := tree.Root.Nodes; len(nodes) == 1 && filter == textFilter {
		if action, ok := nodes[0].(*parse.ActionNode); ok && len(action.Pipe.Decl) == 0 {
			c.whole, filter = true, jsonFilter
			if field, ok := action.Pipe.Cmds[0].Args[0].(*parse.FieldNode); ok && len(action.Pipe.Cmds) == 1 && len(action.Pipe.Cmds[0].Args) == 1 {
				c.path = field.Ident
			}
		}
	}
	if len(trees) > 1 || !instrument(tree.Root, filter) {
		return nil, errors.New("define, block and template are not supported: share text through normalize or a Motif")
	}
	return c, nil
}

// instrument filters what each action prints, and has each turn of a loop count as a step.
// It reports false if the template calls another.
func instrument(list *parse.ListNode, filter string) bool {
	if list == nil {
		return true
	}
	for _, node := range list.Nodes {
		var branch *parse.BranchNode
		switch node := node.(type) {
		case *parse.TemplateNode:
			return false
		case *parse.ActionNode:
			if len(node.Pipe.Decl) == 0 {
				node.Pipe.Cmds = append(node.Pipe.Cmds, &parse.CommandNode{NodeType: parse.NodeCommand, Args: []parse.Node{parse.NewIdentifier(filter)}})
			}
		case *parse.IfNode:
			branch = &node.BranchNode
		case *parse.WithNode:
			branch = &node.BranchNode
		case *parse.RangeNode:
			branch = &node.BranchNode
			node.List.Nodes = slices.Insert(node.List.Nodes, 0, parse.Node(&parse.TextNode{NodeType: parse.NodeText}))
		}
		if branch != nil && (!instrument(branch.List, filter) || !instrument(branch.ElseList, filter)) {
			return false
		}
	}
	return true
}

func (c *compiled) value(scope Scope) (any, error) {
	if c.path != nil {
		return Lookup(map[string]any(scope), c.path), nil
	}
	var out output
	if err := c.template.Execute(&out, map[string]any(scope)); err != nil {
		return nil, tidy(err)
	}
	if !c.whole {
		return string(out.text), nil
	}
	var value any
	err := utiljson.Unmarshal(out.text, &value)
	return value, err
}

type output struct {
	text  []byte
	steps int
}

func (o *output) Write(data []byte) (int, error) {
	if o.steps++; o.steps > maxSteps {
		return 0, errManySteps
	}
	if len(o.text)+len(data) > MaxOutput {
		return 0, errTooLong
	}
	o.text = append(o.text, data...)
	return len(data), nil
}

var errorPrefix = regexp.MustCompile(`^template: [:\d]* (executing "" at <.*?>: (error calling )?)?`)

// tidy drops the place within the template, for the caller knows the place in the file.
func tidy(err error) error { return errors.New(errorPrefix.ReplaceAllString(err.Error(), "")) }

// Empty reports whether a value counts as absent: nil, or text, a list or a map with nothing in it.
func Empty(value any) bool {
	switch value := value.(type) {
	case []any:
		return len(value) == 0
	case map[string]any:
		return len(value) == 0
	default:
		return shape.AsText(value) == ""
	}
}
