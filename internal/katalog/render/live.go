package render

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"coppice.dev/coppice/internal/katalog/shorthand"
	"coppice.dev/coppice/internal/katalog/spec"
)

// A Group is how templates name some children: the first of them, and all by name.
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
	if !r.group(live) {
		return
	}
	// Names may depend on children in turn, so these are rendered over a provisional order.
	ranks := map[Key]int{}
	for _, entry := range r.operator.Entries() {
		// The pass reports a template that fails, if its condition holds.
		repetitions, _ := r.repetitions(entry)
		keys, _ := r.keys(entry, repetitions, kinds)
		for _, key := range keys {
			ranks[key] = cmp.Or(ranks[key], len(ranks)+1)
		}
	}
	slices.SortStableFunc(r.live, func(a, b Key) int { return cmp.Or(ranks[a], len(ranks)+1) - cmp.Or(ranks[b], len(ranks)+1) })
	r.group(live)
}

// group fills .children in the order of r.live, and reports whether that order mattered.
func (r *Resource) group(live map[Key]map[string]any) (mattered bool) {
	children := map[string]any{}
	groups := map[schema.GroupVersionKind][]Group{}
	for _, key := range r.live {
		if groups[key.GVK] == nil {
			groups[key.GVK] = Groups(r.operator, key.GVK)
		}
		for _, group := range groups[key.GVK] {
			byName, started := children[group.Plural].(map[string]any)
			if mattered = mattered || started; !started {
				byName = map[string]any{}
				children[group.Singular] = live[key]
				children[group.Plural] = byName
			}
			if byName[key.Name] == nil {
				byName[key.Name] = live[key]
			}
		}
	}
	r.facts.Scope["children"] = children
	return mattered
}
