package yamlfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Anchors can make a few lines stand for billions of values.
const (
	maxNodes = 500_000
	maxDepth = 200
)

// Read returns the documents in data that are not empty. File names it in errors.
func Read(file string, data []byte) ([]*Node, error) {
	if json.Valid(data) {
		data = escapesForYAML(data)
	}
	var documents []*Node
	decoder, b := yaml.NewDecoder(bytes.NewReader(data)), builder{file: file}
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, syntaxError(file, data, err)
		}
		for _, content := range document.Content {
			root := &Node{File: file, Line: content.Line}
			if err := b.fill(root, content, 0); err != nil {
				return nil, err
			}
			if root.Kind != Null {
				documents = append(documents, root)
			}
		}
	}
}

var jsonEscape = regexp.MustCompile(`\\u[dD][89abAB]..\\u....|\\.`)

// escapesForYAML undoes the two escapes of JSON that the YAML parser lacks: \/ and surrogate
// pairs. A JSON decoder would give no line numbers, and yaml/v4 refuses YAML that kubectl reads.
func escapesForYAML(data []byte) []byte {
	return jsonEscape.ReplaceAllFunc(data, func(escape []byte) []byte {
		var text string
		if (escape[1] == '/' || len(escape) > 2) && json.Unmarshal(fmt.Appendf(nil, `"%s"`, escape), &text) == nil {
			return bytes.Trim([]byte(strconv.Quote(text)), `"`)
		}
		return escape
	})
}

var (
	parserPrefix = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
	// The parser says where it gave up, which is often a line or two from the cause.
	commonCauses = []struct {
		sign *regexp.Regexp
		cure string
	}{
		{regexp.MustCompile(`^[ -]*\t\s*[^\s#]`), "this line is indented with a tab: use spaces"},
		{regexp.MustCompile(`^[ -]*\x{a0}|:\x{a0}`), "this line has a non-breaking space: type ordinary spaces"},
		{regexp.MustCompile(`^\s*(- |(- )?[\w.]+: +)\{\{`), unquotedTemplate},
	}
)

const unquotedTemplate = `a value that begins with {{ must be in quotes, as in "{{ .spec.name }}"`

func syntaxError(file string, data []byte, err error) error {
	failure := &Error{File: file, Err: fmt.Errorf("not valid YAML: %s", parserPrefix.ReplaceAllString(err.Error(), ""))}
	if match := parserPrefix.FindStringSubmatch(err.Error()); match != nil {
		failure.Line, _ = strconv.Atoi(match[1]) // It names no line for the first.
	}
	for i, line := range strings.Split(string(data), "\n") {
		for _, cause := range commonCauses {
			if i+1 >= failure.Line-1 && cause.sign.MatchString(line) {
				return &Error{File: file, Line: i + 1, Err: errors.New(cause.cure)}
			}
		}
	}
	failure.Line = max(failure.Line, 1)
	return failure
}

type builder struct {
	file  string
	nodes int
}

func (b *builder) fill(n *Node, source *yaml.Node, depth int) error {
	if b.nodes++; b.nodes > maxNodes || depth > maxDepth {
		return &Error{File: b.file, Line: n.Line, Err: fmt.Errorf("with its anchors expanded, the file has over %d values or %d levels: split it", maxNodes, maxDepth)}
	}
	switch source.Kind {
	case yaml.AliasNode:
		return b.fill(n, source.Alias, depth+1)
	case yaml.MappingNode:
		return b.fillMap(n, source, depth)
	case yaml.SequenceNode:
		n.Kind = List
		for i, item := range source.Content {
			child := &Node{File: b.file, Line: item.Line, parent: n, index: i}
			n.Children = append(n.Children, child)
			if err := b.fill(child, item, depth+1); err != nil {
				return err
			}
		}
		return nil
	default:
		return fillScalar(n, source)
	}
}

func (b *builder) fillMap(n *Node, source *yaml.Node, depth int) error {
	n.Kind = Map
	var merged []*Node
	lines := map[string]int{}
	for i := 0; i < len(source.Content); i += 2 {
		key := source.Content[i]
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		if key.Kind != yaml.ScalarNode {
			return n.Errorf("%s", unquotedTemplate)
		}
		child := &Node{Key: key.Value, File: b.file, Line: source.Content[i].Line, parent: n}
		if line, repeated := lines[child.Key]; repeated {
			return child.Errorf("is already set on line %d: keep one of the two", line)
		}
		if err := b.fill(child, source.Content[i+1], depth+1); err != nil {
			return err
		}
		switch {
		case key.ShortTag() != "!!merge":
			lines[child.Key], n.Children = child.Line, append(n.Children, child)
		case child.Kind == List:
			merged = append(merged, child.Children...)
		default:
			merged = append(merged, child)
		}
	}
	for _, other := range merged {
		if other.Kind != Map {
			return other.Errorf("only a map can be merged")
		}
		for _, child := range other.Children {
			if _, set := lines[child.Key]; !set {
				lines[child.Key], child.parent, n.Children = child.Line, n, append(n.Children, child)
			}
		}
	}
	return nil
}

func fillScalar(n *Node, source *yaml.Node) error {
	var value any
	if err := source.Decode(&value); err != nil {
		return n.Errorf("cannot be read as %s: remove the tag", source.ShortTag())
	}
	if value == nil {
		return nil
	}
	n.Kind, n.Text, n.scalar, n.bare = Scalar, source.Value, source.Value, source.Style == 0
	switch value := value.(type) {
	case string, bool, int64:
		n.scalar = value
	case int:
		n.scalar = int64(value)
	case uint64:
		n.scalar = float64(value)
	case float64:
		if !math.IsInf(value, 0) && !math.IsNaN(value) {
			n.scalar = value
		}
	}
	return nil
}
