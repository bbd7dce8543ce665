package appgroup

import (
	"context"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"coppice.dev/coppice/internal/helm/release"
	"coppice.dev/coppice/manifests"
	orkestrav1 "coppice.dev/coppice/pkg/apis/orkestra/v1alpha1"
)

// accounts knows whom to impersonate for what.
type accounts struct {
	server *rest.Config
	// ownNamespace holds the account coppice-helm, which core acts as.
	ownNamespace string
	core         corev1client.CoreV1Interface
	// tenant, if set, names the account in each target namespace that Helm acts as.
	tenant string
}

func newAccounts(server *rest.Config, ownNamespace, tenant string) (a *accounts, err error) {
	a = &accounts{server: server, ownNamespace: ownNamespace, tenant: tenant}
	a.core, err = corev1client.NewForConfig(a.impersonate(serviceaccount.MakeUsername(ownNamespace, manifests.HelmAccount)))
	return a, err
}

func (a *accounts) impersonate(user string) *rest.Config {
	config := rest.CopyConfig(a.server)
	config.Impersonate = rest.ImpersonationConfig{UserName: user}
	return config
}

func (a *accounts) userIn(namespace string) string {
	if a.tenant != "" {
		return serviceaccount.MakeUsername(namespace, a.tenant)
	}
	return serviceaccount.MakeUsername(a.ownNamespace, manifests.HelmAccount)
}

// checkNamespace says why nothing can be installed in a namespace for now.
func (a *accounts) checkNamespace(ctx context.Context, name string) error {
	namespace, err := a.core.Namespaces().Get(ctx, name, metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	if err == nil && namespace.DeletionTimestamp != nil {
		return fmt.Errorf("namespace %s is being deleted: the rollout starts once it is gone", name)
	}
	if a.tenant == "" {
		return nil
	}
	// The API server lets an account be impersonated whether or not it exists.
	if _, err = a.core.ServiceAccounts(name).Get(ctx, a.tenant, metav1.GetOptions{}); apierrors.IsNotFound(err) {
		return fmt.Errorf("the ServiceAccount %s/%s does not exist, and applicationGroups.serviceAccountName has Helm act as it: create it and give it rights", name, a.tenant)
	}
	return err
}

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

// deleteNamespaces deletes the owner's, but for those in which Helm still has records.
func (a *accounts) deleteNamespaces(ctx context.Context, owner string) error {
	if a.tenant != "" {
		return nil
	}
	owned, err := a.core.Namespaces().List(ctx, metav1.ListOptions{LabelSelector: orkestrav1.LabelOwner + "=" + owner})
	if err != nil {
		return fmt.Errorf("list the group's namespaces: %w", err)
	}
	for _, namespace := range owned.Items {
		records, err := a.core.Secrets(namespace.Name).List(ctx, metav1.ListOptions{LabelSelector: "owner=helm", Limit: 1})
		if err == nil && len(records.Items) == 0 && namespace.DeletionTimestamp == nil {
			err = a.core.Namespaces().Delete(ctx, namespace.Name, *metav1.NewPreconditionDeleteOptions(string(namespace.UID)))
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("delete namespace %s: %w", namespace.Name, err)
		}
	}
	return nil
}

// secretOf returns the data of a chart's Secret, if it has one.
func (a *accounts) secretOf(ctx context.Context, chart *orkestrav1.ChartRef) (map[string][]byte, error) {
	if chart.AuthSecretRef == nil {
		return nil, nil
	}
	secret, err := a.core.Secrets(chart.SecretNamespace()).Get(ctx, chart.AuthSecretRef.Name, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("authSecretRef, in namespace %s: %w", chart.SecretNamespace(), err)
	}
	return secret.Data, nil
}

// helmClients are a pass's clients, by user.
type helmClients struct{ byUser sync.Map }

func (h *helmClients) get(a *accounts, namespace string) (*release.Client, error) {
	user := a.userIn(namespace)
	client, _ := h.byUser.LoadOrStore(user, sync.OnceValues(func() (*release.Client, error) { return release.NewClient(a.impersonate(user)) }))
	return client.(func() (*release.Client, error))()
}
