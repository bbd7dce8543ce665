package harness

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"coppice.dev/coppice/internal/sandbox"
	"coppice.dev/coppice/internal/sandbox/process"
	"coppice.dev/coppice/manifests"
)

// URL is that of one of the sandbox's listeners, such as [sandbox.Controller].
func (c *Cluster) URL(scheme, listener string) (string, error) {
	state, err := c.Dir.Load()
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%s://127.0.0.1:%d", scheme, state.Ports[listener]), nil
}

// Client trusts the sandbox's certificate and the controller's own. It sends the token, unless that is empty.
func (c *Cluster) Client(ctx context.Context, token string) (*http.Client, error) {
	config := rest.AnonymousClientConfig(c.Config)
	config.BearerToken = token
	ours := metav1.ListOptions{FieldSelector: metav1.ObjectNameField + "=" + manifests.WebhookConfiguration}
	installed, err := c.Kube.AdmissionregistrationV1().ValidatingWebhookConfigurations().List(ctx, ours)
	if err != nil {
		return nil, err
	}
	for _, validating := range installed.Items {
		config.CAData = slices.Concat(config.CAData, validating.Webhooks[0].ClientConfig.CABundle)
	}
	return rest.HTTPClientFor(config)
}

// Profile returns a pprof page, such as "heap?gc=1", of [sandbox.Scheduler] or [sandbox.Controller].
func (c *Cluster) Profile(ctx context.Context, program, page string) ([]byte, error) {
	listener := program
	if program == sandbox.Controller {
		listener = sandbox.ControllerProfiling
	}
	server, err := c.URL("https", listener)
	if err != nil {
		return nil, err
	}
	client, err := c.Client(ctx, c.Config.BearerToken)
	if err != nil {
		return nil, err
	}
	data, err := process.Get(ctx, client, server+"/debug/pprof/"+page)
	if err != nil {
		return nil, fmt.Errorf("profiling the %s: %w", program, err)
	}
	return data, nil
}
