package box

import (
	"errors"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"

	"coppice.dev/coppice/internal/katalog/kinds"
)

// An interest is in one object of another operator. Without a name it is in a whole
// namespace, and without either in the whole kind.
type interest struct {
	kind *kinds.Kind
	cache.ObjectName
}

// interests remember what each resource's last pass read, so that a change there brings another.
type interests struct {
	mu       sync.Mutex
	readers  map[interest]sets.Set[string]
	byReader map[string][]interest
}

func (i *interests) add(reader string, target interest) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.readers == nil {
		i.readers, i.byReader = map[interest]sets.Set[string]{}, map[string][]interest{}
	}
	if i.readers[target] == nil {
		i.readers[target] = sets.New[string]()
	}
	i.readers[target].Insert(reader)
	i.byReader[reader] = append(i.byReader[reader], target)
}

func (i *interests) clear(reader string) {
	i.mu.Lock()
	defer i.mu.Unlock()
	for _, target := range i.byReader[reader] {
		if i.readers[target].Delete(reader).Len() == 0 {
			delete(i.readers, target)
		}
	}
	delete(i.byReader, reader)
}

func (i *interests) each(kind *kinds.Kind, changed *kinds.Object, visit func(reader string)) {
	i.mu.Lock()
	defer i.mu.Unlock()
	for _, name := range []cache.ObjectName{cache.MetaObjectToName(changed), {Namespace: changed.Namespace}, {}} {
		for reader := range i.readers[interest{kind, name}] {
			visit(reader)
		}
	}
}

// othersKinds returns the caches of the operators in this process that the box reads, each once.
func (b *Box) othersKinds() (all []*kinds.Kind) {
	for _, cross := range b.Spec.Box.Cross {
		if other := b.runtime.box(cross.Operator); cross.Source == nil && other != nil && !slices.Contains(all, other.resources) {
			all = append(all, other.resources)
		}
	}
	return all
}

func (b *Box) watchOthers() error {
	var errs []error
	for _, kind := range b.othersKinds() {
		errs = append(errs, kind.Subscribe(func(changed *kinds.Object, _ bool) { b.interests.each(kind, changed, b.Enqueue) }))
	}
	return errors.Join(errs...)
}
