package box

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/client-go/tools/cache"

	"coppice.dev/coppice/internal/katalog/expr"
	"coppice.dev/coppice/internal/katalog/kinds"
	"coppice.dev/coppice/internal/katalog/shape"
)

func uniqueIndex(field expr.Path) string { return "unique:" + field.String() }

func valueOf(object *kinds.Object, field expr.Path) string {
	return shape.AsText(expr.Lookup(object.Public().Object, field))
}

// indexUnique indexes the resources by each field that has to be unique, and has those with
// one value reconciled when one of them changes.
func (b *Box) indexUnique() error {
	var fields []expr.Path
	for _, c := range b.Spec.Conditions() {
		if !c.Unique() || slices.ContainsFunc(fields, func(field expr.Path) bool { return slices.Equal(field, c.Path) }) {
			continue
		}
		if fields = append(fields, c.Path); b.resources.Informer.GetIndexer().GetIndexers()[uniqueIndex(c.Path)] != nil {
			continue // Another operator of this kind has added it.
		}
		if err := b.resources.Informer.AddIndexers(cache.Indexers{uniqueIndex(c.Path): func(item any) ([]string, error) {
			return slices.DeleteFunc([]string{valueOf(item.(*kinds.Object), c.Path)}, func(value string) bool { return value == "" }), nil
		}}); err != nil {
			return err
		}
	}
	if len(fields) == 0 {
		return nil
	}
	return b.resources.Subscribe(func(changed *kinds.Object, _ bool) {
		for _, field := range fields {
			for _, rival := range b.resources.Indexed(uniqueIndex(field), valueOf(changed, field)) {
				b.Enqueue(cache.MetaObjectToName(rival).String())
			}
		}
	})
}

// unique reports whether no other resource has a better right to this one's value of a field.
func (p *pass) unique(field expr.Path) bool {
	rivals := p.resources.Indexed(uniqueIndex(field), shape.AsText(expr.Lookup(p.stored.Object, field)))
	return !slices.ContainsFunc(rivals, func(rival *kinds.Object) bool {
		return rival.UID != p.cached.UID && cmp.Or(
			precedence(rival)-precedence(p.cached),
			rival.CreationTimestamp.Compare(p.cached.CreationTimestamp.Time),
			strings.Compare(string(rival.UID), string(p.cached.UID)),
		) < 0
	})
}

// precedence puts first a resource that is Ready, and then one that was until its last edit. So neither
// a newcomer nor one that has been denied can take a value that is in use.
func precedence(object *kinds.Object) int {
	switch {
	case wasReady(object):
		return 0
	case expr.HasCondition(object.Public().Object, "Ready"):
		return 1
	default:
		return 2
	}
}

// wasReady reports whether the resource's status says Ready of its present generation.
func wasReady(object *kinds.Object) bool {
	fields := object.Public().Object
	return expr.HasCondition(fields, "Ready") && expr.Lookup(fields, expr.Path{"status", "observedGeneration"}) == object.Generation
}
