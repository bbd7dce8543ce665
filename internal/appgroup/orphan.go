package appgroup

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	orkestrav1 "coppice.dev/coppice/pkg/apis/orkestra/v1alpha1"
)

var crdName = orkestrav1.SchemeGroupVersion.WithResource("applicationgroups").GroupResource().String()

// releasesStay reports whether the group's deletion is no request to uninstall them.
func (p *pass) releasesStay(ctx context.Context) (bool, error) {
	keep, annotated := p.group.Annotations[orkestrav1.AnnotationKeepReleases]
	_, orphaned := p.orphaned.Load(p.group.UID)
	if annotated && keep != "false" || orphaned || slices.Contains(p.group.Finalizers, metav1.FinalizerOrphanDependents) {
		return true, nil
	}
	// The API server marks a CRD as deleted before it deletes any of its objects.
	crd, err := p.crds.Get(ctx, crdName, metav1.GetOptions{})
	if err != nil {
		return false, fmt.Errorf("see whether the group goes with its CRD: %w", err)
	}
	if crd.DeletionTimestamp != nil {
		return true, nil
	}
	dependent, err := p.dependents.Get(ctx, p.dependentName(), metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return false, fmt.Errorf("see whether the releases are orphaned: %w", err)
	}
	return err == nil && len(dependent.OwnerReferences) == 0, nil
}

func (p *pass) dependentName() string { return "coppice-group-" + string(p.group.UID) }

// ensureDependent gives the group an object to own. A deletion with --cascade=orphan takes
// the owner off it, which a controller that was down at the time can still see.
func (p *pass) ensureDependent(ctx context.Context) error {
	_, err := p.dependents.Get(ctx, p.dependentName(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		owner := metav1.OwnerReference{APIVersion: orkestrav1.SchemeGroupVersion.String(), Kind: "ApplicationGroup", Name: p.group.Name, UID: p.group.UID}
		_, err = p.dependents.Create(ctx, &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Name: p.dependentName(), OwnerReferences: []metav1.OwnerReference{owner}},
			Data:       map[string]string{"purpose": "Shows whether its ApplicationGroup was deleted with --cascade=orphan."},
		}, metav1.CreateOptions{})
	}
	return err
}

func (p *pass) deleteDependent(ctx context.Context) error {
	// The group has just gone, which ends the pass.
	if err := p.dependents.Delete(context.WithoutCancel(ctx), p.dependentName(), metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}
