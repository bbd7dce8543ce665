// Package proxy stands between one program and a sandbox's API server, on a
// loopback port, and spoils the requests that it is told to.
package proxy

import (
	"context"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/rest"
)

// Fault handles a request in place of next, which leads to the API server.
type Fault func(w http.ResponseWriter, r *http.Request, next http.Handler)

// Proxy passes on the client's own credentials, and adds none.
type Proxy struct {
	server   *httptest.Server
	upstream http.Handler

	mu      sync.Mutex
	faults  []*Fault
	watches watches
	// asked and renewed are when the client last read a lease, and wrote one.
	asked, renewed time.Time
}

// Start returns a proxy of the server.
func Start(server *rest.Config) (*Proxy, error) {
	target, err := url.Parse(server.Host)
	if err != nil {
		return nil, err
	}
	anonymous := rest.AnonymousClientConfig(server)
	anonymous.DisableCompression = true
	transport, err := rest.TransportFor(anonymous)
	if err != nil {
		return nil, err
	}
	p := &Proxy{watches: watches{open: map[*http.Request]context.CancelFunc{}}}
	silent := log.New(io.Discard, "", 0)
	p.upstream = &httputil.ReverseProxy{
		Rewrite:        func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport:      transport,
		ErrorLog:       silent,
		ModifyResponse: p.noteLease,
		ErrorHandler:   func(http.ResponseWriter, *http.Request, error) { hangUp() },
	}
	// Clients send their tokens only over TLS.
	p.server = httptest.NewUnstartedServer(http.HandlerFunc(p.serve))
	p.server.EnableHTTP2, p.server.Config.ErrorLog = true, silent
	p.server.StartTLS()
	return p, nil
}

// URL is where the proxy listens.
func (p *Proxy) URL() string { return p.server.URL }

// CA is the certificate to trust it by.
func (p *Proxy) CA() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.server.Certificate().Raw})
}

// Close ends every request.
func (p *Proxy) Close() {
	p.server.Listener.Close()
	p.server.CloseClientConnections()
	p.server.Close()
}

// Inject applies a fault to each request but watches, until lift is called. Faults add up.
func (p *Proxy) Inject(fault Fault) (lift func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.faults = append(slices.Clone(p.faults), &fault)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.faults = slices.DeleteFunc(slices.Clone(p.faults), func(f *Fault) bool { return f == &fault })
	}
}

// Renewed is when the client last wrote a lease, which tells a leader from a standby.
func (p *Proxy) Renewed() time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.renewed
}

// Asked is when the client last read a lease, as a standby keeps doing.
func (p *Proxy) Asked() time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.asked
}

func (p *Proxy) noteLease(response *http.Response) error {
	if !IsLease(response.Request) || response.StatusCode >= http.StatusMultipleChoices {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if response.Request.Method == http.MethodGet {
		p.asked = time.Now()
	} else {
		p.renewed = time.Now()
	}
	return nil
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	if r.URL.Query().Get("watch") == "true" {
		p.serveWatch(w, r)
		return
	}
	p.mu.Lock()
	faults := p.faults
	p.mu.Unlock()
	handler := p.upstream
	for _, fault := range faults {
		next := handler
		handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*fault)(w, r, next) })
	}
	handler.ServeHTTP(w, r)
}

// hangUp ends a request without a reply.
func hangUp() { panic(http.ErrAbortHandler) }

// IsLease matches the requests of leader election.
func IsLease(r *http.Request) bool { return strings.Contains(r.URL.Path, "/leases") }

// IsWrite matches every write but those of leader election.
func IsWrite(r *http.Request) bool { return r.Method != http.MethodGet && !IsLease(r) }

// IsBinding matches the binding of a pod.
func IsBinding(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/binding") }
