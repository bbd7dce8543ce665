package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"coppice.dev/coppice/internal/cli/controlcenter"
	"coppice.dev/coppice/internal/sandbox"
	"coppice.dev/coppice/internal/sandbox/process"
	"coppice.dev/coppice/test/harness"
)

func TestSandboxKeepsOtherUsersOut(t *testing.T) {
	t.Parallel()
	dir, config := t.TempDir(), filepath.Join(t.TempDir(), "config.yaml")
	harness.Must(t, os.WriteFile(config, []byte("debugging: {enableProfiling: true}\napplicationGroups: {enabled: true}"), 0o600))
	c := harness.PrivateIn(t, dir, "--config", config)
	t.Run("listeners", func(t *testing.T) { checkListenersAskForCredentials(t, c) })
	t.Run("files", func(t *testing.T) {
		harness.Must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
			if err == nil && !info.IsDir() && info.Mode()&0o077 != 0 {
				t.Errorf("%s has the mode %s", path, info.Mode())
			}
			return nil // Files come and go while it runs.
		}))
	})

	// While it is stopped, anybody can take its ports.
	_, err := c.Kubectl(t, "apply", "--filename", c.Dir.Path(sandbox.StackFile))
	harness.Must(t, err)
	before, _ := controlcenter.SignpostBeside(c.Dir.Kubeconfig(), c.Config.Host)
	repository, err := c.URL("http", "chart-repository")
	harness.Must(t, err)
	harness.Must(t, c.Stop())
	listener, err := net.Listen("tcp", strings.TrimPrefix(repository, "http://"))
	harness.Must(t, err)
	other := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		t.Errorf("the program that took the repository's port was asked for %s", request.URL)
	})}}
	other.Start()
	defer other.Close()

	c = harness.PrivateIn(t, dir, "--config", config)
	if after, _ := controlcenter.SignpostBeside(c.Dir.Kubeconfig(), c.Config.Host); after.Address == before.Address {
		t.Error("the Control Center kept a secret that an open page has gone on sending to its port")
	}
	repository, err = c.URL("http", "chart-repository")
	harness.Must(t, err)
	group, err := c.Coppice.OrkestraV1alpha1().ApplicationGroups().Get(t.Context(), "stack", metav1.GetOptions{})
	harness.Must(t, err)
	for _, application := range group.Spec.Applications {
		if url := application.Spec.Chart.URL; url != repository+"/charts" {
			t.Errorf("%s still comes from %s", application.Name, url)
		}
	}
}

func checkListenersAskForCredentials(t *testing.T, c *harness.Cluster) {
	// A caller who trusts the servers, and has nothing to show them.
	anonymous, err := c.Client(t.Context(), "")
	harness.Must(t, err)
	etcdCertificate, _ := os.ReadFile(c.Dir.Path("secrets", "etcd.crt")) // Without one, etcd is found open below.
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(etcdCertificate)
	ofEtcd := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}}

	state, err := c.Dir.Load()
	harness.Must(t, err)
	for listener := range state.Ports {
		client, pages := anonymous, []string{"/debug/pprof/heap", "/api/v1/secrets", "/api/feed", "/katalog/podcliqueset/cr"}
		isEtcd := strings.HasPrefix(listener, sandbox.Etcd)
		if isEtcd {
			client, pages = ofEtcd, []string{"/version"}
		}
		for _, scheme := range []string{"http", "https"} {
			server, err := c.URL(scheme, listener)
			harness.Must(t, err)
			for _, page := range pages {
				// Any answer of etcd's means that it let the caller connect.
				_, err := process.Get(t.Context(), client, server+page)
				if err == nil || isEtcd && scheme == "https" && strings.Contains(err.Error(), " answers ") {
					t.Errorf("%s serves %s to anybody, over %s", listener, page, scheme)
				}
			}
		}
	}
	for _, program := range []string{sandbox.Controller, sandbox.Scheduler, sandbox.DefaultScheduler, sandbox.ControllerManager} {
		if page, err := c.Profile(t.Context(), program, "heap?debug=1"); !strings.Contains(string(page), "heap profile") {
			t.Errorf("the administrator gets no profile of %s: %v", program, err)
		}
	}
}
