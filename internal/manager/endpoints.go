package manager

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"runtime"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"k8s.io/klog/v2"

	"coppice.dev/coppice/internal/katalog/routes"
	configv1 "coppice.dev/coppice/pkg/apis/config/v1alpha1"
)

// endpoint is an HTTP server, named by its configuration key.
type endpoint struct {
	key     string
	address configv1.Server
	handler http.Handler
	// tls is nil for plain HTTP.
	tls *tls.Config
}

// addEndpoints gives the process its HTTP servers, but for that of the probes, which it returns.
func (p *process) addEndpoints(config *configv1.OperatorConfiguration, own *routes.Server) endpoint {
	registry := prometheus.NewRegistry()
	registry.MustRegister(p.operators(), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	metrics := http.NewServeMux()
	metrics.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	p.services = append(p.services, endpoint{key: "server.metrics", address: config.Server.Metrics, handler: metrics}.serve)

	if config.Debugging.EnableProfiling {
		p.services = append(p.services, p.profiles(config.Debugging, own).serve)
	} else {
		runtime.MemProfileRate = 0 // Nobody could read the samples, which take 2 MiB.
	}

	katalog := p.viaLeader(own)
	if p.certificate != nil {
		secure := http.NewServeMux()
		secure.Handle("/katalog", katalog)
		secure.Handle("/katalog/", katalog)
		if p.webhooks != nil {
			secure.Handle("/", p.webhooks)
		}
		p.services = append(p.services, endpoint{key: "server.webhooks", address: config.Server.Webhooks.Server, handler: secure, tls: p.tlsConfig()}.serve)
	}

	probes := http.NewServeMux()
	probes.Handle("GET /startup", probe(p.started, http.StatusServiceUnavailable))
	for _, suffix := range []string{"", "z"} {
		probes.Handle("GET /health"+suffix, probe(p.healthy, http.StatusInternalServerError))
		probes.Handle("GET /ready"+suffix, probe(p.ready, http.StatusServiceUnavailable))
	}
	probes.Handle("/metrics", metrics)
	probes.Handle("/katalog", katalog)
	probes.Handle("/katalog/", katalog)
	return endpoint{key: "server.healthProbes", address: config.Server.HealthProbes, handler: probes}
}

func (p *process) tlsConfig() *tls.Config {
	return &tls.Config{GetCertificate: p.certificate.GetCertificate}
}

func (p *process) profiles(config configv1.DebuggingConfiguration, guard *routes.Server) endpoint {
	pages := http.NewServeMux()
	pages.HandleFunc("/debug/pprof/", pprof.Index)
	pages.HandleFunc("/debug/pprof/profile", pprof.Profile)
	pages.HandleFunc("/debug/pprof/symbol", pprof.Symbol)
	pages.HandleFunc("/debug/pprof/trace", pprof.Trace)
	profiles := endpoint{key: "debugging", address: configv1.Server{BindAddress: config.PprofBindHost, Port: config.PprofBindPort}, handler: pages}
	if config.RequireToken {
		profiles.handler, profiles.tls = guard.Protect(pages), p.tlsConfig()
	}
	return profiles
}

func probe(check func() error, failure int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if err := check(); err != nil {
			http.Error(w, err.Error(), failure)
			return
		}
		_, _ = fmt.Fprintln(w, "ok") // The prober has hung up, if anything.
	}
}

// serve answers requests until ctx ends, and gives those under way a moment to finish.
func (e endpoint) serve(ctx context.Context) error {
	server := &http.Server{
		Addr:              net.JoinHostPort(e.address.BindAddress, strconv.Itoa(e.address.Port)),
		Handler:           e.handler,
		TLSConfig:         e.tls,
		ReadHeaderTimeout: 10 * time.Second,
		ErrorLog:          klog.NewStandardLogger("INFO"),
	}
	failed := make(chan error, 1)
	go func() {
		if e.tls != nil {
			failed <- server.ListenAndServeTLS("", "")
		} else {
			failed <- server.ListenAndServe()
		}
	}()
	select {
	case err := <-failed:
		return fmt.Errorf("%s: %w", e.key, err)
	case <-ctx.Done():
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		defer cancel()
		_ = server.Shutdown(ctx) // The process exits either way.
		return nil
	}
}
