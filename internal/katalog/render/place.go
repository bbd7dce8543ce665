package render

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"coppice.dev/coppice/internal/katalog/expr"
	"coppice.dev/coppice/internal/katalog/shape"
	"coppice.dev/coppice/internal/katalog/shorthand"
	"coppice.dev/coppice/internal/katalog/spec"
	"coppice.dev/coppice/internal/yamlfile"
)

// Kinds describes the kind of a custom entry, or says why it cannot.
type Kinds func(*spec.Entry) (Kind, error)

// Kind is what rendering has to know of one.
type Kind struct {
	Namespaced bool
	Shape      *shape.Shape
}

func (k Kinds) of(entry *spec.Entry) (Kind, error) {
	if entry.Kind != shorthand.Custom {
		return Kind{Namespaced: !entry.Kind.ClusterScoped, Shape: entry.Kind.Shape}, nil
	}
	return k(entry)
}

// A place is where an entry puts a child, or copies from.
type place struct {
	Key
	// chosenBy is the template through which the resource had a say in it, if it had.
	chosenBy *expr.Tree
}

func templated(trees ...*expr.Tree) *expr.Tree {
	if i := slices.IndexFunc(trees, (*expr.Tree).Templated); i >= 0 {
		return trees[i]
	}
	return nil
}

// places renders an entry's names. They have not been checked.
func (r *Resource) places(entry *spec.Entry, scope expr.Scope, namespaced bool) ([]place, error) {
	name, err := entry.Name.Text(scope)
	if err != nil {
		return nil, err
	}
	name = cmp.Or(name, r.stored.GetName()+entry.Suffix())
	if len(name) > validation.DNS1123LabelMaxLength && entry.RunsJob() && slices.Contains(r.operator.Box.OnDelete.All(), entry) {
		// A Job's name goes into a label, and by the time of its deletion a resource cannot be given a shorter one.
		name = strings.ReplaceAll(shorthand.LabelValue(name), ".-", "-")
	}
	at := func(namespace string, chosenBy *expr.Tree) place {
		return place{Key{entry.GVK, namespace, name}, chosenBy}
	}
	if !namespaced {
		return []place{at("", nil)}, nil
	}
	if entry.ToNamespaces == nil {
		namespace, err := entry.Namespace.Text(scope)
		return []place{at(cmp.Or(namespace, r.stored.GetNamespace()), templated(entry.Namespace))}, err
	}

	items := []*expr.Tree{entry.ToNamespaces}
	if entry.ToNamespaces.Node.Kind == yamlfile.List {
		items = entry.ToNamespaces.Children
	}
	var all []place
	for _, item := range items {
		value, err := item.Render(scope, nil)
		if err != nil {
			return nil, err
		}
		for _, namespace := range words(value) {
			if len(all) > maxChildren {
				return nil, item.Node.Errorf("%w", errTooMany)
			}
			if !slices.ContainsFunc(all, func(p place) bool { return p.Namespace == namespace }) {
				all = append(all, at(namespace, templated(item)))
			}
		}
	}
	return all, nil
}

// words flattens a list, or splits text at commas and spaces.
func words(value any) (all []string) {
	list, ok := value.([]any)
	if !ok {
		return strings.FieldsFunc(shape.AsText(value), func(r rune) bool { return r == ',' || r == ' ' })
	}
	for _, item := range list {
		all = append(all, words(item)...)
	}
	return all
}

// source renders what an entry copies, or returns nil.
func (r *Resource) source(entry *spec.Entry, scope expr.Scope) (*place, error) {
	name, err := entry.Source().Text(scope)
	if err != nil || name == "" {
		return nil, err
	}
	namespace, err := entry.FromNamespace.Text(scope)
	return &place{Key{entry.GVK, cmp.Or(namespace, r.stored.GetNamespace()), name}, templated(entry.FromNamespace, entry.Source())}, err
}

// check refuses a place that is not valid, or that the resource may not choose.
func (d *drafts) check(entry *spec.Entry, p place, namespaced bool) error {
	switch {
	case len(p.Name) > validation.DNS1123SubdomainMaxLength || len(content.IsPathSegmentName(p.Name)) > 0:
		return entry.Node.Errorf("%.80q is not a valid name", p.Name)
	case !namespaced:
		return nil
	case p.Namespace == "":
		return entry.Node.Errorf("needs a namespace, as a %s has none of its own", d.stored.GetKind())
	case len(validation.IsDNS1123Label(p.Namespace)) > 0:
		return entry.Node.Errorf("%.80q is not a valid namespace", p.Namespace)
	case p.chosenBy != nil && !d.reaches(p.Namespace):
		return outOfReach(p.Namespace, p.chosenBy.Node)
	}
	return nil
}

func namespaceKey(name string) Key {
	return Key{GVK: schema.GroupVersionKind{Version: "v1", Kind: "Namespace"}, Name: name}
}
