package box

import (
	"cmp"
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"coppice.dev/coppice/internal/katalog/render"
	"coppice.dev/coppice/internal/manager/operator"
)

// A deletion's cascade mode shows on a resource only until the garbage collector has dealt with its
// dependents, which an operator may miss. So a resource with detached children owns a sentinel, an
// empty ControllerRevision. An orphaning deletion takes away its owner reference, a foreground one
// deletes it, and a background one leaves it as it is.

func (p *pass) sentinels() dynamic.ResourceInterface {
	return p.runtime.kinds.Client.Resource(appsv1.SchemeGroupVersion.WithResource("controllerrevisions")).
		Namespace(cmp.Or(p.cached.Namespace, metav1.NamespaceDefault))
}

func (p *pass) sentinelName() string { return "katalog-" + string(p.cached.UID) }

// needsSentinel reports whether it may fall to the operator to delete a child with the resource.
func (p *pass) needsSentinel(key render.Key, mark render.Mark) bool {
	return mark.Self != "" && !mark.Farewell && (!render.HoldsData(key, mark) || p.resource.HasDeletionSteps())
}

// readSentinel returns nil if there is none. It lists, as the chart gives no right to get.
func (p *pass) readSentinel(ctx context.Context) (*unstructured.Unstructured, error) {
	list, err := p.sentinels().List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + p.sentinelName()})
	switch {
	case apierrors.IsForbidden(err):
		return nil, fmt.Errorf("%w: apply what `kubectl coppice katalog rbac` prints", err)
	case err != nil:
		return nil, fmt.Errorf("read ControllerRevision %s: %w", p.sentinelName(), err)
	case len(list.Items) == 0:
		return nil, nil
	}
	return &list.Items[0], nil
}

// ensureSentinel comes before any write of a child. Once the deletion has begun, it is too late for one.
func (p *pass) ensureSentinel(ctx context.Context, key render.Key, mark render.Mark) error {
	if p.memo.hasSentinel || p.cached.DeletionTimestamp != nil || !p.needsSentinel(key, mark) {
		return nil
	}
	sentinel, err := p.readSentinel(ctx)
	if err == nil && sentinel == nil {
		err = p.createSentinel(ctx)
	}
	p.memo.hasSentinel = err == nil
	return err
}

func (p *pass) createSentinel(ctx context.Context) error {
	sentinel := &unstructured.Unstructured{Object: map[string]any{"revision": int64(1), "data": map[string]any{}}}
	sentinel.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind("ControllerRevision"))
	sentinel.SetName(p.sentinelName())
	sentinel.SetOwnerReferences([]metav1.OwnerReference{p.resource.Reference()})
	options := metav1.CreateOptions{FieldManager: fieldManager}
	_, err := p.sentinels().Create(ctx, sentinel, options)
	if operator.IsUnknownOwner(err) {
		_, err = p.sentinels().Create(ctx, unblocked(sentinel), options)
	}
	if err != nil {
		return fmt.Errorf("create ControllerRevision %s: %w", p.sentinelName(), err)
	}
	return nil
}

// readCascade returns how the resource was deleted, where that matters.
func (p *pass) readCascade(ctx context.Context) (metav1.DeletionPropagation, error) {
	matters := p.memo.hasSentinel
	for key, child := range p.live {
		matters = matters || p.needsSentinel(key, child.Mark)
	}
	if !matters {
		return metav1.DeletePropagationBackground, nil
	}
	switch sentinel, err := p.readSentinel(ctx); {
	case err != nil:
		return "", err
	case sentinel != nil && !metav1.IsControlledBy(sentinel, p.cached):
		return metav1.DeletePropagationOrphan, nil
	case sentinel == nil, hasFinalizer(p.stored, metav1.FinalizerDeleteDependents):
		return metav1.DeletePropagationForeground, nil
	default:
		return metav1.DeletePropagationBackground, nil
	}
}

// removeSentinel is for an orphaned one, which the garbage collector no longer takes.
func (p *pass) removeSentinel(ctx context.Context) error {
	if err := p.sentinels().Delete(ctx, p.sentinelName(), metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("delete ControllerRevision %s: %w", p.sentinelName(), err)
	}
	return nil
}
