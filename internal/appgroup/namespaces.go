package appgroup

import (
	"context"
	"fmt"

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

// ensureNamespace makes a namespace that is missing. Its label only says where it came
// from: others may put their own things there, so it is never deleted.
func (a *accounts) ensureNamespace(ctx context.Context, name, owner string) error {
	if a.targetAccount != "" || !a.namespaceGone(ctx, name) {
		return nil
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{orkestrav1.LabelOwner: owner}}}
	if _, err := a.core.Namespaces().Create(ctx, namespace, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("create namespace %s: %w", name, err)
	}
	return nil
}
