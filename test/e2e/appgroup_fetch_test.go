package e2e

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"coppice.dev/coppice/internal/sandbox/chartserver"
	"coppice.dev/coppice/manifests"
	"coppice.dev/coppice/test/harness"
)

// chartSources are the two ways to reach a chart server.
var chartSources = map[string]func(*chartserver.Server) string{
	"repository": (*chartserver.Server).RepositoryURL,
	"registry":   (*chartserver.Server).RegistryURL,
}

func TestGroupResolvesVersions(t *testing.T) {
	t.Parallel()
	for name, source := range chartSources {
		t.Run(name, func(t *testing.T) {
			g := parallelGroup(t)
			for _, version := range []string{"1.10.0", "2.0.0", "1.9.0", "3.0.0-rc.1"} {
				g.publish(g.appChart(version))
			}
			url := source(g.charts)
			g.rollOut(app("exact").from(url).chart("app", "1.9.0"), app("range").from(url).chart("app", "^1.2"), app("newest").from(url))
			g.checkMarkers("exact=1.9.0", "range=1.10.0", "newest=2.0.0")
			checkEqual(g, "the version in status", "1.10.0", g.statusOf("range").Version)
		})
	}
}

func TestGroupKeepsToAPinnedDigest(t *testing.T) {
	g := parallelGroup(t)
	digest := g.publish(markerChart("pinned", "1.0.0").with("values.yaml", "note: original"))
	g.publish(markerChart("pinned", "1.0.0").with("values.yaml", "note: replaced"))
	a := app("a").from(g.charts.RegistryURL())
	g.rollOut(a.chart("pinned", "@"+digest))
	g.checkMarkers("a=original")

	g.failToPull("pinned", a.chart("pinned", "1.0.0@sha256:"+strings.Repeat("0", 64)))
	g.rollOut(a.chart("pinned", "1.0.0@"+g.publish(markerChart("pinned", "1.0.0").with("values.yaml", "note: third"))))
	g.awaitJournal("a=original a=third")
}

func TestGroupRefusesATamperedChart(t *testing.T) {
	t.Parallel()
	for name, source := range chartSources {
		t.Run(name, func(t *testing.T) {
			g := parallelGroup(t)
			g.charts.Tamper("app", "1.0.0")
			g.failToPull("digest", app("a").from(source(g.charts)))
			g.checkReleases()

			g.publish(g.appChart("1.0.0"))
			g.awaitSuccess()
		})
	}
}

func TestGroupFetchesEverythingFirst(t *testing.T) {
	t.Parallel()
	for name, source := range chartSources {
		t.Run(name, func(t *testing.T) {
			g := parallelGroup(t)
			a, b := app("a").from(source(g.charts)), app("b").from(source(g.charts)).after("a")
			g.rollOut(a.note("one"))
			g.failToPull("latecomer", a.note("two"), b.chart("latecomer", ""))
			g.checkSays(g.statusOf("b").Error, "latecomer")
			checkEqual(g, "the error of a", "", g.statusOf("a").Error)

			g.publish(markerChart("latecomer", "1.0.0"))
			g.failToPull("^2", a.note("two"), b.chart("latecomer", "^2"))
			g.checkHistory("a", "1 deployed")

			// The fetch is tried again, with no change to the group.
			g.publish(markerChart("latecomer", "2.0.0"))
			g.awaitSuccess()
			g.awaitJournal("a=one a=two b=2.0.0")
			checkEqual(g, "the error of b", "", g.statusOf("b").Error)
		})
	}
}

