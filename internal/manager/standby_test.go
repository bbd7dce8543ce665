package manager

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestAStandbyPassesTokensOnOverTLSAlone(t *testing.T) {
	for name, c := range map[string]struct{ leader, scheme, header, want string }{
		"health":                  {"a:1,a:2", "http", "", "http://a:1"},
		"a token over TLS":        {"a:1,a:2", "https", "Authorization", "https://a:2"},
		"a token in the clear":    {"a:1,a:2", "http", "Authorization", "<nil>"},
		"a leader with no TLS":    {"a:1", "https", "Authorization", "<nil>"},
		"that leader's health":    {"a:1", "http", "", "http://a:1"},
		"no leader":               {"", "http", "", "<nil>"},
		"a request passed before": {"a:1,a:2", "https", passedOn, "<nil>"},
	} {
		request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, c.scheme+"://standby.invalid/katalog", nil)
		request.Header.Set(c.header, "Bearer token")
		if got := fmt.Sprint(passTo(c.leader, request)); got != c.want {
			t.Errorf("%s goes to %s, want %s", name, got, c.want)
		}
	}
}
