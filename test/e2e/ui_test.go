package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"coppice.dev/coppice/internal/cli/controlcenter"
	"coppice.dev/coppice/internal/cli/controlcenter/view"
	"coppice.dev/coppice/pkg/podgang"
	"coppice.dev/coppice/test/harness"
)

// controlCenter is a client of the server, as the page is. test/ui tests the page.
type controlCenter struct{ origin, secret string }

func controlCenterAt(t *testing.T, address string) controlCenter {
	t.Helper()
	origin, secret, _ := strings.Cut(address, "/#secret=")
	if !strings.HasPrefix(origin, "http://127.0.0.1:") || len(secret) < 26 {
		t.Fatalf("the address is %q, want one on loopback with a long secret", address)
	}
	return controlCenter{origin, secret}
}

func (c controlCenter) request(t *testing.T, path string) *http.Request {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, c.origin+path, nil)
	harness.Must(t, err)
	request.Header.Set("Authorization", "Bearer "+c.secret)
	return request
}

// firstValueAt decodes the first JSON value at a path.
func firstValueAt[T any](t *testing.T, c controlCenter, path string) (value T) {
	t.Helper()
	response, err := http.DefaultClient.Do(c.request(t, path))
	harness.Must(t, err)
	defer response.Body.Close()
	harness.Must(t, json.NewDecoder(response.Body).Decode(&value))
	return value
}

type controlCenterFeed struct {
	Access   map[string]struct{ State string }
	Hosts    []view.Host
	Gangs    []view.Gang
	Runtimes []view.Runtime
}

func (c controlCenter) await(t *testing.T, what string, check func(controlCenterFeed) bool) (feed controlCenterFeed) {
	t.Helper()
	cluster.Eventually(t, what, func() error {
		if feed = firstValueAt[controlCenterFeed](t, c, "/api/feed"); !check(feed) {
			return fmt.Errorf("the feed has %.3000s", fmt.Sprintf("%+v", feed))
		}
		return nil
	})
	return feed
}

func TestUIGuards(t *testing.T) {
	t.Parallel()
	sandbox, _ := controlcenter.SignpostBeside(cluster.Dir.Kubeconfig(), cluster.Config.Host)
	own := controlCenterAt(t, sandbox.Address)
	c := controlCenterAt(t, cluster.ControlCenter(t, "--namespace", cluster.Namespace(t)))
	header := func(name, value string) func(*http.Request) {
		return func(r *http.Request) { r.Header.Set(name, value) }
	}
	host := func(name string) func(*http.Request) { return func(r *http.Request) { r.Host = name } }
	for name, test := range map[string]struct {
		server controlCenter
		path   string
		edit   func(*http.Request)
		want   int
	}{
		"the page needs no secret":    {c, "/", header("Authorization", ""), http.StatusOK},
		"the feed does":               {c, "/api/feed", header("Authorization", ""), http.StatusUnauthorized},
		"so do the pods":              {c, "/api/pods?host=h", header("Authorization", "Bearer "), http.StatusUnauthorized},
		"so does the sandbox's":       {own, "/api/feed", header("Authorization", ""), http.StatusUnauthorized},
		"another server's secret":     {c, "/api/feed", header("Authorization", "Bearer "+own.secret), http.StatusUnauthorized},
		"its own origin":              {c, "/api/feed", header("Origin", c.origin), http.StatusOK},
		"another site":                {c, "/api/feed", header("Origin", "https://example.invalid"), http.StatusForbidden},
		"another port of this host":   {c, "/api/feed", header("Origin", own.origin), http.StatusForbidden},
		"an opaque origin":            {c, "/api/feed", header("Origin", "null"), http.StatusForbidden},
		"a tunnel's port":             {c, "/api/feed", host("localhost:9000"), http.StatusOK},
		"a rebound name":              {c, "/api/feed", host("localhost.example.invalid"), http.StatusForbidden},
		"a rebound name, for a file":  {c, "/main.js", host("example.invalid"), http.StatusForbidden},
		"a write":                     {c, "/api/pods", func(r *http.Request) { r.Method = http.MethodPost }, http.StatusMethodNotAllowed},
		"it is no proxy to a cluster": {c, "/api/v1/secrets", func(*http.Request) {}, http.StatusNotFound},
	} {
		t.Run(name, func(t *testing.T) {
			request := test.server.request(t, test.path)
			test.edit(request)
			response, err := http.DefaultClient.Do(request)
			harness.Must(t, err)
			defer response.Body.Close()
			if response.StatusCode != test.want {
				t.Errorf("the answer is %s, want %d", response.Status, test.want)
			}
			if policy := response.Header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none';") {
				t.Errorf("the content security policy is %q", policy)
			}
		})
	}
}

