package podgang

import (
	"iter"
	"path"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Source is the API that describes a gang.
type Source string

// Key identifies a gang.
type Key struct {
	Source          Source
	Namespace, Name string
	// Instance tells apart gangs that have no object of their own and share a name.
	Instance string
}

func (k Key) String() string { return path.Join(string(k.Source), k.Namespace, k.Name, k.Instance) }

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
	// Indivisible is set if even its surplus pods may be preempted only with the rest.
	Indivisible bool
	// Remark tells the gang's owner of something that they asked for and do not get.
	Remark string

	// roleOf returns the name of a member's role.
	roleOf func(*corev1.Pod) string
	// listed has the names of the pods that the gang expects.
	listed []string
	// listsRun is set if a controller keeps listed to the pods of the present run.
	listsRun bool
	// advice is for when the gang has too few pods.
	advice string
}

// Alone returns the roster of a pod in no gang, as a gang of one.
func Alone(pod *corev1.Pod) *Roster {
	return NewRoster(&Gang{
		Key:     Key{Source: SourceOwner, Namespace: pod.Namespace, Name: pod.Name, Instance: string(pod.UID)},
		Created: pod.CreationTimestamp.Time,
		Root:    &Group{Name: pod.Name, Min: 1},
		roleOf:  func(*corev1.Pod) string { return pod.Name },
	}, []*corev1.Pod{pod}, func(*corev1.Pod) string { return "" })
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
