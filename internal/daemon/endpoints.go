package daemon

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"k8s.io/klog/v2"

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

func endpoints(config *configv1.OperatorConfiguration, ready func() error, operators prometheus.Collector) []endpoint {
	probes := http.NewServeMux()
	probes.Handle("GET /healthz", probe(func() error { return nil }))
	probes.Handle("GET /readyz", probe(ready))

	registry := prometheus.NewRegistry()
	registry.MustRegister(operators, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	metrics := http.NewServeMux()
	metrics.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))

	all := []endpoint{
		{key: "server.healthProbes", address: config.Server.HealthProbes, handler: probes},
		{key: "server.metrics", address: config.Server.Metrics, handler: metrics},
	}
	if debugging := config.Debugging; debugging.EnableProfiling {
		profiles := http.NewServeMux()
		profiles.HandleFunc("/debug/pprof/", pprof.Index)
		profiles.HandleFunc("/debug/pprof/profile", pprof.Profile)
		profiles.HandleFunc("/debug/pprof/symbol", pprof.Symbol)
		profiles.HandleFunc("/debug/pprof/trace", pprof.Trace)
		all = append(all, endpoint{key: "debugging", address: configv1.Server{BindAddress: debugging.PprofBindHost, Port: debugging.PprofBindPort}, handler: profiles})
	}
	return all
}

func probe(check func() error) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if err := check(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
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
