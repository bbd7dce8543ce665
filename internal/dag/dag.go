package dag

import (
	"fmt"
	"slices"
	"strings"
)

// Cycle is a list of nodes in which each needs the next, and the last needs the first.
type Cycle[T comparable] []T

// String writes the cycle out in full, as in "a -> b -> a".
func (c Cycle[T]) String() string {
	var names []string
	for _, node := range c {
		names = append(names, fmt.Sprint(node))
	}
	return strings.Join(append(names, names[:min(1, len(names))]...), " -> ")
}

// Sort returns the nodes, each once and after all that it needs. Nodes that are
// already in such an order stay in it. A need that is not among the nodes is ignored.
//
// If there is no such order, Sort returns cycles instead: at least one from each
// knot of nodes that need one another, and never more than there are nodes.
func Sort[T comparable](nodes []T, needs func(T) []T) (order []T, cycles []Cycle[T]) {
	w := walk[T]{needs: needs, states: make(map[T]state, len(nodes))}
	for _, node := range nodes {
		w.states[node] = unvisited
	}
	for _, node := range nodes {
		if w.states[node] == unvisited {
			w.visit(node)
		}
	}
	if len(w.cycles) > 0 {
		return nil, w.cycles
	}
	return w.order, nil
}

// state is how far a walk has got with a node. The zero value means no such node.
type state int

const (
	unvisited state = iota + 1
	onPath
	ordered
)

// walk is a depth-first search.
type walk[T comparable] struct {
	needs  func(T) []T
	states map[T]state
	path   []T
	order  []T
	cycles []Cycle[T]
}

func (w *walk[T]) visit(node T) {
	w.states[node] = onPath
	w.path = append(w.path, node)
	closedCycle := false
	for _, need := range w.needs(node) {
		switch state := w.states[need]; {
		case state == unvisited:
			w.visit(need)
		case state == onPath && !closedCycle:
			closedCycle = true
			w.cycles = append(w.cycles, slices.Clone(w.path[slices.Index(w.path, need):]))
		}
	}
	w.path = w.path[:len(w.path)-1]
	w.states[node] = ordered
	w.order = append(w.order, node)
}