func TestUIShowsGangs(t *testing.T) {
	t.Parallel()
	ns, pool := cluster.Namespace(t), cluster.Pool(t, harness.Layout{{2}})
	c := controlCenterAt(t, cluster.ControlCenter(t, "--namespace", ns))
	for _, gang := range []struct {
		name string
		size int
	}{{"fits", 2}, {"too-big", 3}} {
		for i := range gang.size {
			pod := &corev1.Pod{Spec: pool.PodSpec(8), ObjectMeta: metav1.ObjectMeta{
				Name:        fmt.Sprint(gang.name, "-", i),
				Labels:      map[string]string{podgang.LabelGang: gang.name},
				Annotations: map[string]string{podgang.AnnotationSize: fmt.Sprint(gang.size)},
			}}
			pod.Spec.SchedulerName = "coppice"
			_, err := cluster.Kube.CoreV1().Pods(ns).Create(t.Context(), pod, metav1.CreateOptions{})
			harness.Must(t, err)
		}
	}
	feed := c.await(t, "one gang fills the hosts, and the other has a reason", func(feed controlCenterFeed) bool {
		full := func(host view.Host) bool { return host.Name == pool.Nodes[0].Name && host.Used == 8 }
		return len(feed.Gangs) == 2 && feed.Gangs[0].State == view.GangRunning && feed.Gangs[1].Why.Reason == "NeverFits" && slices.ContainsFunc(feed.Hosts, full)
	})
	pods := firstValueAt[[]view.Pod](t, c, "/api/pods?gang="+url.QueryEscape(feed.Gangs[0].ID))
	if len(pods) != 2 || pods[0].Name != "fits-0" || pods[0].Host == "" {
		t.Errorf("the gang's pods are %+v, want two on hosts", pods)
	}
}

func TestUIUsesTheCallersRights(t *testing.T) {
	t.Parallel()
	c := controlCenterAt(t, cluster.ControlCenter(t, "--as=nobody", "--controller-namespace=elsewhere"))
	c.await(t, "all is forbidden", func(feed controlCenterFeed) bool {
		return feed.Access["Nodes"].State == "forbidden" && feed.Access["Pods"].State == "forbidden" && len(feed.Hosts)+len(feed.Gangs) == 0 &&
			len(feed.Runtimes) == 1 && strings.Contains(feed.Runtimes[0].Problem, `"services/proxy" in API group "" in the namespace "elsewhere"`)
	})
}

func TestUIFindsOperators(t *testing.T) {
	t.Parallel()
	further := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("a further runtime was sent credentials")
		}
		_, _ = io.WriteString(w, `{"status": 200, "crds": [{"name": "website", "state": "healthy"}]}`)
	}))
	t.Cleanup(further.Close)
	c := controlCenterAt(t, cluster.ControlCenter(t, "--namespace", cluster.Namespace(t), "--runtime", further.URL))
	runs := func(runtime view.Runtime, name string) bool {
		return slices.ContainsFunc(runtime.Operators, func(operator view.Operator) bool { return operator.Name == name })
	}
	c.await(t, "the sandbox's controller and the further runtime have answered", func(feed controlCenterFeed) bool {
		return len(feed.Runtimes) == 2 && runs(feed.Runtimes[0], "podclique") && runs(feed.Runtimes[1], "website")
	})
}

func TestUIRefusesBadFlags(t *testing.T) {
	t.Parallel()
	taken := strings.TrimPrefix(controlCenterAt(t, cluster.ControlCenter(t)).origin, "http://127.0.0.1:")
	for flag, want := range map[string]string{
		"--port=" + taken:             "address already in use",
		"--port=70000":                "out of range",
		"--runtime=example.invalid":   "is not a runtime's URL",
		"--controller-namespace=../x": "cannot be a namespace",
		"--context=missing":           "missing",
	} {
		cmd := exec.CommandContext(t.Context(), harness.Binary("kubectl-coppice"), "ui", "--kubeconfig", cluster.Dir.Kubeconfig(), flag)
		if output, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(output), want) {
			t.Errorf("with %s it ended with %v and printed %q, want a failure with %q", flag, err, output, want)
		}
	}
}
