package yamlfile

import "slices"

// These let a reader bring other spellings into one form before it decodes. A node that is
// moved keeps its line and path, so errors still speak of what the author wrote.

// Take removes a member from a map and returns it, or nil. It may be called on nil.
func (n *Node) Take(key string) *Node {
	child := n.Get(key)
	if child != nil {
		n.Children = slices.DeleteFunc(slices.Clone(n.Children), func(other *Node) bool { return other == child })
	}
	return child
}

// Put adds a member to a map, unless that has the key already. A nil member is ignored.
func (n *Node) Put(member *Node) error {
	if member == nil {
		return nil
	}
	if earlier := n.Get(member.Key); earlier != nil {
		return member.Errorf("is already set on line %d: keep one of the two", earlier.Line)
	}
	n.Kind, n.Children = Map, append(n.Children, member)
	return nil
}

// As returns a copy of the node under another key.
func (n *Node) As(key string) *Node {
	renamed := *n
	renamed.Key = key
	return &renamed
}

// Holding returns a list or map of the given children, in the node's place.
func (n *Node) Holding(kind Kind, children ...*Node) *Node {
	return &Node{Kind: kind, Key: n.Key, Children: children, File: n.File, Line: n.Line, parent: n.parent, index: n.index}
}

// Saying returns a string in the node's place.
func (n *Node) Saying(text string) *Node {
	result := n.Holding(Scalar)
	result.Text, result.scalar = text, text
	return result
}
