package topology

import (
	"slices"
	"unique"
)

// Class is a rule about which nodes a pod may use, whatever their free room.
type Class struct {
	// Key identifies the rule. Verdicts are cached under it until a node's labels
	// or traits change. With an empty key they last for one trial.
	Key string
	// Refuse returns why the node will not do, or "" if it will.
	Refuse func(node string) string
}

type verdict struct {
	revision uint32 // of the node when it was asked
	reason   unique.Handle[string]
}

var admitted = unique.Make("")

// verdicts remembers a class's answers, by slot.
type verdicts struct {
	refuse func(node string) string
	bySlot []verdict
}

func (c *Cluster) verdictsOf(class *Class) *verdicts {
	v := &verdicts{}
	if class.Key != "" {
		v = cached(c.verdicts, class.Key, func() *verdicts { return v })
	}
	v.refuse = class.Refuse
	if missing := len(c.nodes) - len(v.bySlot); missing > 0 {
		v.bySlot = slices.Concat(v.bySlot, make([]verdict, missing))
	}
	return v
}

func (v *verdicts) on(slot int32, n *node) unique.Handle[string] {
	if v.bySlot[slot].revision != n.revision {
		v.bySlot[slot] = verdict{n.revision, unique.Make(v.refuse(n.name))}
	}
	return v.bySlot[slot].reason
}
