package forecast

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
)

// still shows informers a cluster that does not change, and lets nothing change it.
//
// An informer retries for ever. So a list that is forbidden, or that the server is too old
// to have, comes back empty, and any other failure ends the forecast.
type still struct {
	fail context.CancelCauseFunc

	mu        sync.Mutex
	forbidden map[string]bool // by resource
}

var errReadOnly = errors.New("a forecast only reads")

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func (s *still) wrap(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		switch query := request.URL.Query(); {
		case request.Method != http.MethodGet:
			return nil, errReadOnly
		case query.Has("sendInitialEvents"):
			return status(request, http.StatusBadRequest, "Failure"), nil // The informer falls back on a list.
		case query.Has("watch"):
			<-request.Context().Done()
			return nil, request.Context().Err()
		default:
			return s.read(next, request)
		}
	})
}

func (s *still) read(next http.RoundTripper, request *http.Request) (*http.Response, error) {
	resource := path.Base(request.URL.Path)
	response, err := next.RoundTrip(request)
	if err != nil {
		s.fail(fmt.Errorf("reading from %s: %w", request.URL.Host, err))
		return nil, err
	}
	// Discovery has a query too if there is a timeout, but never a resourceVersion.
	isList := request.URL.Query().Has("resourceVersion")
	switch code := response.StatusCode; {
	case isList && (code == http.StatusForbidden || code == http.StatusNotFound):
		s.mu.Lock()
		defer s.mu.Unlock()
		if code == http.StatusForbidden {
			s.forbidden[resource] = true
		}
		response.Body.Close()
		return status(request, http.StatusOK, "Success"), nil
	case code >= http.StatusBadRequest && code != http.StatusNotFound && code != http.StatusTooManyRequests:
		s.fail(fmt.Errorf("reading %s: the API server answered %s", request.URL.Path, response.Status))
	}
	return response, nil
}

// status is an answer that every client can decode. On success it leaves its list empty.
func status(request *http.Request, code int, outcome string) *http.Response {
	body := fmt.Sprintf(`{"apiVersion": "v1", "kind": "Status", "status": %q, "code": %d}`, outcome, code)
	return &http.Response{
		Request: request, StatusCode: code,
		Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(strings.NewReader(body)),
	}
}

func (s *still) unseen() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.forbidden))
}
