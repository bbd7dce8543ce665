package chaos

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"coppice.dev/coppice/internal/sandbox"
	"coppice.dev/coppice/internal/sandbox/chartserver"
	"coppice.dev/coppice/internal/sandbox/fleet"
	"coppice.dev/coppice/test/chaos/observer"
	"coppice.dev/coppice/test/harness"
)

const (
	racks = 4
	// patience is longer than the observer's bounds, so that it speaks first. It is shorter than
	// the two minutes after which Kubernetes itself clears a mark that an eviction left.
	patience = 90 * time.Second
)

// hosts have less room than the workloads can ask for.
var hosts = fleet.Grid{HostsPerRack: 4, RacksPerBlock: 2}.Nodes(4 * racks)

// site is a sandbox in which Coppice reaches the API server only through proxies.
type site struct {
	*harness.Cluster
	dynamic    dynamic.Interface
	repository string
	programs   map[string]*program
}

// newSite starts a sandbox. With elect, each program has a leader and a standby.
func newSite(t *testing.T, elect bool) *site {
	harness.Must(t, harness.Build(t.Context(), "sandbox", "scheduler", "controller"))
	dir := keptOnFailure(t)
	flags := []string{
		"--katalog=" + katalog(), "--config=" + controllerConfig(t, elect),
		// A watch cache starts empty, which would leave a gap in the history after each kill.
		"--arg=kube-apiserver=--watch-cache=false",
		"--arg=kube-apiserver=--default-unreachable-toleration-seconds=2",
	}
	for _, flag := range schedulerFlags(elect) {
		flags = append(flags, "--arg=scheduler="+flag)
	}
	s := &site{Cluster: harness.PrivateIn(t, dir, flags...), repository: serveChart(t), programs: map[string]*program{}}
	s.Config.WarningHandler = rest.NoWarnings{}
	s.dynamic = dynamic.NewForConfigOrDie(s.Config)
	harness.Must(t, s.dynamic.Resource(observer.ModelResource).Namespace(metav1.NamespaceDefault).DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	for _, name := range []string{sandbox.Scheduler, sandbox.Controller} {
		s.programs[name] = startProgram(t, s.Cluster, name, elect)
	}

	_, err := s.Kube.SchedulingV1().PriorityClasses().Create(t.Context(), &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: "urgent"}, Value: 100}, metav1.CreateOptions{})
	harness.Must(t, err)
	// It is always empty, and so always tempting.
	closed := fleet.NewNode("closed", "block-0", "rack-0")
	closed.Spec.Unschedulable = true
	harness.Must(t, fleet.Create(t.Context(), s.Kube, append(slices.Clone(hosts), closed)))
	return s
}

func katalog() string { return filepath.Join(harness.Root(), "examples", "model", "katalog.yaml") }

func keptOnFailure(t *testing.T) string {
	dir, err := os.MkdirTemp("", "coppice-chaos-") //nolint:usetesting // It may outlive the test.
	harness.Must(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log("the logs and histories are in", dir)
		} else {
			harness.Must(t, os.RemoveAll(dir))
		}
	})
	return dir
}

func serveChart(t *testing.T) (repository string) {
	server, err := chartserver.Start(chartserver.Options{})
	harness.Must(t, err)
	t.Cleanup(server.Close)
	archive, err := chartserver.Package(os.DirFS("testdata/chart"))
	harness.Must(t, err)
	_, err = server.Publish(archive)
	harness.Must(t, err)
	return server.RepositoryURL()
}

// spareHosts has one host for each rack that could hold every workload. With
// those, a gang that waits has no excuse, wherever its members tie it.
func spareHosts() (spares []*corev1.Node) {
	for rack := range racks {
		node := fleet.NewNode(fmt.Sprint("spare-", rack), fmt.Sprint("block-", rack/2), fmt.Sprint("rack-", rack))
		node.Status.Capacity[fleet.GPU] = resource.MustParse("512")
		node.Status.Allocatable = node.Status.Capacity
		spares = append(spares, node)
	}
	return spares
}

// persist tries until it succeeds, as a user would while the API server or the webhooks are away.
func persist(ctx context.Context, try func() error) error {
	var last error
	if wait.PollUntilContextTimeout(ctx, 250*time.Millisecond, patience, true, func(context.Context) (bool, error) {
		last = try()
		return last == nil, nil
	}) != nil {
		return fmt.Errorf("still, after %v: %w", patience, last)
	}
	return nil
}
