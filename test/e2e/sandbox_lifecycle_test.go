package e2e

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"coppice.dev/coppice/internal/sandbox"
	"coppice.dev/coppice/internal/sandbox/fleet"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
	"coppice.dev/coppice/test/harness"
)

func TestSandboxStopsAndResumes(t *testing.T) {
	t.Parallel()
	ctx, dir := t.Context(), t.TempDir()
	first := harness.PrivateIn(t, dir, "--nodes=2")
	harness.Must(t, first.Kube.CoreV1().Nodes().Delete(ctx, "node-001", metav1.DeleteOptions{}))
	spec := harness.PodSpec(1)
	spec.NodeName = "node-000"
	before := runSimulatedPod(t, first, metav1.NamespaceDefault, "before", spec)

	pids := sandboxChildren(t, first)
	harness.Must(t, first.Signal(os.Interrupt))
	for name, pid := range pids {
		if err := syscall.Kill(pid, 0); !errors.Is(err, syscall.ESRCH) {
			t.Errorf("%s outlived the sandbox", name)
		}
	}
	left, err := filepath.Glob(first.Dir.PIDFile("*"))
	harness.Must(t, err)
	if _, err := os.Stat(first.Dir.Kubeconfig()); !errors.Is(err, fs.ErrNotExist) || len(left) > 0 {
		t.Errorf("a stopped sandbox left its kubeconfig (%v) or pid files %v", err, left)
	}

	second := harness.PrivateIn(t, dir, "--nodes=3")
	// The first run's client still works, since the address and the token are kept.
	nodes, err := first.Kube.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	harness.Must(t, err)
	var names []string
	for _, node := range nodes.Items {
		names = append(names, node.Name)
	}
	if diff := cmp.Diff([]string{"node-000", "node-002"}, names); diff != "" {
		t.Errorf("the deleted node should stay away, and one be added (-want +got):\n%s", diff)
	}
	after := runSimulatedPod(t, second, metav1.NamespaceDefault, "after", spec)
	if after.Status.PodIP == before.Status.PodIP {
		t.Errorf("address %s was given out twice", after.Status.PodIP)
	}
	resumed, err := second.Kube.CoreV1().Pods(before.Namespace).Get(ctx, before.Name, metav1.GetOptions{})
	harness.Must(t, err)
	if diff := cmp.Diff(before, resumed); diff != "" {
		t.Errorf("resuming changed a pod (-before +after):\n%s", diff)
	}
}

func TestSandboxRestartsItsChildren(t *testing.T) {
	t.Parallel()
	c := harness.Private(t, "--nodes=1")
	for _, name := range sandbox.Processes {
		c.Kill(t, name)
	}
	c.Eventually(t, "the API server is back", func() error {
		return c.Kube.Discovery().RESTClient().Get().AbsPath("/readyz").Do(t.Context()).Error()
	})
	ns := c.Namespace(t)
	for _, scheduler := range []string{corev1.DefaultSchedulerName, grovev1.SchedulerName} {
		spec := harness.PodSpec(1)
		spec.SchedulerName = scheduler
		runSimulatedPod(t, c, ns, scheduler, spec)
	}
}

func TestSandboxBareHasTheStandardFleetAndNoCoppice(t *testing.T) {
	t.Parallel()
	c := harness.Private(t, "--bare", fmt.Sprintf("--nodes=%d", sandbox.DefaultNodes))
	nodes, err := c.Kube.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
	harness.Must(t, err)
	gpus := map[string]int64{}
	for _, node := range nodes.Items {
		gpus[node.Labels[fleet.BlockLabel]+"/"+node.Labels[fleet.RackLabel]] += node.Status.Allocatable.Name(fleet.GPU, "").Value()
	}
	want := map[string]int64{"block-0/rack-0": 64, "block-0/rack-1": 64, "block-1/rack-2": 64, "block-1/rack-3": 64}
	if diff := cmp.Diff(want, gpus); diff != "" {
		t.Errorf("GPUs by rack (-want +got):\n%s", diff)
	}
	if _, err := c.Coppice.SchedulerV1alpha1().PodGangs("").List(t.Context(), metav1.ListOptions{}); !apierrors.IsNotFound(err) {
		t.Errorf("listing PodGangs: got %v, want no such resource", err)
	}
	for _, name := range []string{sandbox.Scheduler, sandbox.Controller} {
		if _, err := c.Dir.PID(name); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("the %s runs", name)
		}
	}
}

