package podgang

import (
	"iter"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Source is the API that describes a gang.
type Source string

// Key identifies a gang.
type Key struct {
	Source Source
	types.NamespacedName
}

func (k Key) String() string { return string(k.Source) + " " + k.NamespacedName.String() }

// Gang is a set of pods that are placed together or not at all.
type Gang struct {
	Key     Key
	Created time.Time
	Root    *Group
	// Base is the name of the gang that this one extends, if any. It follows its
	// base, and keeps to the constraints of the base's root.
	Base string
	// Topology is the name of the cluster topology to plan under.
	Topology string

	// roleOf returns the name of a member's role.
	roleOf func(*corev1.Pod) string
	// listed has the names of the pods that the gang expects.
	listed []string
}

// Group is a gang, a group of roles, or a role.
type Group struct {
	Name string
	// Required is the label key of a level at which the group's pods must share a
	// domain. Preferred is one at which they should.
	Required, Preferred string
	// Groups is empty in a role.
	Groups []*Group
	// Min is how many pods a role cannot do without.
	Min int
}

// Roles yields the leaves of the tree.
func (g *Group) Roles() iter.Seq[*Group] {
	return func(yield func(*Group) bool) { g.walk(yield) }
}

func (g *Group) walk(yield func(*Group) bool) bool {
	if len(g.Groups) == 0 {
		return yield(g)
	}
	for _, child := range g.Groups {
		if !child.walk(yield) {
			return false
		}
	}
	return true
}
