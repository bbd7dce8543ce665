package registrar

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	registrationinformers "k8s.io/client-go/informers/admissionregistration/v1"
	"k8s.io/client-go/kubernetes"

	"coppice.dev/coppice/internal/kube/typedcache"
	"coppice.dev/coppice/internal/manager/operator"
	"coppice.dev/coppice/manifests"
	configv1 "coppice.dev/coppice/pkg/apis/config/v1alpha1"
)

// Options are what a Registrar needs.
type Options struct {
	Kube   kubernetes.Interface
	Server configv1.WebhookServer
	// Namespace holds the Secret.
	Namespace string
	// Complete makes further changes to the validating configuration.
	Complete func(context.Context, *registrationv1.ValidatingWebhookConfiguration) error
}

// A Registrar supplies the webhooks' certificate and keeps their configurations current.
type Registrar struct {
	// Operator writes to the cluster, so only a leader may run it.
	Operator operator.Runner
	// Certificate is started by Watch.
	Certificate Source

	options    Options
	mutating   typedcache.View[*registrationv1.MutatingWebhookConfiguration]
	validating typedcache.View[*registrationv1.ValidatingWebhookConfiguration]
	// secret is the source in auto mode, and otherwise nil.
	secret *secretSource
	// registered is true once a reconcile has found nothing left to do.
	registered atomic.Bool
}

// New returns a Registrar. In manual mode the certificate has to be there already.
func New(options Options) (*Registrar, error) {
	const noResync = 0
	ours := named(manifests.WebhookConfiguration)
	r := &Registrar{options: options}
	r.mutating.Informer = registrationinformers.NewFilteredMutatingWebhookConfigurationInformer(options.Kube, noResync, nil, ours)
	r.validating.Informer = registrationinformers.NewFilteredValidatingWebhookConfigurationInformer(options.Kube, noResync, nil, ours)
	o := operator.New(operator.Options{Name: "webhooks", Workers: 1}, r.reconcile)
	wake := func() { o.Enqueue(manifests.WebhookConfiguration) }
	operator.Watch(o, r.mutating.Informer, func(_, _ *registrationv1.MutatingWebhookConfiguration) { wake() })
	operator.Watch(o, r.validating.Informer, func(_, _ *registrationv1.ValidatingWebhookConfiguration) { wake() })
	wake()
	r.Operator = o

	var err error
	if options.Server.CertProvisionMode == configv1.CertProvisionModeManual {
		r.Certificate, err = NewFileSource(options.Server.ServerCertDir)
		return r, err
	}
	r.secret, err = newSecretSource(options.Kube, options.Namespace, options.Server.SecretName)
	if err != nil {
		return nil, err
	}
	r.Certificate = r.secret
	operator.Watch(o, r.secret.Informer, func(_, _ *corev1.Secret) { wake() })
	return r, nil
}

func named(name string) func(*metav1.ListOptions) {
	return func(options *metav1.ListOptions) {
		options.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, name).String()
	}
}

// Watch keeps the certificate and the caches current until ctx ends. It only reads,
// so every replica runs it.
func (r *Registrar) Watch(ctx context.Context) error {
	// Informers have nothing to finish, and can be slow to leave a back-off.
	go r.mutating.Informer.RunWithContext(ctx)
	go r.validating.Informer.RunWithContext(ctx)
	if err := r.Certificate.Start(ctx); err != nil {
		return fmt.Errorf("watch the webhooks' certificate: %w", err)
	}
	return nil
}

// Registered returns an error until the Operator has first done all its work.
func (r *Registrar) Registered() error {
	if !r.registered.Load() {
		return errors.New("the webhooks are not registered yet: check the log, and that the roles named coppice-webhooks are installed")
	}
	return nil
}
