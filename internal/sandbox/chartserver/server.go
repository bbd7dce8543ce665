// Package chartserver serves Helm charts on a loopback address, as an HTTP
// repository and as an OCI registry at once, for the sandbox and for tests.
//
// Both are read-only views of one catalog in memory, so they always agree.
package chartserver

import (
	"cmp"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"time"
)

// Options say where a Server listens and what it demands of clients.
type Options struct {
	// Address defaults to 127.0.0.1:0.
	Address string
	// Username and Password turn on basic authentication.
	Username, Password string
	// TLS serves HTTPS, with a CA of the server's own.
	TLS bool
	// ClientCert demands a client certificate too. It implies TLS.
	ClientCert bool
}

// A Server is safe for concurrent use.
type Server struct {
	http            *http.Server
	scheme, address string
	secret          map[string][]byte
	stopped         chan struct{}
	catalog         catalog
}

// Start returns a Server that is listening and has no charts.
func Start(options Options) (*Server, error) {
	listener, err := net.Listen("tcp", cmp.Or(options.Address, "127.0.0.1:0"))
	if err != nil {
		return nil, fmt.Errorf("starting the chart server: %w", err)
	}
	s := &Server{scheme: "http", address: listener.Addr().String(), secret: map[string][]byte{}, stopped: make(chan struct{})}
	if options.TLS || options.ClientCert {
		secured, err := s.secure(listener, options.ClientCert)
		if err != nil {
			listener.Close()
			return nil, fmt.Errorf("making the chart server's certificates: %w", err)
		}
		s.scheme, listener = "https", secured
	}
	handler := s.routes()
	if options.Username != "" || options.Password != "" {
		s.secret["username"], s.secret["password"] = []byte(options.Username), []byte(options.Password)
		handler = withBasicAuth(handler, options.Username, options.Password)
	}
	// Tests fail handshakes on purpose, so those are not logged.
	s.http = &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	go func() {
		defer close(s.stopped)
		_ = s.http.Serve(listener) // It ends with Close.
	}()
	return s, nil
}

// Close drops all connections and frees the port.
func (s *Server) Close() {
	_ = s.http.Close()
	<-s.stopped
}

// RepositoryURL is the folder that holds index.yaml.
func (s *Server) RepositoryURL() string { return s.scheme + "://" + s.address + "/charts" }

// RegistryURL is what precedes a chart's name in an OCI reference.
func (s *Server) RegistryURL() string { return "oci://" + s.address + "/charts" }

// Secret is the data of a Secret that lets a client in: those of username,
// password, ca.crt, tls.crt and tls.key that apply.
func (s *Server) Secret() map[string][]byte { return maps.Clone(s.secret) }

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /charts/index.yaml", s.serveIndex)
	mux.HandleFunc("GET /charts/{file}", s.serveArchive)
	mux.HandleFunc("GET /v2/{$}", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /v2/charts/{name}/tags/list", s.serveTags)
	mux.HandleFunc("GET /v2/charts/{name}/manifests/{reference}", s.serveManifest)
	mux.HandleFunc("GET /v2/charts/{name}/blobs/{digest}", s.serveBlob)
	return mux
}

func withBasicAuth(next http.Handler, username, password string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if u, p, _ := r.BasicAuth(); u != username || p != password {
			w.Header().Set("WWW-Authenticate", `Basic realm="charts"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}
