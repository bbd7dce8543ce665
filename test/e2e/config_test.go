package e2e

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"coppice.dev/coppice/internal/sandbox"
	"coppice.dev/coppice/internal/sandbox/apply"
	"coppice.dev/coppice/internal/sandbox/installer"
	"coppice.dev/coppice/internal/sandbox/process"
	"coppice.dev/coppice/internal/workload/settest"
	"coppice.dev/coppice/manifests"
	"coppice.dev/coppice/test/harness"
)

// controllerReplica is a bin/controller process under the shipped ServiceAccount.
type controllerReplica struct {
	t                         *testing.T
	c                         *harness.Cluster
	dir                       string
	probes, metrics, webhooks int
	// server is where it finds the API server.
	server *clientcmdapi.Cluster
	stop   func()
}

// newReplica completes config with addresses. webhookKeys go into server.webhooks.
func newReplica(t *testing.T, c *harness.Cluster, config, webhookKeys string) *controllerReplica {
	r := &controllerReplica{
		t: t, c: c, dir: t.TempDir(), probes: harness.UnusedPort(t), metrics: harness.UnusedPort(t), webhooks: harness.UnusedPort(t),
		server: &clientcmdapi.Cluster{Server: c.Config.Host, CertificateAuthorityData: c.Config.CAData},
	}
	harness.Must(t, os.WriteFile(filepath.Join(r.dir, "config"), fmt.Appendf(nil, `%s
server:
  healthProbes: {bindAddress: 127.0.0.1, port: %d}
  metrics: {bindAddress: 127.0.0.1, port: %d}
  webhooks: {bindAddress: 127.0.0.1, port: %d, %s}`, config, r.probes, r.metrics, r.webhooks, webhookKeys), 0o600))
	return r
}

func (r *controllerReplica) command(ctx context.Context) *exec.Cmd {
	token, err := r.c.Kube.CoreV1().ServiceAccounts(manifests.Namespace).CreateToken(ctx, "coppice-controller", &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	harness.Must(r.t, err)
	kubeconfig := filepath.Join(r.dir, "kubeconfig")
	harness.Must(r.t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"c": r.server},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"c": {Token: token.Status.Token}},
		Contexts:       map[string]*clientcmdapi.Context{"c": {Cluster: "c", AuthInfo: "c"}},
		CurrentContext: "c",
	}, kubeconfig))
	cmd := exec.CommandContext(ctx, harness.Binary("controller"), "--config", filepath.Join(r.dir, "config"), "--kubeconfig", kubeconfig)
	cmd.SysProcAttr = process.Tethered()
	return cmd
}

// start runs the process until it is ready.
func (r *controllerReplica) start() {
	r.t.Helper()
	log, err := os.Create(filepath.Join(r.dir, "log"))
	harness.Must(r.t, err)
	defer log.Close()
	cmd := r.command(context.WithoutCancel(r.t.Context()))
	cmd.Stderr = log
	harness.Must(r.t, cmd.Start())
	r.stop = sync.OnceFunc(func() {
		if err := errors.Join(cmd.Process.Signal(syscall.SIGTERM), cmd.Wait()); err != nil || r.t.Failed() {
			r.t.Errorf("the controller ended with %v, and logged:\n%s", err, r.log())
		}
	})
	r.t.Cleanup(r.stop)
	r.c.Eventually(r.t, "the controller is ready", func() error { return serves(r.probes, "/readyz", "ok") })
}

func (r *controllerReplica) log() string {
	log, err := os.ReadFile(filepath.Join(r.dir, "log"))
	harness.Must(r.t, err)
	return string(log)
}

// answerWebhooks installs the webhooks at this replica's URL, until the test ends.
func (r *controllerReplica) answerWebhooks(caBundle []byte) {
	r.t.Helper()
	harness.Must(r.t, sandbox.InstallWebhooks(r.t.Context(), r.c.Kube, fmt.Sprintf("https://127.0.0.1:%d", r.webhooks), caBundle))
	r.awaitWebhooks()
}

// answerService installs the webhooks as they are shipped, behind a Service.
func (r *controllerReplica) answerService() {
	r.t.Helper()
	w := &workspace{Cluster: r.c, t: r.t, ns: manifests.Namespace}
	shipped, err := installer.Render(r.t.Context(), "", "webhooks.yaml")
	harness.Must(r.t, err)
	harness.Must(r.t, apply.YAML(r.t.Context(), r.c.Config, strings.ReplaceAll(shipped, "path: /", fmt.Sprintf("port: %d, path: /", r.webhooks))))
	// The authorizer's entries follow the validator's port. Only then does the name lead anywhere.
	awaitEqual(w, "every entry has the port", "", func() string {
		return w.kubectl("get", "validatingwebhookconfiguration", manifests.WebhookConfiguration, "--output=jsonpath={.webhooks[?(@.clientConfig.service.port==443)].name}")
	})
	w.kubectl("create", "service", "externalname", manifests.WebhookService, "--external-name=127.0.0.1")
	r.awaitWebhooks()
}

func (r *controllerReplica) awaitWebhooks() {
	r.t.Helper()
	r.t.Cleanup(func() { harness.Must(r.t, sandbox.RemoveWebhooks(context.WithoutCancel(r.t.Context()), r.c.Kube)) })
	r.c.Eventually(r.t, "the webhooks answer", func() error { return sandbox.ProbeWebhooks(r.t.Context(), r.c.Config) })
}

