package controlcenter

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/rest"

	"coppice.dev/coppice/internal/cli/controlcenter/view"
)

func TestAskingTheController(t *testing.T) {
	for name, test := range map[string]struct {
		code int
		body string
		want view.Runtime
	}{
		"healthy": {
			code: 200,
			body: `{"name": "c", "status": 200, "isKonductor": true, "crds": [{"name": "a", "state": "healthy", "lastError": "long ago",
				"workers": {"current": 4, "busy": 1}, "queue": {"depth": 7, "maxQueueDepth": 9}}]}`,
			want: view.Runtime{Name: "c", Leader: true, Operators: []view.Operator{{Name: "a", State: "healthy", Workers: 4, Busy: 1, Queued: 7, QueueLimit: 9}}},
		},
		"a degraded operator comes first": {
			code: 503,
			body: `{"status": 503, "crds": [{"name": "a", "state": "healthy"}, {"name": "b", "state": "degraded", "lastError": "boom"}]}`,
			want: view.Runtime{Operators: []view.Operator{{Name: "b", State: "degraded", Reason: "boom"}, {Name: "a", State: "healthy"}}},
		},
		"the proxy's own 503": {
			code: 503, body: `{"kind": "Status", "status": "Failure", "message": "no endpoints available"}`,
			want: view.Runtime{Problem: "no endpoints available"},
		},
		"something else's JSON": {code: 200, body: `{}`, want: view.Runtime{Problem: "it answered 200 OK, with no overview of operators"}},
		"a redirect":            {code: 302, want: view.Runtime{Problem: "it answered 302 Found, with no overview of operators"}},
	} {
		t.Run(name, func(t *testing.T) {
			proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				const path = "/prefix/api/v1/namespaces/ns/services/coppice-controller:katalog/proxy/katalog"
				if r.URL.Path != path || r.Header.Get("Authorization") != "Bearer token" {
					t.Errorf("got a request for %s with the headers %v", r.URL, r.Header)
				}
				w.Header().Set("Location", "/elsewhere")
				w.WriteHeader(test.code)
				fmt.Fprint(w, test.body)
			}))
			defer proxy.Close()
			controller, err := ControllerIn(&rest.Config{Host: proxy.URL + "/prefix", BearerToken: "token"}, "ns")
			if err != nil {
				t.Fatal(err)
			}
			test.want.Source = "Service ns/coppice-controller"
			if diff := cmp.Diff([]view.Runtime{test.want}, askAll(t.Context(), []Runtime{controller})); diff != "" {
				t.Errorf("runtimes (-want +got):\n%s", diff)
			}
		})
	}
}

func TestRuntimeAt(t *testing.T) {
	for address, want := range map[string]struct{ url, source string }{
		"http://example.invalid:8080":              {"http://example.invalid:8080/katalog", "http://example.invalid:8080"},
		"https://example.invalid/a/katalog/":       {"https://example.invalid/a/katalog", "https://example.invalid/a"},
		"https://me:secret@example.invalid?key=42": {"https://me:secret@example.invalid/katalog?key=42", "https://example.invalid"},
		"example.invalid:8080":                     {},
		"http://me:secret@example.invalid":         {},
		"ftp://example.invalid":                    {},
	} {
		got, err := RuntimeAt(address)
		if got.url != want.url || got.source != want.source || (err == nil) != (want.url != "") {
			t.Errorf("RuntimeAt(%q) asks %q and shows %q, with the error %v; want %+v", address, got.url, got.source, err, want)
		}
	}
}
