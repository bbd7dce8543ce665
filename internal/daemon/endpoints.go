package daemon

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	configv1 "coppice.dev/coppice/pkg/apis/config/v1alpha1"
)

// endpoint is an HTTP server, named by its configuration key.
type endpoint struct {
	key     string
	address configv1.Server
	handler http.Handler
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
		{"server.healthProbes", config.Server.HealthProbes, probes},
		{"server.metrics", config.Server.Metrics, metrics},
	}
	if debugging := config.Debugging; debugging.EnableProfiling {
		profiles := http.NewServeMux()
		profiles.HandleFunc("/debug/pprof/", pprof.Index)
		profiles.HandleFunc("/debug/pprof/profile", pprof.Profile)
		profiles.HandleFunc("/debug/pprof/symbol", pprof.Symbol)
		profiles.HandleFunc("/debug/pprof/trace", pprof.Trace)
		all = append(all, endpoint{"debugging", configv1.Server{BindAddress: debugging.PprofBindHost, Port: debugging.PprofBindPort}, profiles})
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

// serve answers requests until ctx ends.
func (e endpoint) serve(ctx context.Context) error {
	server := &http.Server{
		Addr:              net.JoinHostPort(e.address.BindAddress, strconv.Itoa(e.address.Port)),
		Handler:           e.handler,
		ReadHeaderTimeout: 10 * time.Second,
	}
	context.AfterFunc(ctx, func() { _ = server.Close() }) // The process is exiting.
	if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("%s: %w", e.key, err)
	}
	return nil
}