func TestBadConfigurationStopsStartUp(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(t, err)
	defer taken.Close()
	// It must not get as far as the shared cluster, which has its own controller.
	nowhere := httptest.NewServer(http.NotFoundHandler())
	defer nowhere.Close()

	for want, c := range map[string]struct{ config, webhookKeys string }{
		`authorizer.enable: unknown key: did you mean "enabled"?`: {config: "authorizer: {enable: true}"},
		"controllers.podGang.concurrentSyncs":                     {config: "controllers: {podGang: {concurrentSyncs: 0}}"},
		"server.webhooks.certProvisionMode":                       {webhookKeys: "certProvisionMode: magic"},
		"server.webhooks.serverCertDir":                           {webhookKeys: "certProvisionMode: manual, serverCertDir: " + t.TempDir()},
		"debugging: listen":                                       {config: fmt.Sprintf("debugging: {enableProfiling: true, pprofBindPort: %d}", taken.Addr().(*net.TCPAddr).Port)},
	} {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute) // in case it does start
		r := newReplica(t, cluster, c.config, c.webhookKeys)
		r.server = &clientcmdapi.Cluster{Server: nowhere.URL}
		if output, err := r.command(ctx).CombinedOutput(); err == nil || !strings.Contains(string(output), want) {
			t.Errorf("want a failure that says %q; got %v and:\n%s", want, err, output)
		}
		cancel()
	}
}

func testConfigurationKeys(t *testing.T, c *harness.Cluster) {
	profiling := harness.UnusedPort(t)
	r := newReplica(t, c, fmt.Sprintf(`
logLevel: debug
logFormat: json
leaderElection: {enabled: true, resourceName: our-lock, leaseDuration: 42s}
debugging: {enableProfiling: true, pprofBindPort: %d}
controllers: {podCliqueSet: {concurrentSyncs: 2}, podCliqueScalingGroup: {concurrentSyncs: 3}, podClique: {concurrentSyncs: 4}, podGang: {concurrentSyncs: 5}}
scheduler: {profiles: [{name: kai-scheduler}], defaultProfileName: kai-scheduler}`, profiling), "")
	r.start()
	r.answerWebhooks(nil)

	harness.Must(t, serves(profiling, "/debug/pprof/heap?debug=1", "heap profile"))
	for name, workers := range map[string]int{"podcliqueset": 2, "scalinggroup": 3, "podclique": 4, "podgang": 5} {
		harness.Must(t, serves(r.metrics, "/metrics", fmt.Sprintf("coppice_operator_workers{operator=%q} %d", name, workers)))
	}
	lease, err := c.Kube.CoordinationV1().Leases(manifests.Namespace).Get(t.Context(), "our-lock", metav1.GetOptions{})
	if err != nil || *lease.Spec.LeaseDurationSeconds != 42 {
		t.Errorf("the lease is %+v (%v)", lease.Spec, err)
	}
	if log := r.log(); !strings.Contains(log, `"level":"DEBUG`) {
		t.Errorf("the log has no JSON at debug level:\n%s", log)
	}

	a := newApplicant(t, c, c.Namespace(t))
	set, err := a.applySet("cliques: [{name: a, spec: {POD}}]", metav1.DryRunAll)
	harness.Must(t, err)
	if cliques, _, _ := unstructured.NestedSlice(set.Object, "spec", "template", "cliques"); !strings.Contains(fmt.Sprint(cliques), "schedulerName:kai-scheduler") {
		t.Errorf("the default profile is not in %v", cliques)
	}
	_, err = a.applySet(`
topologyConstraint: {packDomain: rack}
cliques: [{name: a, spec: {podSpec: {schedulerName: volcano, containers: [{name: c, image: i}]}}}]`, metav1.DryRunAll)
	wantRefusal(t, err, "cliques[0].spec.podSpec.schedulerName kai-scheduler", "topologyConstraint.packDomain enable topologyAwareScheduling")
}

// testClientKeys puts a proxy between the controller and the API server.
func testClientKeys(t *testing.T, c *harness.Cluster) {
	const qps, pods = 20, 20
	w := newWorkspace(t, c, harness.Layout{{1}})
	target, err := url.Parse(c.Config.Host)
	harness.Must(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, err = rest.TransportFor(rest.AnonymousClientConfig(c.Config))
	harness.Must(t, err)
	proxy.ErrorHandler = func(response http.ResponseWriter, _ *http.Request, _ error) {
		response.WriteHeader(http.StatusBadGateway)
	}
	encodings := make(chan string, 10*pods)
	front := httptest.NewTLSServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		if request.Method == http.MethodPost && strings.HasSuffix(request.URL.Path, w.ns+"/pods") {
			encodings <- request.Header.Get("Content-Type") + " " + request.Header.Get("Accept")
		}
		proxy.ServeHTTP(response, request)
	}))
	t.Cleanup(front.Close)

	r := newReplica(t, c, fmt.Sprintf(`
logLevel: error
runtimeClientConnection: {qps: %d, burst: 1, contentType: application/json, acceptContentTypes: 'application/json,*/*'}`, qps), "")
	r.server = &clientcmdapi.Cluster{Server: front.URL, InsecureSkipTLSVerify: true}
	r.start()
	began := time.Now()
	w.create(settest.Set("s", settest.Clique("a", pods)))
	awaitEqual(w, "the pods are created", pods, func() int { return len(encodings) })
	// A slow machine only makes this more true.
	if took, least := time.Since(began), (pods-1)*time.Second/qps; took < least {
		t.Errorf("the pods took %s, but the rate limit allows no less than %s", took, least)
	}
	if got, want := <-encodings, "application/json application/json,*/*"; got != want {
		t.Errorf("a pod's Content-Type and Accept were %q, want %q", got, want)
	}
	if log := r.log(); strings.Contains(log, "INFO") {
		t.Errorf("the log has more than errors:\n%s", log)
	}
}
