package controlcenter

import (
	"context"
	"crypto/rand"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"strconv"
	"time"

	"k8s.io/client-go/rest"
)

const (
	loopback = "127.0.0.1"
	// heartbeat lets the page tell a quiet cluster from a dead connection. See web/feed.js.
	heartbeat = 5 * time.Second
)

//go:embed web
var embedded embed.FS

// Options say what a server shows, and where.
type Options struct {
	// Config has the credentials with which the cluster is read.
	Config *rest.Config
	// Context is what the page calls the cluster.
	Context string
	// Namespace, unless empty, is the only one whose pods and gangs are read.
	Namespace string
	// Runtimes are asked about their operators.
	Runtimes []Runtime
	// Port is 0 for any that is free.
	Port int
}

// Server is a Control Center on a loopback port.
type Server struct {
	options Options
	// secret lasts as long as the port is held: a page that was left open sends it to whoever listens there next.
	secret   string
	cluster  *cluster
	listener net.Listener
	audience audience
}

// Listen takes the port. It does not reach for the cluster.
func Listen(options Options) (*Server, error) {
	cluster, err := connect(options.Config, options.Namespace)
	if err != nil {
		return nil, fmt.Errorf("making clients: %w", err)
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(loopback, strconv.Itoa(options.Port)))
	if err != nil {
		return nil, err
	}
	return &Server{options: options, secret: rand.Text(), cluster: cluster, listener: listener}, nil
}

// Address is what to open in a browser. It includes the secret.
func (s *Server) Address() string {
	return "http://" + s.listener.Addr().String() + "/#secret=" + s.secret
}

// Serve answers until ctx ends.
func (s *Server) Serve(ctx context.Context) error {
	s.audience.start = func() *session { return s.startSession(ctx) }
	web, err := fs.Sub(embedded, "web")
	if err != nil {
		return err
	}
	routes := http.NewServeMux()
	routes.Handle("GET /", http.FileServerFS(web))
	routes.Handle("GET /api/feed", withSecret(s.secret, s.serveFeed))
	routes.Handle("GET /api/pods", withSecret(s.secret, s.servePods))

	server := &http.Server{Handler: sameOrigin(routes), ReadHeaderTimeout: 10 * time.Second}
	// Feeds never end, so there is nothing to wait for.
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// serveFeed writes a line of JSON for each change, with the sections that changed.
// Server-sent events would do, if a browser could add a header to their request.
func (s *Server) serveFeed(w http.ResponseWriter, r *http.Request) {
	session, leave := s.audience.join()
	defer leave()
	w.Header().Set("Content-Type", "application/x-ndjson")
	lines, connection := json.NewEncoder(w), http.NewResponseController(w)
	for sent := 0; r.Context().Err() == nil; {
		news, version, changed := session.board.since(sent)
		if lines.Encode(news) != nil || connection.Flush() != nil || r.Method == http.MethodHead {
			return
		}
		sent = version
		select {
		case <-changed:
		case <-time.After(heartbeat):
		case <-r.Context().Done():
		}
	}
}

// servePods lists the pods of ?host=NAME or ?gang=ID.
func (s *Server) servePods(w http.ResponseWriter, r *http.Request) {
	session, leave := s.audience.join()
	defer leave()
	v, query := session.view.Load(), r.URL.Query()
	pods := v.PodsOn(query.Get("host"))
	if query.Has("gang") {
		pods = v.PodsOf(query.Get("gang"))
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(pods) // The page has gone, if anything.
}
