package manager

import (
	"errors"
	"fmt"
	"net/http"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"coppice.dev/coppice/internal/manager/registrar"
	"coppice.dev/coppice/internal/workload/admission"
	"coppice.dev/coppice/manifests"
	configv1 "coppice.dev/coppice/pkg/apis/config/v1alpha1"
	"coppice.dev/coppice/pkg/client/clientset/versioned"
)

// newWebhooks returns the admission handler, and what keeps it trusted and registered.
func newWebhooks(server *rest.Config, config *configv1.OperatorConfiguration, namespace string) (http.Handler, *registrar.Registrar, error) {
	// The API server paces the requests that lead to these, and waits for the answers.
	// A second limit here would only turn a burst of sets into timeouts.
	server = rest.CopyConfig(server)
	server.QPS, server.WarningHandler = -1, rest.NoWarnings{}
	server.ContentType = runtime.ContentTypeJSON
	coppice, err := versioned.NewForConfig(server)
	if err != nil {
		return nil, nil, fmt.Errorf("build API clients: %w", err)
	}
	server.ContentType, server.AcceptContentTypes = config.ClientConnection.ContentType, config.ClientConnection.AcceptContentTypes
	kube, err := kubernetes.NewForConfig(server)
	if err != nil {
		return nil, nil, fmt.Errorf("build API clients: %w", err)
	}

	webhooks := admission.New(admission.Options{Kube: kube, Coppice: coppice, Config: config, Namespace: namespace})
	r, err := registrar.New(registrar.Options{Kube: kube, Server: config.Server.Webhooks, Namespace: namespace, Complete: webhooks.RegisterAuthorizer})
	if err != nil {
		return nil, nil, err
	}
	return webhooks, r, nil
}

// addCertificate gives a process without webhooks the certificate that it was configured with, if any.
// It cannot make one, as it knows neither the name it is called by nor where its callers would find the authority.
func (p *process) addCertificate(config *configv1.OperatorConfiguration) (err error) {
	if config.Server.Webhooks.CertProvisionMode != configv1.CertProvisionModeManual {
		if config.Debugging.EnableProfiling && config.Debugging.RequireToken {
			return errors.New("debugging.requireToken needs TLS: " + giveACertificate)
		}
		return nil
	}
	if p.certificate, err = registrar.NewFileSource(config.Server.Webhooks.ServerCertDir); err != nil {
		return err
	}
	p.services = append(p.services, p.certificate.Start)
	return nil
}

const giveACertificate = "this process has no certificate, so put tls.crt and tls.key in server.webhooks.serverCertDir, " +
	"and set server.webhooks.certProvisionMode to manual"

// whereTLS tells a caller of the plain port where to go.
func (p *process) whereTLS(config *configv1.OperatorConfiguration) string {
	switch port := config.Server.Webhooks.Port; {
	case p.certificate == nil:
		return giveACertificate
	case p.webhooks == nil:
		return fmt.Sprintf("call https:// on port %d of this process", port)
	default:
		return fmt.Sprintf("call https:// on port %d of this process, which the chart's Service %s offers as 8443", port, manifests.ControllerService)
	}
}