const operatorConfigHeader = "apiVersion: operator.config.grove.io/v1alpha1\nkind: OperatorConfiguration\n"

func TestSandboxPassesOnTheConfiguration(t *testing.T) {
	t.Parallel()
	config := filepath.Join(t.TempDir(), "config.yaml")
	harness.Must(t, os.WriteFile(config, []byte(operatorConfigHeader+`
server: {webhooks: {certProvisionMode: manual}}
topologyAwareScheduling:
  enabled: true
  levels: [{domain: rack, key: example.com/cabinet}]
`), 0o600))
	c := harness.Private(t, "--config", config, "--without=scheduler,kube-scheduler,kube-controller-manager")

	topology, err := c.Coppice.GroveV1alpha1().ClusterTopologies().Get(t.Context(), grovev1.ClusterTopologyName, metav1.GetOptions{})
	harness.Must(t, err)
	want := []grovev1.TopologyLevel{{Domain: grovev1.TopologyDomainRack, Key: "example.com/cabinet"}}
	if diff := cmp.Diff(want, topology.Spec.Levels); diff != "" {
		t.Errorf("levels (-want +got):\n%s", diff)
	}
	harness.Must(t, sandbox.ProbeWebhooks(t.Context(), c.Config))
	if secrets, err := c.Kube.CoreV1().Secrets("").List(t.Context(), metav1.ListOptions{}); err != nil || len(secrets.Items) > 0 {
		t.Errorf("manual mode made a Secret, or listing them failed: %v", err)
	}
}

func TestSandboxSaysWhyItWillNotStart(t *testing.T) {
	t.Parallel()
	open := t.TempDir()
	harness.Must(t, os.Chmod(open, 0o777))
	for name, test := range map[string]struct {
		files map[string]string
		flags []string
		want  string
	}{
		"a directory in use":     {flags: []string{"--dir", string(cluster.Dir)}, want: "another sandbox is running"},
		"an open directory":      {flags: []string{"--dir", open}, want: "every user may write"},
		"a newer format":         {files: map[string]string{"sandbox.json": `{"format": 99}`}, want: "has format 99"},
		"a damaged state":        {files: map[string]string{"sandbox.json": `{`}, want: "sandbox.json is damaged"},
		"a negative size":        {flags: []string{"--nodes=-1"}, want: "--nodes is -1"},
		"an unknown part":        {flags: []string{"--without=etcd"}, want: `--without "etcd"`},
		"a flag for nobody":      {flags: []string{"--arg=-v=4"}, want: "write NAME=FLAG"},
		"a flag a child refuses": {flags: []string{"--arg=kube-apiserver=--bogus"}, want: "unknown flag: --bogus"},
		"a missing config":       {flags: []string{"--config=absent.yaml"}, want: "--config absent.yaml"},
		"a misspelt config key": {
			files: map[string]string{"config.yaml": operatorConfigHeader + "loglevel: debug\n"},
			flags: []string{"--config=config.yaml"}, want: `loglevel: unknown key: did you mean "logLevel"?`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			for file, content := range test.files {
				harness.Must(t, os.WriteFile(filepath.Join(dir, file), []byte(content), 0o600))
			}
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute) // in case it does start
			defer cancel()
			cmd := harness.Sandbox(ctx, append([]string{"--dir", dir}, test.flags...)...)
			cmd.Dir = dir
			if output, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(output), test.want) {
				t.Errorf("want a failure that says %q; got %v and:\n%s", test.want, err, output)
			}
		})
	}
	if _, err := os.Stat(cluster.Dir.Kubeconfig()); err != nil {
		t.Errorf("the refused sandbox disturbed the running one: %v", err)
	}
}

func sandboxChildren(t *testing.T, c *harness.Cluster) map[string]int {
	t.Helper()
	pids := map[string]int{}
	for _, name := range sandbox.Processes {
		pid, err := c.Dir.PID(name)
		harness.Must(t, err)
		pids[name] = pid
	}
	return pids
}
