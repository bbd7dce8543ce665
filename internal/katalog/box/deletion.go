package box

import (
	"context"
	"errors"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"coppice.dev/coppice/internal/katalog/kinds"
	"coppice.dev/coppice/internal/katalog/managed"
	"coppice.dev/coppice/internal/katalog/render"
	"coppice.dev/coppice/internal/manager/operator"
)

// A deletion is a pass over a resource that is being deleted.
type deletion struct {
	*pass
	cascade metav1.DeletionPropagation
	// These say why the resource cannot be normalized, why it is not valid, and why .cross is not whole.
	unprepared, denial, unread error
}

// tearDown does as much of the deletion as can be done now, and releases the finalizers after the last of it.
func (p *pass) tearDown(ctx context.Context) error {
	if hasFinalizer(p.stored, metav1.FinalizerOrphanDependents) {
		return nil // The garbage collector has yet to cut the children and the sentinel loose.
	}
	if err := p.unreadableKind(); err != nil {
		return err
	}
	p.readChildren()
	if removed, err := p.resources.BeingRemoved(ctx); err != nil {
		return err
	} else if removed {
		return p.abandon(ctx, "its CRD is being deleted")
	}
	d := &deletion{pass: p}
	if done, err := d.advance(ctx); errors.Is(err, errNamespaceEnds) {
		return p.abandon(ctx, errNamespaceEnds.Error())
	} else if !done || err != nil {
		return err
	}
	if names := holdingData(p.live); names != "" {
		p.warn("DataKept", "Kept for the data: "+names)
	}
	if err := p.release(ctx); err != nil || d.cascade != metav1.DeletePropagationOrphan {
		return err
	}
	// Last, since without it a further pass would delete the children.
	return p.removeSentinel(ctx)
}

func hasFinalizer(object metav1.Object, name string) bool {
	return slices.Contains(object.GetFinalizers(), name)
}

// abandon lets the resource go without the steps that are left, and keeps its children.
func (p *pass) abandon(ctx context.Context, why string) error {
	if err := p.retie(ctx, func(render.Key, render.Mark) bool { return true }); err != nil {
		return err
	}
	p.warn("ChildrenKept", "The resource goes without onDelete and leaves its children, as "+why)
	return p.release(ctx)
}

func (p *pass) release(ctx context.Context) error {
	released := p.stored.DeepCopy()
	managed.Release(released)
	if err := p.patch(ctx, released); err != nil {
		return err
	}
	// The reply to a patch that ends in deletion has no version to wait for.
	operator.Expect(ctx, func() bool { return p.resources.ByKey(p.key) != p.cached })
	return nil
}

// advance reports whether all steps are done, and the children dealt with.
func (d *deletion) advance(ctx context.Context) (done bool, err error) {
	if err := d.retie(ctx, d.resource.Detached); err != nil {
		return false, err
	}
	if d.cascade, err = d.readCascade(ctx); err != nil {
		return false, err
	}
	if managed.NeverValid(d.stored) && len(d.live) == 0 {
		return true, nil
	}
	d.unprepared, d.denial = d.check()
	if d.unread = d.readOthers(ctx); d.unread == nil && d.uncertain {
		d.unread = errors.New("it depends on an operator that cannot be read")
	}
	hooksFirst := d.Spec.Box.Hooks != nil && d.Spec.Box.Hooks.RunHooksFirst
	if err := d.runHook(ctx, hooksFirst); err != nil {
		return false, err
	}
	if done, err := d.runGroups(ctx); !done || err != nil {
		return false, err
	}
	if err := d.runHook(ctx, !hooksFirst); err != nil {
		return false, err
	}
	return d.sweep(ctx)
}

// sweep does for detached children what the garbage collector does for the others, and reports whether
// none is left to wait for. It keeps data, and the jobs that are to outlive the resource.
func (d *deletion) sweep(ctx context.Context) (done bool, err error) {
	done = true
	dataIsGone := d.dataIsGone()
	for key, child := range d.live {
		propagation, kept := d.cascade, render.HoldsData(key, child.Mark) && !dataIsGone
		if child.Mark.Farewell && d.Spec.Box.OnDelete.Ordered {
			propagation = metav1.DeletePropagationBackground
		} else if child.Mark.Farewell || child.Mark.Self == "" || kept || d.cascade == metav1.DeletePropagationOrphan {
			continue
		}
		if err := d.remove(ctx, key, child, propagation); err != nil {
			return false, err
		}
		delete(d.live, key) // Or a password would be reported as kept.
		done = done && propagation != metav1.DeletePropagationForeground
	}
	return done, nil
}

// dataIsGone reports whether onDelete has left nothing that a password could open.
func (d *deletion) dataIsGone() bool {
	data := maps.Clone(d.live)
	maps.DeleteFunc(data, func(_ render.Key, child *kinds.Object) bool { return child.Mark.Password })
	return d.resource.HasDeletionSteps() && d.resource.DataIsInChildren() && holdingData(data) == ""
}
