package oncop_test

import (
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"coppice.dev/coppice/internal/katalog/oncop"
)

// serveTrusted starts a TLS server that new clients trust.
func serveTrusted(t *testing.T, handler http.Handler) *httptest.Server {
	server := httptest.NewTLSServer(handler)
	t.Cleanup(server.Close)
	t.Setenv("COPPICE_KATALOG_CA", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	return server
}

func TestATokenGoesOnlyToAVerifiedServer(t *testing.T) {
	for cure, start := range map[string]func(http.Handler) *httptest.Server{"https://": httptest.NewServer, "COPPICE_KATALOG_CA": httptest.NewTLSServer} {
		server := start(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) { t.Errorf("got a request with %v", request.Header) }))
		_, err := oncop.NewClient().Get(t.Context(), oncop.Request{URL: server.URL, Token: "secret"})
		if server.Close(); !strings.Contains(fmt.Sprint(err), cure) {
			t.Errorf("got %v, want an error that mentions %s", err, cure)
		}
	}
}

func TestReplies(t *testing.T) {
	for name, c := range map[string]struct {
		status     int
		body, want string
	}{
		"found":           {200, `{"n": 1}`, "map[n:1] <nil>"},
		"a miss":          {404, `{"error": "none"}`, "map[] <nil>"},
		"unwell":          {503, `{"healthy": false}`, "map[healthy:false] <nil>"},
		"cannot say":      {503, `{"error": "secret"}`, "answered 503"},
		"refused":         {403, "secret", "answered 403"},
		"a redirect":      {302, "", "answered 302"},
		"not an object":   {200, `["secret"]`, "not a JSON object"},
		"nothing":         {200, "", "not a JSON object"},
		"more than a MiB": {200, `{"a": "` + strings.Repeat("x", 1<<20) + `"}`, "over 1 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			server := serveTrusted(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
				if request.URL.Path != "/route" || request.Header.Get("Authorization") != "Bearer secret" {
					t.Errorf("got a request for %s, with %v", request.URL, request.Header)
				}
				w.Header().Set("Location", "/elsewhere")
				w.WriteHeader(c.status)
				_, _ = io.WriteString(w, c.body)
			}))
			fields, err := oncop.NewClient().Get(t.Context(), oncop.Request{URL: server.URL + "/route?secret", Token: "secret"})
			if got := fmt.Sprint(fields, err); !strings.Contains(got, c.want) || strings.Contains(got, "secret") {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestOneRequestServesAllReadersWithItsToken(t *testing.T) {
	var requests atomic.Int32
	server := serveTrusted(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		requests.Add(1)
		fmt.Fprintf(w, `{"for": %q}`, request.Header.Get("Authorization"))
	}))
	client := oncop.NewClient()
	var readers sync.WaitGroup
	for i := range 40 {
		readers.Go(func() {
			token := fmt.Sprint(i % 2)
			fields, err := client.Get(t.Context(), oncop.Request{URL: server.URL, Token: token, MaxAge: time.Hour})
			if err != nil || fields["for"] != "Bearer "+token {
				t.Errorf("with the token %s: got %v, %v", token, fields, err)
			}
			clear(fields) // Each has a copy of its own.
		})
	}
	if readers.Wait(); requests.Load() != 2 {
		t.Errorf("%d requests, want 2", requests.Load())
	}
}
