// Package routes serves /katalog, for the operators of Katalogs and the built-in ones alike.
// Health is open to all. Whatever shows resources or a Katalog's text needs authorization, and so TLS.
package routes

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"coppice.dev/coppice/internal/katalog/oncop"
	"coppice.dev/coppice/internal/katalog/spec"
	"coppice.dev/coppice/internal/version"
	"coppice.dev/coppice/internal/yamlfile"
)

// An Operator is what the routes need of one.
type Operator interface {
	Describe() oncop.Operator
	// Resource is empty if it has no resources.
	Resource() (resource schema.GroupResource, namespaced bool)
	List(ctx context.Context, visit func(*unstructured.Unstructured)) error
	// Get returns nil if there is no such resource.
	Get(ctx context.Context, name cache.ObjectName) (*Family, error)
	// Declaration returns its entry, as written and expanded, for encoding as JSON.
	Declaration() (raw, enriched any)
}

// A Family is a resource and its children, by the plural of their kind.
type Family struct {
	Resource *unstructured.Unstructured
	Children map[string][]*unstructured.Unstructured
	HideSpec bool
}

// Options say what to serve.
type Options struct {
	Operators []Operator
	// Katalogs may have none.
	Katalogs *spec.Set
	Kube     kubernetes.Interface
	// Kinds gives the resource of each child, for checking rights to it.
	Kinds meta.RESTMapper
	// WhereTLS is the advice for a caller who needs TLS and came without.
	WhereTLS string
	// Token, if not empty, opens every route.
	Token string
	// Ready and Leader report the state of the process.
	Ready, Leader func() bool
}

// A Server handles /katalog and all below it.
type Server struct {
	Options
	mux   *http.ServeMux
	names []string
	guard *guard
}

// A refusal is an error with a status other than 503.
type refusal struct {
	status  int
	message string
}

func (r *refusal) Error() string { return r.message }

func refuse(status int, format string, args ...any) error {
	return &refusal{status, fmt.Sprintf(format, args...)}
}

// A route returns its reply, for encoding as JSON.
type route func(*http.Request) (reply any, status int, err error)

func (serve route) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	reply, status, err := serve(request)
	if err != nil {
		reply, status = oncop.Refusal{Error: err.Error()}, http.StatusServiceUnavailable
		if refused, ok := errors.AsType[*refusal](err); ok {
			status = refused.status
		}
	}
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(reply) // The caller has hung up, if anything.
}

func answer(err error) route {
	return func(*http.Request) (any, int, error) { return nil, 0, err }
}

// New returns a Server, which may listen both with and without TLS.
func New(options Options) *Server {
	mux := http.NewServeMux()
	s := &Server{Options: options, mux: mux, guard: newGuard(options)}
	for _, operator := range s.Operators {
		s.names = append(s.names, operator.Describe().Name)
	}
	mux.Handle("GET /katalog", route(s.overview))
	mux.Handle("GET /katalog/{$}", route(s.overview))
	mux.Handle("GET /katalog/raw", route(s.katalogs))
	mux.Handle("GET /katalog/enriched", route(s.katalogs))
	mux.Handle("GET /katalog/{crd}", s.about(s.info))
	mux.Handle("GET /katalog/{crd}/health", s.about(s.health))
	mux.Handle("GET /katalog/{crd}/raw", s.about(s.declaration))
	mux.Handle("GET /katalog/{crd}/enriched", s.about(s.declaration))
	mux.Handle("GET /katalog/{crd}/cr", s.about(s.list))
	mux.Handle("GET /katalog/{crd}/cr/{resource...}", s.about(s.resource))
	return s
}

// ServeHTTP refuses a token that came in the clear on any route, so that its sender finds out.
func (s *Server) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if request.TLS == nil && BearerToken(request) != "" {
		answer(s.guard.needTLS()).ServeHTTP(w, request)
		return
	}
	s.mux.ServeHTTP(w, request)
}

// Protect keeps other pages to callers who may get their path. The token that opens every route opens none of them.
func (s *Server) Protect(pages http.Handler) http.Handler {
	guard := newGuard(Options{Kube: s.Kube, WhereTLS: s.WhereTLS})
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if err := guard.allowPath(request); err != nil {
			answer(err).ServeHTTP(w, request)
			return
		}
		pages.ServeHTTP(w, request)
	})
}

// about makes a route of one that concerns the operator in its path.
func (s *Server) about(serve func(*http.Request, Operator) (any, int, error)) route {
	return func(request *http.Request) (any, int, error) {
		name := request.PathValue("crd")
		i := slices.Index(s.names, name)
		if i < 0 {
			return nil, 0, refuse(http.StatusNotFound, "there is no operator %.80q: %s", name, yamlfile.Suggest(fmt.Sprintf("%.80s", name), s.names))
		}
		return serve(request, s.Operators[i])
	}
}

var placeInKatalog = regexp.MustCompile(`^(?:[\w.-]+/)*([\w.-]+:\d+: [\w.\[\]-]+: )`)

// withhold keeps of an error only its place in the Katalog, if it begins with one.
func withhold(failure string) string {
	const rest = "a reconcile failed: the controller's log says why"
	if match := placeInKatalog.FindStringSubmatch(failure); match != nil {
		return match[1] + rest
	}
	return rest
}

// describe shows the last error only to those who may see the resources, whose names and values it quotes.
func (s *Server) describe(request *http.Request, operator Operator) oncop.Operator {
	described := operator.Describe()
	described.Leader = s.Leader()
	if described.LastError != "" && s.allow(request, operator, "list", cache.ObjectName{}) != nil {
		described.LastError = withhold(described.LastError)
	}
	return described
}

func (s *Server) info(request *http.Request, operator Operator) (any, int, error) {
	return s.describe(request, operator), http.StatusOK, nil
}

func (s *Server) health(request *http.Request, operator Operator) (any, int, error) {
	health := s.describe(request, operator).Health
	return health, health.Status, nil
}

func (s *Server) overview(request *http.Request) (any, int, error) {
	all := oncop.Overview{
		Name: "coppice", Version: version.String(), Ready: s.Ready(), Leader: s.Leader(), Operators: []oncop.Operator{},
		TotalEnabled: len(s.Operators), Total: len(s.Operators) + len(s.Katalogs.All()) - len(s.Katalogs.Operators),
	}
	if len(s.Katalogs.Katalogs) > 0 {
		first := s.Katalogs.Katalogs[0].Metadata
		all.Name, all.Version = first.Name, cmp.Or(first.Version, all.Version)
	}
	var reasons []string
	for _, operator := range s.Operators {
		described := s.describe(request, operator)
		switch all.Operators = append(all.Operators, described); described.State {
		case oncop.Healthy:
			all.StatusCounts.Healthy++
		case oncop.Pending:
			all.StatusCounts.Pending++
		case oncop.Degraded:
			reasons = append(reasons, described.Name+": "+described.Reason)
		}
	}
	all.StatusCounts.Degraded, all.TotalDegraded, all.DegradedReason = len(reasons), len(reasons), strings.Join(reasons, "; ")
	if all.Healthy, all.Status = len(reasons) == 0, http.StatusOK; !all.Healthy {
		all.Status = http.StatusServiceUnavailable
	}
	return all, all.Status, nil
}
