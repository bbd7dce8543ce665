package daemon

import (
	"crypto/tls"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"coppice.dev/coppice/internal/registrar"
	"coppice.dev/coppice/pkg/admission"
	configv1 "coppice.dev/coppice/pkg/apis/config/v1alpha1"
	"coppice.dev/coppice/pkg/client/clientset/versioned"
)

// newWebhooks returns the admission server, and what keeps it trusted and registered.
func newWebhooks(server *rest.Config, config *configv1.OperatorConfiguration, namespace string) (endpoint, *registrar.Registrar, error) {
	// The API server paces the requests that lead to these, and waits for the answers.
	// A second limit here would only turn a burst of sets into timeouts.
	server = rest.CopyConfig(server)
	server.QPS, server.WarningHandler = -1, rest.NoWarnings{}
	server.ContentType = runtime.ContentTypeJSON
	coppice, err := versioned.NewForConfig(server)
	if err != nil {
		return endpoint{}, nil, fmt.Errorf("build API clients: %w", err)
	}
	server.ContentType, server.AcceptContentTypes = config.ClientConnection.ContentType, config.ClientConnection.AcceptContentTypes
	kube, err := kubernetes.NewForConfig(server)
	if err != nil {
		return endpoint{}, nil, fmt.Errorf("build API clients: %w", err)
	}

	webhooks := admission.New(admission.Options{Kube: kube, Coppice: coppice, Config: config, Namespace: namespace})
	r, err := registrar.New(registrar.Options{Kube: kube, Server: config.Server.Webhooks, Namespace: namespace, Complete: webhooks.RegisterAuthorizer})
	if err != nil {
		return endpoint{}, nil, err
	}
	return endpoint{
		key: "server.webhooks", address: config.Server.Webhooks.Server, handler: webhooks,
		tls: &tls.Config{GetCertificate: r.GetCertificate},
	}, r, nil
}
