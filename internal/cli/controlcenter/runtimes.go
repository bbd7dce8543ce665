package controlcenter

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"coppice.dev/coppice/internal/cli/controlcenter/view"
	"coppice.dev/coppice/internal/katalog/oncop"
	"coppice.dev/coppice/manifests"
)

const (
	katalogPort  = "katalog"
	katalogRoute = "/katalog"

	askTimeout = 5 * time.Second
	maxReply   = 8 << 20
)

// Runtime is a process that serves /katalog.
type Runtime struct {
	source string
	url    string
	client *http.Client
}

// RuntimeAt is one that is reached directly. It gets none of the cluster's credentials.
func RuntimeAt(address string) (Runtime, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return Runtime{}, fmt.Errorf("%q is not a runtime's URL: write one such as http://127.0.0.1:8080", address)
	}
	if u.User != nil && u.Scheme != "https" {
		return Runtime{}, fmt.Errorf("the credentials for %s would travel in the clear: use https://, or leave them out", u.Host)
	}
	u.Path = strings.TrimSuffix(strings.TrimSuffix(u.Path, "/"), katalogRoute)
	shown := url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}
	return Runtime{source: shown.String(), url: u.JoinPath(katalogRoute).String(), client: clientOver(http.DefaultTransport)}, nil
}

// ControllerIn is Coppice's controller, reached through the API server's service proxy,
// which keeps the caller's credentials to itself.
func ControllerIn(config *rest.Config, namespace string) (Runtime, error) {
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return Runtime{}, err
	}
	transport, err := rest.TransportFor(config)
	if err != nil {
		return Runtime{}, err
	}
	return Runtime{
		source: "Service " + namespace + "/" + manifests.ControllerService,
		url:    server.JoinPath("api/v1/namespaces", namespace, "services", manifests.ControllerService+":"+katalogPort, "proxy", katalogRoute).String(),
		client: clientOver(transport),
	}, nil
}

// clientOver follows no redirect, since the transport would add its credentials wherever that led.
func clientOver(transport http.RoundTripper) *http.Client {
	return &http.Client{
		Transport:     transport,
		Timeout:       askTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

func askAll(ctx context.Context, runtimes []Runtime) []view.Runtime {
	answers := make([]view.Runtime, len(runtimes))
	var asking sync.WaitGroup
	for i, runtime := range runtimes {
		asking.Go(func() {
			if overview, err := runtime.ask(ctx); err != nil {
				answers[i] = view.Runtime{Source: runtime.source, Problem: err.Error()}
			} else {
				answers[i] = view.SummarizeRuntime(runtime.source, overview)
			}
		})
	}
	asking.Wait()
	return answers
}

func (r Runtime) ask(ctx context.Context) (*oncop.Overview, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.url, nil)
	if err != nil {
		return nil, err
	}
	response, err := r.client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err // The page has the address already.
	}
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
	if err != nil {
		return nil, err
	}

	// The status code settles nothing: a degraded runtime and a proxy with no backend both say 503.
	var refusal metav1.Status
	if json.Unmarshal(body, &refusal) == nil && refusal.Kind == "Status" {
		return nil, errors.New(refusal.Message)
	}
	var overview oncop.Overview
	if json.Unmarshal(body, &overview) != nil || overview.Status == 0 {
		return nil, fmt.Errorf("it answered %s, with no overview of operators", response.Status)
	}
	return &overview, nil
}
