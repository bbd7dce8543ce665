package oncop

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"golang.org/x/sync/singleflight"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

const (
	timeout  = 5 * time.Second
	maxReply = 1 << 20
	// A failure is remembered, or a dead source would hold every worker for the timeout.
	rememberFailure = 10 * time.Second
)

// A Client reads other processes, and keeps their replies for a while.
type Client struct {
	http    *http.Client
	replies *utilcache.Expiring
	flights singleflight.Group
}

// AuthoritiesVariable is the environment variable with the certificates to trust beside the system's, as PEM.
const AuthoritiesVariable = "COPPICE_KATALOG_CA"

// Authorities returns those that a Client trusts, or nil for the system's alone.
func Authorities() (*x509.CertPool, error) {
	given := strings.TrimSpace(os.Getenv(AuthoritiesVariable))
	if given == "" {
		return nil, nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if !roots.AppendCertsFromPEM([]byte(given)) {
		return nil, fmt.Errorf("%s has no certificate: set it to the text of one or more, as PEM, and not to a file's name", AuthoritiesVariable)
	}
	return roots, nil
}

// NewClient returns a client with nothing cached.
func NewClient() *Client {
	roots, _ := Authorities() // A process refuses to start with that error.
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{RootCAs: roots}, IdleConnTimeout: time.Minute}
	return &Client{replies: utilcache.NewExpiring(), http: &http.Client{
		Timeout: timeout, Transport: transport,
		// The Katalog's author chose the host, and nobody else does.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// A Request is for one route.
type Request struct {
	URL, Token string
	// MaxAge is how long the reply may be used for.
	MaxAge time.Duration
}

type outcome struct {
	body []byte
	err  error
}

// Get returns the fields of the reply, or nil if there is no such thing. Its errors do not
// quote the reply, the token or the URL's query.
func (c *Client) Get(ctx context.Context, request Request) (map[string]any, error) {
	result, cached := c.replies.Get(request)
	if !cached {
		flight := c.flights.DoChan(fmt.Sprint(request), func() (any, error) {
			if result, landed := c.replies.Get(request); landed {
				return result, nil
			}
			// Others wait for this request too.
			body, err := c.fetch(context.WithoutCancel(ctx), request)
			if err != nil {
				c.replies.Set(request, outcome{err: err}, min(request.MaxAge, rememberFailure))
			} else {
				c.replies.Set(request, outcome{body: body}, request.MaxAge)
			}
			return outcome{body, err}, nil
		})
		select {
		case landed := <-flight:
			result = landed.Val
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	reply := result.(outcome)
	if reply.body == nil {
		return nil, reply.err
	}
	var fields map[string]any
	if utiljson.Unmarshal(reply.body, &fields) != nil || fields == nil {
		return nil, errors.New("the reply is not a JSON object")
	}
	return fields, nil
}

func (c *Client) fetch(ctx context.Context, request Request) ([]byte, error) {
	get, err := http.NewRequestWithContext(ctx, http.MethodGet, request.URL, nil)
	if err != nil {
		return nil, errors.New("the URL is not valid")
	}
	if request.Token != "" {
		// To ask without it would be no better: some servers then say that there is no such thing.
		if get.URL.Scheme != "https" {
			return nil, fmt.Errorf("the token for %s would travel in the clear: give the source an https:// URL, or no token", get.URL.Host)
		}
		get.Header.Set("Authorization", "Bearer "+request.Token)
	}
	response, err := c.http.Do(get)
	if _, unknown := errors.AsType[x509.UnknownAuthorityError](err); unknown {
		return nil, fmt.Errorf("the certificate of %s is not trusted: add its authority to %s", get.URL.Host, AuthoritiesVariable)
	}
	if failure, ok := errors.AsType[*url.Error](err); ok && failure.Timeout() {
		return nil, fmt.Errorf("%s did not answer within %s", get.URL.Host, timeout)
	} else if ok {
		return nil, fmt.Errorf("%s cannot be reached: %w", get.URL.Host, failure.Err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReply+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("the reply of %s broke off", get.URL.Host)
	case len(body) > maxReply:
		return nil, fmt.Errorf("the reply of %s is over 1 MiB", get.URL.Host)
	case response.StatusCode == http.StatusNotFound:
		return nil, nil
	case response.StatusCode == http.StatusOK, response.StatusCode == http.StatusServiceUnavailable && reportsHealth(body):
		return append([]byte{}, body...), nil
	case response.StatusCode == http.StatusForbidden && get.URL.Scheme != "https":
		return nil, fmt.Errorf("%s answered 403 Forbidden: a route that needs a token also needs an https:// URL", get.URL.Host)
	default:
		return nil, fmt.Errorf("%s answered %d %s", get.URL.Host, response.StatusCode, http.StatusText(response.StatusCode))
	}
}

// reportsHealth tells an operator that says it is unwell from a server that cannot say anything.
func reportsHealth(body []byte) bool {
	var reply struct {
		Healthy *bool `json:"healthy"`
	}
	return utiljson.Unmarshal(body, &reply) == nil && reply.Healthy != nil
}
