package sandbox

import (
	"context"
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
	registrationapply "k8s.io/client-go/applyconfigurations/admissionregistration/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"coppice.dev/coppice/internal/sandbox/apply"
	"coppice.dev/coppice/internal/sandbox/installer"
	"coppice.dev/coppice/manifests"
	configv1 "coppice.dev/coppice/pkg/apis/config/v1alpha1"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
	"coppice.dev/coppice/pkg/client/clientset/versioned"
)

// InstallWebhooks applies the shipped webhook configurations with a URL in place of
// their Service, which no pod stands behind here. caBundle is nil in auto mode.
func InstallWebhooks(ctx context.Context, client kubernetes.Interface, baseURL string, caBundle []byte) error {
	var mutating registrationapply.MutatingWebhookConfigurationApplyConfiguration
	var validating registrationapply.ValidatingWebhookConfigurationApplyConfiguration
	shipped, err := installer.Render(ctx, "crds: {enabled: false}", "webhooks.yaml")
	if err != nil {
		return err
	}
	documents := yaml.NewYAMLToJSONDecoder(strings.NewReader(shipped))
	if err := errors.Join(documents.Decode(&mutating), documents.Decode(&validating)); err != nil {
		return err
	}
	redirect := func(target *registrationapply.WebhookClientConfigApplyConfiguration) {
		target.URL, target.Service, target.CABundle = new(baseURL+*target.Service.Path), nil, caBundle
	}
	for _, webhook := range mutating.Webhooks {
		redirect(webhook.ClientConfig)
	}
	for _, webhook := range validating.Webhooks {
		redirect(webhook.ClientConfig)
	}
	api, options := client.AdmissionregistrationV1(), metav1.ApplyOptions{FieldManager: apply.FieldManager, Force: true}
	_, mutatingErr := api.MutatingWebhookConfigurations().Apply(ctx, &mutating, options)
	_, validatingErr := api.ValidatingWebhookConfigurations().Apply(ctx, &validating, options)
	return errors.Join(mutatingErr, validatingErr)
}

// installWebhooks takes them out again if a resumed cluster has no controller to answer.
func (s *Sandbox) installWebhooks(ctx context.Context) error {
	if s.options.runs(Controller) {
		var caBundle []byte
		if s.certMode == configv1.CertProvisionModeManual {
			caBundle = s.Config.CAData
		}
		return InstallWebhooks(ctx, s.client, s.url("https", ControllerWebhooks), caBundle)
	}
	return RemoveWebhooks(ctx, s.client)
}

// RemoveWebhooks deletes the webhook configurations, if they exist.
func RemoveWebhooks(ctx context.Context, client kubernetes.Interface) error {
	api, ours := client.AdmissionregistrationV1(), metav1.ListOptions{FieldSelector: metav1.ObjectNameField + "=" + manifests.WebhookConfiguration}
	return errors.Join(
		api.MutatingWebhookConfigurations().DeleteCollection(ctx, metav1.DeleteOptions{}, ours),
		api.ValidatingWebhookConfigurations().DeleteCollection(ctx, metav1.DeleteOptions{}, ours))
}

// awaitWebhooks covers the moment that the API server takes to notice a configuration.
func (s *Sandbox) awaitWebhooks(ctx context.Context) error {
	if !s.options.runs(Controller) {
		return nil
	}
	return waitFor(ctx, "the webhooks", func(ctx context.Context) error { return ProbeWebhooks(ctx, s.Config) })
}

// ProbeWebhooks returns nil if the API server calls the defaulter and the validator.
func ProbeWebhooks(ctx context.Context, server *rest.Config) error {
	server = rest.CopyConfig(server)
	server.WarningHandler = rest.NoWarnings{}
	client, err := versioned.NewForConfig(server)
	if err != nil {
		return err
	}
	sets, dryRun := client.GroveV1alpha1().PodCliqueSets(manifests.Namespace), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
	set := &grovev1.PodCliqueSet{ObjectMeta: metav1.ObjectMeta{GenerateName: "probe-"}}
	set.Spec.Template.Cliques = []grovev1.PodCliqueTemplateSpec{{Name: "a", Spec: grovev1.PodCliqueSpec{
		Replicas: 1,
		PodSpec:  corev1.PodSpec{Containers: []corev1.Container{{Name: "a", Image: "example.invalid/probe"}}},
	}}}
	switch defaulted, err := sets.Create(ctx, set, dryRun); {
	case err != nil:
		return err
	case defaulted.Spec.Template.Cliques[0].Spec.MinAvailable == nil:
		return errors.New("a set was not defaulted")
	}
	// Only the validator notices this.
	set.Spec.Template.Cliques[0].Spec.PodSpec.Containers[0].Image = ""
	if _, err := sets.Create(ctx, set, dryRun); !apierrors.IsInvalid(err) {
		return errors.Join(errors.New("an invalid set was not refused as such"), err)
	}
	return nil
}
