package box

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"coppice.dev/coppice/internal/katalog/expr"
	"coppice.dev/coppice/internal/katalog/render"
)

var errTaken = errors.New("exists, and does not belong to this")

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
	switch left := child.Inherited(existing); {
	case p.isOwn(existing), left != nil && !left.Farewell && !child.Mark.Farewell && existing.GetDeletionTimestamp() == nil:
		return p.adopt(ctx, child, existing)
	case left != nil && left.Farewell && (expr.JobSucceeded(existing.Object) || expr.JobFailed(existing.Object)):
		if err := p.remove(ctx, child.Key, existing, metav1.DeletePropagationBackground); err != nil {
			return err
		}
		return p.apply(ctx, child, "")
	}
	return fmt.Errorf("%s %w %s: delete it, or give the child another name", child.Key, errTaken, p.stored.GetKind())
}

// isOwn recognises a child that has lost its label, its mark or its reference, or that Orkestra made.
func (p *pass) isOwn(object *unstructured.Unstructured) bool {
	if controller := metav1.GetControllerOfNoCopy(object); controller != nil {
		return controller.UID == p.cached.UID
	}
	return object.GetLabels()[render.LabelOwnerUID] == string(p.cached.UID)
}

// adopt first asks the server about the resource: the cache may not show the deletion that orphaned the child.
func (p *pass) adopt(ctx context.Context, child *render.Child, existing *unstructured.Unstructured) error {
	current, err := p.runtime.kinds.Client.Resource(p.api.Resource).Namespace(p.cached.Namespace).Get(ctx, p.cached.Name, metav1.GetOptions{})
	switch {
	case err != nil && !apierrors.IsNotFound(err):
		return fmt.Errorf("read the resource: %w", err)
	case err != nil, current.GetUID() != p.cached.UID, !current.GetDeletionTimestamp().Equal(p.cached.DeletionTimestamp):
		return errGone
	case child.Repair:
		return p.apply(ctx, child, existing.GetUID())
	default:
		return p.relabel(ctx, child.Key, existing, child.Mark, child.Mark.Self != "")
	}
}

// retie gives each child an owner reference, or takes it away. It changes only metadata, so no pod restarts.
func (p *pass) retie(ctx context.Context, detached func(render.Key, render.Mark) bool) error {
	for key, child := range p.live {
		if child.DeletionTimestamp != nil || child.Mark.Farewell {
			continue
		}
		object, detach := &unstructured.Unstructured{Object: p.public(child)}, detached(key, child.Mark)
		var err error
		if attached := metav1.GetControllerOfNoCopy(object) != nil; attached == detach {
			err = p.relabel(ctx, key, object, child.Mark, detach)
		} else {
			err = p.ensureSentinel(ctx, key, child.Mark)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// relabel marks an object as a child, and leaves the rest of it alone.
func (p *pass) relabel(ctx context.Context, key render.Key, existing metav1.Object, mark render.Mark, detached bool) error {
	owners := slices.DeleteFunc(existing.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return owner.UID == p.cached.UID })
	if mark.Self = key.String(); !detached {
		mark.Self, owners = "", append(owners, p.resource.Reference())
	}
	if err := p.ensureSentinel(ctx, key, mark); err != nil {
		return err
	}
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{
		"resourceVersion": existing.GetResourceVersion(),
		"labels":          map[string]types.UID{render.LabelOwnerUID: p.cached.UID},
		"annotations":     map[string]string{render.AnnotationMark: mark.String()},
		"ownerReferences": owners,
	}})
	if err != nil {
		return err
	}
	client, err := p.client(key)
	if err != nil {
		return err
	}
	written, err := client.Patch(ctx, key.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: fieldManager})
	if err != nil {
		return fmt.Errorf("label %s: %w", key, err)
	}
	return p.noteChild(ctx, key, written)
}
