package topology

import (
	"math"
	"slices"
	"strings"

	"k8s.io/utils/lru"
)

// MaxLevels is the most levels that a tree can have.
const MaxLevels = 30

// idle is what [Tree.Since] gives for a domain without a busy node.
const idle = math.MaxInt32

// Level is one tier of the network, and the node label that names its domains.
type Level struct {
	// Name is what people call it, such as "rack".
	Name string
	Key  string
}

// Domain is a part of a [Tree]. Depth 0 is the whole cluster, depth i is the
// tree's i-th level, and the deepest domains, the leaves, are single nodes.
//
// Domains are numbered breadth first, so those at one depth inside any domain
// are consecutive.
type Domain int32

// Root is the domain that holds every node.
const Root Domain = 0

// Tree is a cluster's nodes under a list of levels. Nodes that lack a level's
// label share an unlabelled domain at that depth.
type Tree struct {
	cluster *Cluster
	keys    []string

	// By domain:
	parent   []Domain
	first    []Domain // first child; a domain's children end where the next one's begin
	depth    []uint8
	labelled []uint32 // bit i is set if the path has a label at depth i
	slot     []int32  // one of its nodes
	busy     []int32  // how much runs in it
	since    []int32  // the earliest of its nodes'
	arrivals []arrivals

	leaves []Domain // by slot
	counts *lru.Cache
}

func newTree(c *Cluster, keys []string) *Tree {
	t := &Tree{cluster: c, keys: keys, leaves: make([]Domain, len(c.nodes)), counts: lru.New(maxCounts)}

	paths := make([][]string, len(c.nodes))
	order := make([]int32, 0, len(c.slots))
	for _, slot := range c.slots {
		n := &c.nodes[slot]
		for _, key := range keys {
			paths[slot] = append(paths[slot], n.labels[key])
		}
		paths[slot] = append(paths[slot], n.name)
		order = append(order, slot)
	}
	slices.SortFunc(order, func(a, b int32) int { return slices.CompareFunc(paths[a], paths[b], CompareNames) })

	// Descend one depth at a time; t.leaves holds each node's domain so far.
	t.grow(Root, 0, 1, -1)
	for i := range len(keys) + 1 {
		parent, value := Domain(-1), ""
		for _, slot := range order {
			if t.leaves[slot] != parent || paths[slot][i] != value {
				parent, value = t.leaves[slot], paths[slot][i]
				labelled := t.labelled[parent]
				if value != "" {
					labelled |= 1 << (i + 1)
				}
				t.grow(parent, i+1, labelled, slot)
			}
			t.leaves[slot] = Domain(len(t.parent) - 1)
		}
	}

	t.first = slices.Repeat([]Domain{Domain(t.Len())}, t.Len()+1)
	for d := Domain(t.Len() - 1); d > Root; d-- {
		t.first[t.parent[d]] = d
	}
	t.busy, t.since = make([]int32, t.Len()), slices.Repeat([]int32{idle}, t.Len())
	t.arrivals = make([]arrivals, t.Len())
	for _, slot := range order {
		t.addUp(t.busy, t.leaves[slot], c.nodes[slot].busy)
		t.date(t.leaves[slot], c.nodes[slot].since)
	}
	return t
}

func (t *Tree) grow(parent Domain, depth int, labelled uint32, slot int32) {
	t.parent = append(t.parent, parent)
	t.depth = append(t.depth, uint8(depth))
	t.labelled = append(t.labelled, labelled)
	t.slot = append(t.slot, slot)
}

// moves reports whether a change of labels puts a node elsewhere in the tree.
func (t *Tree) moves(before, after map[string]string) bool {
	return slices.ContainsFunc(t.keys, func(key string) bool { return before[key] != after[key] })
}

// addUp adds delta to the entries of d and every domain around it.
func (t *Tree) addUp(sums []int32, d Domain, delta int32) {
	if delta == 0 {
		return
	}
	for ; d != Root; d = t.parent[d] {
		sums[d] += delta
	}
	sums[Root] += delta
}

// date sets d's entry in since, and those around it that depend on it.
func (t *Tree) date(d Domain, since int32) {
	old := t.since[d]
	t.since[d] = since
	switch parent := t.parent[d]; {
	case d == Root || since == old:
	case since < t.since[parent]:
		t.date(parent, since)
	case old == t.since[parent]:
		t.date(parent, slices.Min(t.since[t.first[parent]:t.first[parent+1]]))
	}
}

func (t *Tree) node(leaf Domain) *node { return &t.cluster.nodes[t.slot[leaf]] }

// Len returns the number of domains.
func (t *Tree) Len() int { return len(t.parent) }

// LeafDepth returns the depth of the domains that are single nodes.
func (t *Tree) LeafDepth() int { return len(t.keys) + 1 }

// Depth returns how far d is below the root.
func (t *Tree) Depth(d Domain) int { return int(t.depth[d]) }

// Parent returns the domain around d. The root is its own parent.
func (t *Tree) Parent(d Domain) Domain { return t.parent[d] }

// Above returns the domain at depth that holds d, or d if it is no deeper.
func (t *Tree) Above(d Domain, depth int) Domain {
	for t.Depth(d) > depth {
		d = t.parent[d]
	}
	return d
}

// Below returns the domains at depth inside d, from first up to but not
// including end. If d is that deep already, the range is d alone.
func (t *Tree) Below(d Domain, depth int) (first, end Domain) {
	first, end = d, d+1
	for range depth - t.Depth(d) {
		first, end = t.first[first], t.first[end]
	}
	return first, end
}

// Labels has bit i set if d's nodes carry the label of depth i. An empty value
// counts as no label.
func (t *Tree) Labels(d Domain) uint32 { return t.labelled[d] }

// Idle reports whether no workload runs in d.
func (t *Tree) Idle(d Domain) bool { return t.busy[d] == 0 }

// Since orders domains by the earliest [Node.BusySince] in each, to the minute.
// Those without a busy node come last. A trial's pods do not count.
func (t *Tree) Since(d Domain) int32 { return t.since[d] }

// Leaf returns the domain of the named node.
func (t *Tree) Leaf(name string) (Domain, bool) {
	slot, ok := t.cluster.slots[name]
	if !ok {
		return Root, false
	}
	return t.leaves[slot], true
}

// Name returns a leaf's node name, or another domain's label value.
func (t *Tree) Name(d Domain) string {
	switch depth := t.Depth(d); depth {
	case 0:
		return ""
	case t.LeafDepth():
		return t.node(d).name
	default:
		return t.node(d).labels[t.keys[depth-1]]
	}
}

// Path returns the names from the top down to d, such as "b1/r2".
func (t *Tree) Path(d Domain) string {
	var names []string
	for ; d != Root; d = t.parent[d] {
		if name := t.Name(d); name != "" {
			names = append(names, name)
		}
	}
	slices.Reverse(names)
	return strings.Join(slices.Compact(names), "/")
}