func TestGroupLogsIn(t *testing.T) {
	t.Parallel()
	const password, wrong = "open-sesame-4471", "close-sesame-9013"
	for name, source := range chartSources {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := newAppGroup(t, cluster, serveCharts(t, chartserver.Options{Username: "reader", Password: password}))
			a := app("a").from(source(g.charts))
			g.rollOut(a.note("one").secret(g.storeSecret("", "", g.charts.Secret())))

			// By now the chart is in the cache, which must not stand in for a password.
			a = a.note("two")
			g.failToPull("401", a)
			bad := g.storeSecret(manifests.Namespace, "", map[string][]byte{"username": []byte("reader"), "password": []byte(wrong)})
			g.failToPull("401", a.secret(bad))
			g.checkUnsaid(password, wrong, "reader:"+password, "reader:"+wrong)
			missing := *bad
			missing.Name += "-missing"
			g.failToPull(missing.Name, a.secret(&missing))
			g.checkHistory("a", "1 deployed")

			g.failToPull("401", a.secret(bad))
			secrets := g.Kube.CoreV1().Secrets(bad.Namespace)
			secret, err := secrets.Get(t.Context(), bad.Name, metav1.GetOptions{})
			harness.Must(t, err)
			secret.Data = g.charts.Secret()
			_, err = secrets.Update(t.Context(), secret, metav1.UpdateOptions{})
			harness.Must(t, err)
			g.awaitSuccess()
			g.checkMarkers("a=two")
		})
	}
}

func TestGroupUsesCertificates(t *testing.T) {
	t.Parallel()
	for name, source := range chartSources {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := newAppGroup(t, cluster, serveCharts(t, chartserver.Options{ClientCert: true}))
			a, all := app("a").from(source(g.charts)), g.charts.Secret()
			g.failToPull("certificate", a.secret(g.storeSecret("", "-client", map[string][]byte{"tls.crt": all["tls.crt"], "tls.key": all["tls.key"]})))
			// How a refused handshake looks to the client is up to timing.
			g.failToPull("", a.secret(g.storeSecret("", "-ca", map[string][]byte{"ca.crt": all["ca.crt"]})))
			g.rollOut(a.secret(g.storeSecret("", "-all", all)))
			g.awaitJournal("a=1.0.0")
		})
	}
}

func TestGroupSendsCredentialsOnlyToTheOrigin(t *testing.T) {
	g := parallelGroup(t)
	// Each is unlike any other, so none comes from the cache.
	archives := map[string][]byte{}
	for _, name := range []string{"linked", "moved"} {
		archives["/"+name+".tgz"] = g.archive(markerChart(name, "1.0.0").with("README", g.name))
	}
	var downloads, leaks atomic.Int32
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		downloads.Add(1)
		if r.Header.Get("Authorization") != "" {
			leaks.Add(1)
		}
		_, _ = w.Write(archives[r.URL.Path])
	}))
	t.Cleanup(mirror.Close)
	origin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "for-the-origin" {
			w.Header().Set("WWW-Authenticate", `Basic realm="charts"`)
			w.WriteHeader(http.StatusUnauthorized)
		} else if r.URL.Path == "/index.yaml" {
			fmt.Fprintf(w, `{apiVersion: v1, entries: {
  linked: [{apiVersion: v2, name: linked, version: 1.0.0, urls: ["%s/linked.tgz"], digest: "%x"}],
  moved: [{apiVersion: v2, name: moved, version: 1.0.0, urls: [moved.tgz], digest: "%x"}]}}`,
				mirror.URL, sha256.Sum256(archives["/linked.tgz"]), sha256.Sum256(archives["/moved.tgz"]))
		} else {
			http.Redirect(w, r, mirror.URL+"/moved.tgz", http.StatusFound)
		}
	}))
	t.Cleanup(origin.Close)

	login := g.storeSecret("", "", map[string][]byte{"username": []byte("reader"), "password": []byte("for-the-origin")})
	g.rollOut(app("a").from(origin.URL).chart("linked", "").secret(login), app("b").from(origin.URL).chart("moved", "").secret(login))
	if downloads.Load() < 2 || leaks.Load() > 0 {
		t.Errorf("the mirror had %d requests, %d of them with credentials; want two without", downloads.Load(), leaks.Load())
	}
}
