package e2e

import (
	"bytes"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"coppice.dev/coppice/test/harness"
)

// katalogLine carries one controller's requests to the API server. It shows what that
// process alone writes and is refused, and it can make an operator slow.
type katalogLine struct {
	t      *testing.T
	server *httptest.Server

	mu              sync.Mutex
	writes, refused []string
	// Writes to a path with held in it wait until released is closed.
	held     string
	released chan struct{}
}

func newKatalogLine(t *testing.T, c *harness.Cluster) *katalogLine {
	target, err := url.Parse(c.Config.Host)
	harness.Must(t, err)
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(c.Config))
	harness.Must(t, err)

	line, silent := &katalogLine{t: t}, log.New(io.Discard, "", 0)
	proxy := &httputil.ReverseProxy{
		Rewrite:        func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport:      transport,
		FlushInterval:  -1,
		ModifyResponse: line.noteRefusal,
		ErrorLog:       silent,
	}
	line.server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if wait := line.noteWrite(r); wait != nil {
			<-wait
		}
		proxy.ServeHTTP(w, r)
	}))
	line.server.EnableHTTP2, line.server.Config.ErrorLog = true, silent
	line.server.StartTLS()
	t.Cleanup(line.server.Close)
	return line
}

func (l *katalogLine) kubeconfig(token string) string {
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: l.server.Certificate().Raw})
	path := filepath.Join(l.t.TempDir(), "kubeconfig")
	harness.Must(l.t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"test": {Server: l.server.URL, CertificateAuthorityData: authority}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"test": {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{"test": {Cluster: "test", AuthInfo: "test"}},
		CurrentContext: "test",
	}, path))
	return path
}

func (l *katalogLine) noteWrite(r *http.Request) (wait <-chan struct{}) {
	if r.Method == http.MethodGet {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.writes = append(l.writes, r.Method+" "+r.URL.Path)
	if strings.Contains(r.URL.Path, l.held) {
		return l.released
	}
	return nil
}

// noteRefusal keeps those of the authorizer. A namespace that is being deleted answers 403 too.
func (l *katalogLine) noteRefusal(response *http.Response) error {
	if response.StatusCode != http.StatusForbidden {
		return nil
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	response.Body = io.NopCloser(bytes.NewReader(body))
	if bytes.Contains(body, []byte("system:serviceaccount:")) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.refused = append(l.refused, response.Request.Method+" "+response.Request.URL.Path)
	}
	return err
}

// hold makes writes wait for release, if their path has the text in it.
func (l *katalogLine) hold(text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.held, l.released = text, make(chan struct{})
}

func (l *katalogLine) release() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.released != nil {
		close(l.released)
		l.released = nil
	}
}

func (l *katalogLine) written() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.writes)
}

func (l *katalogLine) refusals() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Compact(slices.Sorted(slices.Values(l.refused)))
}
