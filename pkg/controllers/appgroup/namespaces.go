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

// namespaceGone reports whether a namespace, and so every release in it, is known to be gone.
func (a *accounts) namespaceGone(ctx context.Context, name string) bool {
	_, err := a.core.Namespaces().Get(ctx, name, metav1.GetOptions{})
	return apierrors.IsNotFound(err)
}

// ensureNamespace labels a namespace as the owner's only if it has to make it. An owner
// reference would let a foreground deletion take it before its releases.
func (a *accounts) ensureNamespace(ctx context.Context, name, owner string) error {
	if a.tenant != "" || !a.namespaceGone(ctx, name) {
		return nil
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{orkestrav1.LabelOwner: owner}}}
	if _, err := a.core.Namespaces().Create(ctx, namespace, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("create namespace %s: %w", name, err)
	}
	return nil
}

// disownNamespace keeps a namespace from being deleted with its owner.
func (a *accounts) disownNamespace(ctx context.Context, name, owner string) error {
	namespace, err := a.core.Namespaces().Get(ctx, name, metav1.GetOptions{})
	if err != nil || a.tenant != "" || namespace.Labels[orkestrav1.LabelOwner] != owner {
		return err
	}
	delete(namespace.Labels, orkestrav1.LabelOwner)
	_, err = a.core.Namespaces().Update(ctx, namespace, metav1.UpdateOptions{})
	return err
}

// deleteNamespaces deletes the owner's, but for those that hold something of value.
func (a *accounts) deleteNamespaces(ctx context.Context, owner string, kept func(namespace, holds string)) error {
	if a.tenant != "" {
		return nil
	}
	owned, err := a.core.Namespaces().List(ctx, metav1.ListOptions{LabelSelector: orkestrav1.LabelOwner + "=" + owner})
	if err != nil {
		return fmt.Errorf("list the group's namespaces: %w", err)
	}
	for _, namespace := range owned.Items {
		holds, err := a.valuablesIn(ctx, namespace.Name)
		if holds != "" {
			kept(namespace.Name, holds)
		} else if err == nil && namespace.DeletionTimestamp == nil {
			err = a.core.Namespaces().Delete(ctx, namespace.Name, *metav1.NewPreconditionDeleteOptions(string(namespace.UID)))
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("delete namespace %s: %w", namespace.Name, err)
		}
	}
	return nil
}

func (a *accounts) valuablesIn(ctx context.Context, namespace string) (string, error) {
	records, err := a.core.Secrets(namespace).List(ctx, metav1.ListOptions{LabelSelector: "owner=helm", Limit: 1})
	if err != nil {
		return "", err
	}
	if len(records.Items) > 0 {
		return "Helm records", nil
	}
	claims, err := a.core.PersistentVolumeClaims(namespace).List(ctx, metav1.ListOptions{})
	if err == nil && slices.ContainsFunc(claims.Items, func(claim corev1.PersistentVolumeClaim) bool { return claim.DeletionTimestamp == nil }) {
		return "PersistentVolumeClaims", nil
	}
	return "", err
}
