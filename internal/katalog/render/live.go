package render

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"coppice.dev/coppice/internal/katalog/expr"
	"coppice.dev/coppice/internal/katalog/shorthand"
	"coppice.dev/coppice/internal/katalog/spec"
)

// A Group is how templates name some children: the current one, and all by name.
type Group struct{ Singular, Plural string }

// Groups returns the names that an operator's children of one kind go by, the main one first.
func Groups(operator *spec.Operator, gvk schema.GroupVersionKind) (groups []Group) {
	add := func(singular, plural string) {
		for _, group := range []Group{{singular, plural}, {strings.ToLower(singular), strings.ToLower(plural)}} {
			if !slices.Contains(groups, group) {
				groups = append(groups, group)
			}
		}
	}
	for _, entry := range operator.Entries() {
		if entry.GVK != gvk {
			continue
		}
		if entry.Kind == shorthand.Custom {
			plural, singular := meta.UnsafeGuessKindToResource(gvk)
			add(singular.Resource, plural.Resource)
		}
		add(entry.Kind.Singular, entry.Kind.Plural())
	}
	return groups
}

// SetChildren shows templates the children that exist.
func (r *Resource) SetChildren(live map[Key]map[string]any, kinds Kinds) {
	r.live = slices.SortedFunc(maps.Keys(live), func(a, b Key) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.GVK.Kind, b.GVK.Kind))
	})
	r.earlier = map[*spec.Entry]map[string]any{}
	f := family{Resource: r, kinds: kinds, objects: live, groups: map[schema.GroupVersionKind][]Group{}}
	for _, gvk := range r.operator.ChildKinds() {
		f.groups[gvk] = Groups(r.operator, gvk)
	}
	f.show(lineup{})
	if len(live) == 0 {
		return
	}
	// An entry may test the singular of another list, so each round can settle one more list.
	entries := r.operator.Entries()
	var before lineup
	for range len(f.groups) + 1 {
		next := f.lineUp(entries)
		if f.show(next); len(r.earlier) == 0 || maps.Equal(before.current, next.current) {
			return
		}
		before = next
	}
}

// A family is the children that exist.
type family struct {
	*Resource
	kinds   Kinds
	objects map[Key]map[string]any
	groups  map[schema.GroupVersionKind][]Group
}

// A lineup is what some entries, taken in their order, make of .children.
type lineup struct {
	// current has the child that each singular stands for, whether or not it exists.
	current map[string]Key
	// existing are the entries' children that do.
	existing []Key
}

// lineUp gives each singular to the last child whose conditions hold, and where none do, to the last that exists.
func (f family) lineUp(entries spec.Block) lineup {
	l, held := lineup{current: map[string]Key{}}, map[string]bool{}
	lasting := len(f.operator.Box.OnCreate) + len(f.operator.Box.OnReconcile)
	for i, entry := range entries {
		if i < lasting && (spec.Block{entry}).Reads(expr.Path{"children"}.Overlaps) {
			f.earlier[entry] = f.seenBy(entry, l)
		}
		all, wanted := f.declared(entry, f.kinds)
		existing := slices.DeleteFunc(all, func(key Key) bool { return f.objects[key] == nil })
		l.existing = append(l.existing, existing...)
		for _, group := range f.groups[entry.GVK] {
			if len(wanted) > 0 && i < lasting {
				l.current[group.Singular], held[group.Singular] = wanted[len(wanted)-1], true
			} else if len(existing) > 0 && !held[group.Singular] {
				l.current[group.Singular] = existing[len(existing)-1]
			}
		}
	}
	return l
}

// seenBy returns .children for an entry. The singular of its own list stops before it, or else
// a step that waits for the one before would hide that by coming due. The first entry sees itself.
func (f family) seenBy(entry *spec.Entry, before lineup) map[string]any {
	children := maps.Clone(f.facts.Scope["children"].(map[string]any))
	own, _ := f.declared(entry, f.kinds)
	for _, group := range f.groups[entry.GVK] {
		key, found := before.current[group.Singular]
		if !found && len(own) > 0 {
			key = own[len(own)-1]
		}
		if delete(children, group.Singular); f.objects[key] != nil {
			children[group.Singular] = f.objects[key]
		}
	}
	return children
}

// show fills .children. Of several with one name, the first declared stands for it.
func (f family) show(l lineup) {
	children := map[string]any{}
	for _, key := range slices.Concat(l.existing, f.live) {
		for _, group := range f.groups[key.GVK] {
			byName, started := children[group.Plural].(map[string]any)
			if !started {
				byName = map[string]any{}
				children[group.Plural] = byName
			}
			if byName[key.Name] == nil {
				byName[key.Name] = f.objects[key]
			}
		}
	}
	for singular, key := range l.current {
		if f.objects[key] != nil {
			children[singular] = f.objects[key]
		}
	}
	f.facts.Scope["children"] = children
}

// declared returns the children that an entry names, and those whose conditions hold. It leaves
// a template that fails for the pass to report.
func (r *Resource) declared(entry *spec.Entry, kinds Kinds) (all, wanted []Key) {
	repetitions, _ := r.repetitions(entry)
	for i, facts := range repetitions {
		keys, _ := r.keys(entry, repetitions[i:i+1], kinds)
		all = append(all, keys...)
		if holds, _ := entry.Open(facts); holds {
			wanted = append(wanted, keys...)
		}
	}
	return all, wanted
}
