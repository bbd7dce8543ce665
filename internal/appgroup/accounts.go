package appgroup

import (
	"context"
	"fmt"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"coppice.dev/coppice/internal/appgroup/release"
	"coppice.dev/coppice/manifests"
	orkestrav1 "coppice.dev/coppice/pkg/apis/orkestra/v1alpha1"
)

// accounts knows whom to impersonate for what.
type accounts struct {
	server *rest.Config
	// ownNamespace holds the account coppice-helm, which core acts as.
	ownNamespace string
	core         corev1client.CoreV1Interface
	// targetAccount, if set, names the account in each target namespace that Helm acts as.
	targetAccount string
}

func newAccounts(server *rest.Config, ownNamespace, targetAccount string) (a *accounts, err error) {
	a = &accounts{server: server, ownNamespace: ownNamespace, targetAccount: targetAccount}
	a.core, err = corev1client.NewForConfig(a.impersonate(serviceaccount.MakeUsername(ownNamespace, manifests.HelmAccount)))
	return a, err
}

func (a *accounts) impersonate(user string) *rest.Config {
	config := rest.CopyConfig(a.server)
	config.Impersonate = rest.ImpersonationConfig{UserName: user}
	return config
}

func (a *accounts) userIn(namespace string) string {
	if a.targetAccount != "" {
		return serviceaccount.MakeUsername(namespace, a.targetAccount)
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
	if a.targetAccount == "" {
		return nil
	}
	// The API server lets an account be impersonated whether or not it exists.
	if _, err = a.core.ServiceAccounts(name).Get(ctx, a.targetAccount, metav1.GetOptions{}); apierrors.IsNotFound(err) {
		return fmt.Errorf("the ServiceAccount %s/%s does not exist, and applicationGroups.serviceAccountName has Helm act as it: create it and give it rights", name, a.targetAccount)
	}
	return err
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
