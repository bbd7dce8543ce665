package registrar

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"

	"coppice.dev/coppice/internal/kube/typedcache"
	"coppice.dev/coppice/internal/manager/certs"
	"coppice.dev/coppice/internal/manager/operator"
	"coppice.dev/coppice/manifests"
)

// ageCheck is how often the certificate's age is looked at. That takes no request.
const ageCheck = 10 * time.Minute

func (r *Registrar) reconcile(ctx context.Context, name string) (operator.Result, error) {
	haveMutating, haveValidating := r.mutating.ByKey(name), r.validating.ByKey(name)
	mutating, validating := haveMutating.DeepCopy(), haveValidating.DeepCopy()

	var errs []error
	if validating != nil {
		if err := r.options.Complete(ctx, validating); err != nil {
			errs = append(errs, fmt.Errorf("ValidatingWebhookConfiguration %s: %w", name, err))
		}
	} else if !r.registered.Load() {
		klog.FromContext(ctx).Info("No ValidatingWebhookConfiguration is installed, so neither the validator nor the authorizer is in force", "name", name)
	}
	if r.secret != nil {
		clients := clientConfigs(mutating, validating)
		bundle, err := r.renew(ctx, r.hosts(clients))
		if err != nil {
			return operator.Result{}, fmt.Errorf("renew the certificate in Secret %s: %w", r.secret.name, err)
		}
		for _, client := range clients {
			client.CABundle = bundle
		}
	}

	api := r.options.Kube.AdmissionregistrationV1()
	if err := errors.Join(append(errs,
		update(ctx, r.mutating, haveMutating, mutating, api.MutatingWebhookConfigurations().Update),
		update(ctx, r.validating, haveValidating, validating, api.ValidatingWebhookConfigurations().Update),
	)...); err != nil {
		return operator.Result{}, err
	}
	r.registered.Store(true)
	return operator.Result{RequeueAfter: ageCheck}, nil
}

// renew brings the Secret up to date and returns its trust bundle.
func (r *Registrar) renew(ctx context.Context, hosts []string) ([]byte, error) {
	have := r.secret.stored()
	want := have.DeepCopy()
	if have == nil {
		want = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: r.secret.name.Name}, Type: corev1.SecretTypeTLS}
	}
	data, err := certs.Renew(want.Data, hosts, time.Now())
	if err != nil || maps.EqualFunc(data, want.Data, bytes.Equal) {
		return data[certs.BundleKey], err
	}

	// Either write fails if another process got there first, so all end up with one certificate.
	secrets := r.options.Kube.CoreV1().Secrets(r.secret.name.Namespace)
	if want.Data = data; have == nil {
		want, err = secrets.Create(ctx, want, metav1.CreateOptions{})
	} else {
		want, err = secrets.Update(ctx, want, metav1.UpdateOptions{})
	}
	if err != nil {
		return nil, err
	}
	operator.ExpectWrite(ctx, r.secret.Informer.GetStore(), want)
	klog.FromContext(ctx).Info("Renewed the webhooks' certificate", "secret", r.secret.name.String(), "hosts", hosts)
	return data[certs.BundleKey], nil
}

// hosts are the names by which the API server calls the webhooks, or will by default, and that of the /katalog routes.
func (r *Registrar) hosts(clients []*registrationv1.WebhookClientConfig) []string {
	hosts := []string{serviceHost(r.options.Namespace, manifests.WebhookService), serviceHost(r.options.Namespace, manifests.ControllerService)}
	for _, client := range clients {
		if client.Service != nil {
			hosts = append(hosts, serviceHost(client.Service.Namespace, client.Service.Name))
		} else if address, err := url.Parse(*client.URL); err == nil {
			hosts = append(hosts, address.Hostname())
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

func serviceHost(namespace, name string) string { return name + "." + namespace + ".svc" }

func clientConfigs(mutating *registrationv1.MutatingWebhookConfiguration, validating *registrationv1.ValidatingWebhookConfiguration) (all []*registrationv1.WebhookClientConfig) {
	if mutating != nil {
		for i := range mutating.Webhooks {
			all = append(all, &mutating.Webhooks[i].ClientConfig)
		}
	}
	if validating != nil {
		for i := range validating.Webhooks {
			all = append(all, &validating.Webhooks[i].ClientConfig)
		}
	}
	return all
}

func update[T metav1.Object](ctx context.Context, cached typedcache.View[T], have, want T, write func(context.Context, T, metav1.UpdateOptions) (T, error)) error {
	if equality.Semantic.DeepEqual(have, want) {
		return nil
	}
	written, err := write(ctx, want, metav1.UpdateOptions{})
	if err != nil {
		return fmt.Errorf("update a webhook configuration: %w", err)
	}
	// A write that changed nothing must not bring on another.
	if written.GetResourceVersion() != have.GetResourceVersion() {
		operator.ExpectWrite(ctx, cached.Informer.GetStore(), written)
	}
	return nil
}
