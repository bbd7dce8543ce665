package routes

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/kubernetes"
)

const (
	rememberFor   = 10 * time.Second
	reviewTimeout = 5 * time.Second
)

// A guard asks the API server who a caller is and what they may do. The delegating filters of
// k8s.io/apiserver do the same, but would bring CEL and gRPC into a controller that is meant to be small.
type guard struct {
	kube            kubernetes.Interface
	token, whereTLS string
	// verdicts maps a question to its error, which may be nil.
	verdicts *utilcache.LRUExpireCache
}

type question struct {
	token    [sha256.Size]byte
	resource authorizationv1.ResourceAttributes
	path     string
}

func newGuard(options Options) *guard {
	return &guard{kube: options.Kube, token: options.Token, whereTLS: options.WhereTLS, verdicts: utilcache.NewLRUExpireCache(1024)}
}

func (g *guard) allow(request *http.Request, resource authorizationv1.ResourceAttributes) error {
	return g.ask(request, question{resource: resource})
}

func (g *guard) allowPath(request *http.Request) error {
	return g.ask(request, question{path: request.URL.Path})
}

// BearerToken is empty if the request has none.
func BearerToken(request *http.Request) string {
	if scheme, token, _ := strings.Cut(request.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

// needTLS is no redirect, which clients would follow and so go on sending their tokens in the clear first.
func (g *guard) needTLS() error {
	return refuse(http.StatusForbidden, "tokens, and the routes that need one, are for TLS only: %s", g.whereTLS)
}

func (g *guard) ask(request *http.Request, q question) error {
	if request.TLS == nil {
		return g.needTLS()
	}
	token := BearerToken(request)
	if token == "" {
		return refuse(http.StatusUnauthorized, "this route needs the header Authorization: Bearer TOKEN, such as `kubectl create token` prints")
	}
	q.token = sha256.Sum256([]byte(token))
	if own := sha256.Sum256([]byte(g.token)); subtle.ConstantTimeCompare(own[:], q.token[:]) == 1 {
		return nil
	}
	if verdict, ok := g.verdicts.Get(q); ok {
		err, _ := verdict.(error)
		return err
	}
	ctx, cancel := context.WithTimeout(request.Context(), reviewTimeout)
	defer cancel()
	err := g.review(ctx, token, q)
	if _, refused := errors.AsType[*refusal](err); refused || err == nil {
		g.verdicts.Add(q, err, rememberFor)
	}
	return err
}

func (g *guard) review(ctx context.Context, token string, q question) error {
	who, err := g.kube.AuthenticationV1().TokenReviews().Create(ctx, &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token}}, metav1.CreateOptions{})
	if err != nil {
		return fmt.Errorf("cannot check the token: %w", err)
	}
	if !who.Status.Authenticated {
		return refuse(http.StatusUnauthorized, "the token is not valid")
	}
	user := who.Status.User
	access := authorizationv1.SubjectAccessReviewSpec{User: user.Username, UID: user.UID, Groups: user.Groups, Extra: map[string]authorizationv1.ExtraValue{}}
	for key, values := range user.Extra {
		access.Extra[key] = authorizationv1.ExtraValue(values)
	}
	action := "get " + q.path
	if q.path != "" {
		access.NonResourceAttributes = &authorizationv1.NonResourceAttributes{Verb: "get", Path: q.path}
	} else {
		access.ResourceAttributes, action = &q.resource, q.resource.Verb+" "+q.resource.Resource
	}
	verdict, err := g.kube.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{Spec: access}, metav1.CreateOptions{})
	if err != nil {
		return fmt.Errorf("cannot check the caller's rights: %w", err)
	}
	if !verdict.Status.Allowed {
		return refuse(http.StatusForbidden, "%s may not %s", user.Username, action)
	}
	return nil
}
