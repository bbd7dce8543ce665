package manifest

import (
	"bytes"

	"go.yaml.in/yaml/v3"

	"coppice.dev/coppice/internal/yamlfile"
)

// kubectl reads YAML 1.1, in which these words are booleans unless they are in quotes.
var oldBooleans = map[string]bool{
	"y": true, "Y": true, "yes": true, "Yes": true, "YES": true, "on": true, "On": true, "ON": true,
	"n": false, "N": false, "no": false, "No": false, "NO": false, "off": false, "Off": false, "OFF": false,
}

// A word is a scalar, known by its key and by that key's line. A list's item has its own line.
type word struct {
	line      int
	key, text string
}

// bareBooleans finds those of oldBooleans that a file has without quotes.
func bareBooleans(data []byte) map[word]bool {
	found := map[word]bool{}
	var visit func(*yaml.Node)
	visit = func(parent *yaml.Node) {
		for i, node := range parent.Content {
			w := word{line: node.Line, text: node.Value}
			if parent.Kind == yaml.MappingNode && i%2 == 1 {
				w.line, w.key = parent.Content[i-1].Line, parent.Content[i-1].Value
			}
			if value, is := oldBooleans[node.Value]; is && node.Kind == yaml.ScalarNode && node.Style == 0 {
				found[w] = value
			}
			visit(node)
		}
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if decoder.Decode(&document) != nil {
			return found
		}
		visit(&document)
	}
}

// valueOf returns a node as kubectl would send it.
func (d Document) valueOf(node *yamlfile.Node) any {
	switch node.Kind {
	case yamlfile.Map:
		object := make(map[string]any, len(node.Children))
		for _, child := range node.Children {
			object[child.Key] = d.valueOf(child)
		}
		return object
	case yamlfile.List:
		list := make([]any, len(node.Children))
		for i, child := range node.Children {
			list[i] = d.valueOf(child)
		}
		return list
	}
	if value, bare := d.booleans[word{node.Line, node.Key, node.Text}]; bare {
		return value
	}
	return node.Value()
}
