package box

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"coppice.dev/coppice/internal/katalog/expr"
	"coppice.dev/coppice/internal/katalog/kinds"
	"coppice.dev/coppice/internal/katalog/render"
)

// owned returns the children of a resource from the caches.
func (b *Box) owned(owner types.UID) map[render.Key]*kinds.Object {
	live := map[render.Key]*kinds.Object{}
	for gvk, kind := range b.children {
		for _, child := range kind.Owned(owner) {
			live[render.Key{GVK: gvk, Namespace: child.Namespace, Name: child.Name}] = child
		}
	}
	return live
}

// unreadableKind says why some children may be unknown. A kind that is not installed has none.
func (b *Box) unreadableKind() error {
	for _, kind := range b.children {
		if _, err := kind.API(); err != nil && !errors.Is(err, kinds.ErrMissing) {
			return err
		}
	}
	return nil
}

func (p *pass) readChildren() {
	p.uncertain = p.unreadableKind() != nil
	p.live, p.decoded = p.owned(p.cached.UID), map[*kinds.Object]map[string]any{}
	p.showChildren()
}

// public is a child's Public, decoded once in a pass. The caller must not change it.
func (p *pass) public(child *kinds.Object) map[string]any {
	if p.decoded[child] == nil {
		p.decoded[child] = child.Public().Object
	}
	return p.decoded[child]
}

func (p *pass) showChildren() {
	public := make(map[render.Key]map[string]any, len(p.live))
	for key, child := range p.live {
		public[key] = p.public(child)
	}
	p.resource.SetChildren(public, p.describe)
}

func (p *pass) syncChildren(ctx context.Context) error {
	wanted, err := p.resource.Children(p.describe)
	if err != nil {
		return err
	}
	before := maps.Clone(p.live)
	unwanted := maps.Clone(p.live)
	for _, child := range wanted {
		delete(unwanted, child.Key)
		if err := p.ensure(ctx, child); err != nil {
			return err
		}
	}
	for key, child := range unwanted {
		if child.Mark.Keep || p.uncertain {
			continue
		}
		if err := p.remove(ctx, key, child, metav1.DeletePropagationBackground); err != nil {
			return err
		}
		delete(p.live, key)
		delete(p.memo.adjusted, key)
	}
	if !maps.Equal(before, p.live) {
		p.showChildren()
	}
	return nil
}

// isOthersValue reports whether a path gives more of another operator than whether it was found.
func isOthersValue(path expr.Path) bool {
	return path.Overlaps(expr.Path{"cross"}) && (len(path) != 3 || path[2] != "found")
}

func (p *pass) ensure(ctx context.Context, child *render.Child) error {
	have, rotation := p.live[child.Key], child.Entry.RotateAfter.Duration
	due := have == nil || rotation > 0 && !p.now.Before(have.Mark.Written.Add(rotation))
	if have != nil && !due && rotation > 0 {
		p.result = p.result.OrAfter(have.Mark.Written.Add(rotation).Sub(p.now))
	}
	switch {
	case have != nil && have.DeletionTimestamp != nil:
		return nil
	case p.uncertain && (have != nil || !child.Repair) && child.Entry.ShapedBy(isOthersValue):
		return nil // Blanks would restart it, or stay in it for good.
	case !due && !child.Repair && have.Mark.Keep != child.Mark.Keep:
		// Its entry has moved between onCreate and onReconcile.
		mark := have.Mark
		mark.Keep = child.Mark.Keep
		return p.relabel(ctx, child, have, mark)
	case !due && !child.Repair:
		return nil
	}
	if err := p.copySource(ctx, child); err != nil {
		return err
	}
	if have == nil {
		return p.create(ctx, child)
	}
	if wanted, live := p.compare(child, have); !due && (live == wanted || live == p.memo.adjusted[child.Key] && have.Mark == child.Mark) {
		return nil
	}
	return p.apply(ctx, child, have.UID)
}

func (p *pass) copySource(ctx context.Context, child *render.Child) error {
	if child.Source == nil {
		return nil
	}
	client, err := p.client(*child.Source)
	if err != nil {
		return err
	}
	source, err := client.Get(ctx, child.Source.Name, metav1.GetOptions{})
	if err != nil {
		return fmt.Errorf("read %s, to copy it: %w", child.Source, err)
	}
	child.Copy(source)
	return nil
}

// create makes a child that the cache lacks. If the name is taken, it looks at by whom.
func (p *pass) create(ctx context.Context, child *render.Child) error {
	conflict := p.apply(ctx, child, "")
	if !apierrors.IsConflict(conflict) {
		return conflict
	}
	client, err := p.client(child.Key)
	if err != nil {
		return err
	}
	existing, err := client.Get(ctx, child.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return conflict
	} else if err != nil {
		return fmt.Errorf("read %s: %w", child.Key, err)
	}
	mark, _ := render.ReadMark(child.GVK, existing)
	switch {
	case p.isOwn(existing) && child.Repair:
		return p.apply(ctx, child, existing.GetUID())
	case p.isOwn(existing):
		return p.relabel(ctx, child, existing, child.Mark)
	case mark.Farewell && mark.Operator == child.Mark.Operator && mark.Owner == child.Mark.Owner:
		// An earlier resource of this name has left its job behind.
		if err := p.remove(ctx, child.Key, existing, metav1.DeletePropagationBackground); err != nil {
			return err
		}
		return p.apply(ctx, child, "")
	}
	return fmt.Errorf("%s exists, and does not belong to this %s: delete it, or give the child another name", child.Key, p.stored.GetKind())
}

// isOwn recognises a child that has lost its label, its mark or its reference, or that Orkestra made.
func (p *pass) isOwn(object *unstructured.Unstructured) bool {
	if controller := metav1.GetControllerOfNoCopy(object); controller != nil {
		return controller.UID == p.cached.UID
	}
	return object.GetLabels()[render.LabelOwnerUID] == string(p.cached.UID)
}

// relabel marks an object as a child, and leaves the rest of it alone.
func (p *pass) relabel(ctx context.Context, child *render.Child, existing metav1.Object, mark render.Mark) error {
	metadata := metav1.ObjectMeta{
		ResourceVersion: existing.GetResourceVersion(),
		Labels:          map[string]string{render.LabelOwnerUID: string(p.cached.UID)},
		Annotations:     map[string]string{render.AnnotationMark: mark.String()},
	}
	if _, cached := existing.(*kinds.Object); !cached && metav1.GetControllerOfNoCopy(existing) == nil {
		metadata.OwnerReferences = append(existing.GetOwnerReferences(), child.Object().GetOwnerReferences()...)
	}
	patch, err := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: metadata})
	if err != nil {
		return err
	}
	client, err := p.client(child.Key)
	if err != nil {
		return err
	}
	written, err := client.Patch(ctx, child.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: fieldManager})
	if err != nil {
		return fmt.Errorf("label %s: %w", child.Key, err)
	}
	return p.noteChild(ctx, child.Key, written)
}
