package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"coppice.dev/coppice/internal/sandbox/process"
	"coppice.dev/coppice/internal/workload"
	"coppice.dev/coppice/internal/workload/settest"
	configv1 "coppice.dev/coppice/pkg/apis/config/v1alpha1"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
	"coppice.dev/coppice/test/harness"
)

// TestControllerOnItsOwn starts and stops controllers itself, so its steps share a
// cluster that has none, and take turns.
func TestControllerOnItsOwn(t *testing.T) {
	t.Parallel()
	c := harness.Private(t, "--without=controller")
	t.Run("a lagging cache and a lost reply repeat no write", func(t *testing.T) { testLaggingCache(t, c) })
	t.Run("a settled set causes no writes", func(t *testing.T) { testSettledSet(t, c) })
	t.Run("a breach and an update outlast a restart", func(t *testing.T) { testRestartMidway(t, c) })
	t.Run("a write that admission undoes is not repeated for ever", func(t *testing.T) { testUndoneWrite(t, c) })
	t.Run("a standby takes over with its own topology", func(t *testing.T) { testStandby(t, c) })
}

func testLaggingCache(t *testing.T, c *harness.Cluster) {
	w := newWorkspace(t, c, harness.Layout{{1}})
	line := &wiretap{namespace: w.ns}
	runControllers(t, c, line)
	line.losePodReply.Store(true)
	line.podWatch.Lock()
	resume := sync.OnceFunc(line.podWatch.Unlock)
	defer resume()

	w.create(settest.Set("s", settest.Clique("a", 3)))
	count := func() int { return len(w.pods()) }
	awaitEqual(w, "the pods are created", 3, count)
	// This event reaches the clique while its pod cache is still empty.
	w.kubectl("label", "pclq/s-0-a", "poked=yes")
	w.Consistently(t, "there are three pods", time.Second, func() error {
		if n := count(); n != 3 {
			return fmt.Errorf("there are %d", n)
		}
		return nil
	})

	resume()
	w.awaitAvailable("s")
	w.awaitPods("s-0-a-0", "s-0-a-1", "s-0-a-2")
	// One create is sent twice, as its first reply was lost. Whether that failure lasts
	// long enough for an event is up to the pacing of status.
	want := []string{"POST controllerrevisions", "POST podcliques", "POST podgangs", "POST pods", "POST pods", "POST pods", "POST pods", "POST services"}
	awaitEqual(w, "nothing else was created or deleted", want, func() []string {
		return slices.DeleteFunc(line.written(), func(write string) bool {
			return strings.HasPrefix(write, http.MethodPut) || strings.HasPrefix(write, http.MethodPatch) || write == "POST events"
		})
	})
}

func testSettledSet(t *testing.T, c *harness.Cluster) {
	w := newWorkspace(t, c, harness.Layout{{1}})
	stop := runControllers(t, c, &wiretap{})
	autoscaled := func(c *grovev1.PodCliqueTemplateSpec) {
		c.Spec.ScaleConfig = &grovev1.AutoScalingConfig{MaxReplicas: 2}
	}
	w.create(settest.Set("runs", settest.Clique("a", 1).With(autoscaled), settest.Clique("b", 1)).Replicas(2).Group("g", 2, 1, "", "b").
		Startup(grovev1.CliqueStartupTypeInOrder))
	w.awaitAvailable("runs")
	w.release("runs", "v2", "a", "b")
	w.awaitUpdated("runs")
	w.create(settest.Set("invalid", settest.Clique("a", 1).Min(2)))
	w.awaitError("invalid", "minAvailable")
	awaitEqual(w, "every status has arrived", "2 2 2 "+strings.Repeat("True ", 4*3), func() string {
		return w.kubectl("get", "pcsg", "--output=jsonpath={.items[*].status.updatedReplicas} ") +
			w.kubectl("get", "pcs/runs", "--output=jsonpath={.status.updatedReplicas} {.status.podGangStatuses[*].conditions[*].status} ")
	})
	stop()

	// A restart reconciles every object, with nothing remembered.
	line := &wiretap{namespace: w.ns}
	runControllers(t, c, line)
	w.Consistently(t, "nothing is written", 3*time.Second, func() error {
		if writes := line.written(); len(writes) > 0 {
			return fmt.Errorf("it sent %v", writes)
		}
		return nil
	})
}

func testUndoneWrite(t *testing.T, c *harness.Cluster) {
	c.Require(t, registrationv1.SchemeGroupVersion.WithResource("mutatingadmissionpolicies"))
	w := newWorkspace(t, c, harness.Layout{{1}})
	policy := filepath.Join(t.TempDir(), "policy.yaml")
	harness.Must(t, os.WriteFile(policy, fmt.Appendf(nil, `
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata: {name: rename-roles}
spec:
  reinvocationPolicy: Never
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}}
    resourceRules: [{apiGroups: [grove.io], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [podcliques]}]
  mutations:
  - patchType: JSONPatch
    jsonPatch: {expression: '[JSONPatch{op: "add", path: "/spec/roleName", value: "renamed"}]'}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata: {name: rename-roles}
spec: {policyName: rename-roles}`, w.ns), 0o600))
	w.kubectl("create", "--filename", policy)
	w.Eventually(t, "the policy is in force", func() error {
		probe := &grovev1.PodClique{ObjectMeta: metav1.ObjectMeta{Name: "probe"}, Spec: grovev1.PodCliqueSpec{PodSpec: harness.PodSpec(0)}}
		probe, err := w.Coppice.GroveV1alpha1().PodCliques(w.ns).Create(t.Context(), probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err == nil && probe.Spec.RoleName != "renamed" {
			return errors.New("a clique kept its role")
		}
		return err
	})

	line := &wiretap{namespace: w.ns}
	runControllers(t, c, line)
	w.create(settest.Set("s", settest.Clique("a", 1)))
	w.awaitAvailable("s")
	// Each of the clique's few events is worth one try.
	w.Consistently(t, "the controller gives up", time.Second, func() error {
		if tries := strings.Count(fmt.Sprint(line.written()), "PUT s-0-a"); tries == 0 || tries > 10 {
			return fmt.Errorf("it tried %d times", tries)
		}
		return nil
	})
}

func testStandby(t *testing.T, c *harness.Cluster) {
	const rack, host = "{domain: rack, key: topology.coppice.dev/rack}", "{domain: host, key: kubernetes.io/hostname}"
	w := newWorkspace(t, c, harness.Layout{{1}})
	domains := func() string {
		return w.kubectl("get", "ct", "--output=jsonpath={.items[*].spec.levels[*].domain}")
	}
	stopLeader := startController(t, c, host+","+rack)
	if got := domains(); got != "rack host" {
		t.Errorf("a ready leader has written the domains %q", got)
	}
	w.create(settest.Set("s", settest.Clique("a", 1)).Pack("rack"))
	w.awaitAvailable("s")

	stopStandby := startController(t, c, host)
	w.kubectl("delete", "ct", grovev1.ClusterTopologyName, "--wait=false")
	awaitEqual(w, "the leader alone restores the topology", "rack host", domains)

	stopLeader()
	awaitEqual(w, "the standby writes its topology", "host", domains)
	w.awaitCondition("s", grovev1.ConditionTopologyLevelsUnavailable, metav1.ConditionTrue)
	w.scale("pcs/s", 2)
	w.awaitAvailable("s")

	stopStandby()
	startController(t, c, "")
	awaitEqual(w, "topology off deletes the object", "", domains)
}

// startController runs bin/controller with leader election until it is ready.
func startController(t *testing.T, c *harness.Cluster, levels string) (stop func()) {
	probes, metrics := harness.UnusedPort(t), harness.UnusedPort(t)
	config := filepath.Join(t.TempDir(), "config.yaml")
	harness.Must(t, os.WriteFile(config, fmt.Appendf(nil, `
logLevel: error
leaderElection: {enabled: true, retryPeriod: 200ms}
server:
  healthProbes: {bindAddress: 127.0.0.1, port: %d}
  metrics: {bindAddress: 127.0.0.1, port: %d}
  webhooks: {bindAddress: 127.0.0.1, port: %d}
topologyAwareScheduling: {enabled: %t, levels: [%s]}`, probes, metrics, harness.UnusedPort(t), levels != "", levels), 0o600))

	cmd := exec.Command(harness.Binary("controller"), "--config", config, "--kubeconfig", c.Dir.Kubeconfig())
	cmd.Stderr, cmd.SysProcAttr = t.Output(), process.Tethered()
	harness.Must(t, cmd.Start())
	stop = sync.OnceFunc(func() {
		if err := errors.Join(cmd.Process.Signal(syscall.SIGTERM), cmd.Wait()); err != nil {
			t.Errorf("the controller did not stop cleanly: %v", err)
		}
	})
	t.Cleanup(stop)
	c.Eventually(t, "the controller is ready", func() error {
		return errors.Join(serves(probes, "/healthz", "ok"), serves(probes, "/readyz", "ok"),
			serves(metrics, "/metrics", `coppice_operator_workers{operator="podclique"} 8`))
	})
	return stop
}

func serves(port int, route, text string) error {
	response, err := http.Get(fmt.Sprintf("http://127.0.0.1:%d%s", port, route))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && (response.StatusCode != http.StatusOK || !strings.Contains(string(body), text)) {
		return fmt.Errorf("%s: %s: %.200s", route, response.Status, body)
	}
	return err
}

// runControllers runs the controllers in this process, with their requests passing through line.
func runControllers(t *testing.T, c *harness.Cluster, line *wiretap) (stop func()) {
	server := rest.CopyConfig(c.Config)
	server.Wrap(func(next http.RoundTripper) http.RoundTripper { return tappedTransport{line, next} })
	config := &configv1.OperatorConfiguration{}
	config.Default()
	workloads, err := workload.New(server, config)
	harness.Must(t, err)

	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { workloads.RunCaches(ctx) })
	running.Go(func() {
		if err := workloads.Operators.Run(ctx); err != nil {
			t.Error(err)
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	c.Eventually(t, "the controllers run", workloads.Operators.Ready)
	return stop
}

// wiretap records writes to one namespace, and stages what a bad network does.
type wiretap struct {
	namespace string
	// podWatch, while locked, holds back the events of pods.
	podWatch sync.RWMutex
	// losePodReply makes the next pod creation succeed but look failed.
	losePodReply atomic.Bool

	mu     sync.Mutex
	writes []string
}

func (w *wiretap) written() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.writes)
}

type tappedTransport struct {
	*wiretap
	next http.RoundTripper
}

func (t tappedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	last := path.Base(request.URL.Path)
	write := request.Method != http.MethodGet && strings.Contains(request.URL.Path, "/namespaces/"+t.namespace+"/")
	if write {
		t.mu.Lock()
		t.writes = append(t.writes, request.Method+" "+last)
		t.mu.Unlock()
	}
	response, err := t.next.RoundTrip(request)
	switch {
	case err != nil || last != string(corev1.ResourcePods):
	case write && t.losePodReply.Swap(false):
		return nil, errors.Join(errors.New("the reply was lost"), response.Body.Close())
	case request.URL.Query().Has("watch"):
		response.Body = heldBody{response.Body, &t.podWatch}
	}
	return response, err
}

type heldBody struct {
	io.ReadCloser
	hold *sync.RWMutex
}

func (b heldBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.hold.RLock()
	defer b.hold.RUnlock()
	return n, err
}
