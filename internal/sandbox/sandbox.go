package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/textlogger"
	"k8s.io/utils/ptr"

	"coppice.dev/coppice/internal/katalog/spec"
	"coppice.dev/coppice/internal/sandbox/fleet"
	"coppice.dev/coppice/internal/sandbox/kubelet"
	"coppice.dev/coppice/internal/sandbox/process"
	"coppice.dev/coppice/internal/sandbox/statedir"
	configv1 "coppice.dev/coppice/pkg/apis/config/v1alpha1"
)

const (
	// readyTimeout bounds each wait of the start. It is generous, since a build
	// may be using the same cores.
	readyTimeout = 3 * time.Minute
	probeTimeout = 5 * time.Second
	pollInterval = 25 * time.Millisecond
)

// grid makes DefaultNodes two blocks of two racks.
var grid = fleet.Grid{HostsPerRack: 8, RacksPerBlock: 2}

// Sandbox is a running cluster.
type Sandbox struct {
	// Dir holds its state.
	Dir statedir.Dir
	// Config reaches it as the administrator, with no rate limit.
	Config *rest.Config

	options           Options
	progress          io.Writer
	executable        string
	lock              *os.File
	state             *statedir.State
	client            kubernetes.Interface
	prober            *http.Client
	certMode          configv1.CertProvisionMode
	mnnvl             bool
	applicationGroups configv1.ApplicationGroupsConfiguration
	katalogs          *spec.Set
	// stops undo the start, last first.
	stops []func()
}

// Start returns once the cluster is ready, and reports its steps to progress.
// Cancelling ctx abandons the start; a started sandbox runs until Stop.
// The program that calls it must run the upstream programs when given their names.
func Start(ctx context.Context, options Options, progress io.Writer) (*Sandbox, error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	s := &Sandbox{options: options, progress: progress}
	for _, step := range []func(context.Context) error{
		s.prepare, s.serveCharts, s.connect, s.startStorage, s.install, s.followRepository, s.installKatalogs, s.installWebhooks,
		s.addNodes, s.startGPUDriver, s.startClients, s.awaitWebhooks, s.applyResources, s.serveControlCenter, s.publish,
	} {
		if err := step(ctx); err != nil {
			s.Stop()
			return nil, err
		}
	}
	return s, nil
}

// Stop ends every process and releases the directory.
func (s *Sandbox) Stop() {
	for _, stop := range slices.Backward(s.stops) {
		stop()
	}
	s.stops = nil
}

// prepare takes the directory and does all that can fail before a process starts.
func (s *Sandbox) prepare(context.Context) error {
	dir, err := filepath.Abs(s.options.Dir)
	if err != nil {
		return err
	}
	s.Dir = statedir.Dir(dir)
	if s.executable, err = os.Executable(); err != nil {
		return err
	}
	if err := errors.Join(s.checkBinaries(), s.loadKatalogs()); err != nil {
		return err
	}
	if s.lock, err = s.Dir.Lock(); err != nil {
		return err
	}
	s.stops = append(s.stops, func() {
		os.Remove(s.Dir.PIDFile(statedir.Holder))
		s.lock.Close()
	})
	if s.state, err = s.Dir.Load(); err != nil {
		return err
	}

	// The log stays open: client libraries may write to it until the process ends.
	log, err := s.Dir.OpenLog(statedir.Holder)
	if err != nil {
		return err
	}
	klog.SetLoggerWithOptions(textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(log))), klog.ContextualLogger(true))

	repository := s.state.Ports[chartRepository]
	if err := assignPorts(s.state.Ports); err != nil {
		return err
	}
	if repository != 0 && repository != s.state.Ports[chartRepository] {
		s.state.LostRepositoryPorts = append(s.state.LostRepositoryPorts, repository)
	}
	if err := s.Dir.Save(s.state); err != nil {
		return err
	}
	return s.writeControllerConfig()
}

func (s *Sandbox) startStorage(ctx context.Context) error {
	fmt.Fprintln(s.progress, "Starting etcd and the API server")
	prober, err := s.etcdProber()
	if err != nil {
		return err
	}
	// Each has a stage of its own, so that the API server stops first. It need
	// not start later: it waits for etcd.
	return s.waitReady(ctx, slices.Concat(s.startStage(ctx, s.etcd(prober)), s.startStage(ctx, s.apiServer())))
}

// addNodes makes the nodes that were asked for and not made in an earlier run.
// Those that the user has deleted since stay deleted.
func (s *Sandbox) addNodes(ctx context.Context) error {
	made := ptr.Deref(s.state.Nodes, 0)
	want := ptr.Deref(s.options.Nodes, ptr.Deref(s.state.Nodes, DefaultNodes))
	if want < made {
		fmt.Fprintf(s.progress, "Keeping the nodes of the earlier run: --nodes only adds, and %d were made\n", made)
		return nil
	}
	if want > made {
		fmt.Fprintf(s.progress, "Registering %d simulated nodes\n", want-made)
	}
	if err := fleet.Create(ctx, s.client, grid.Nodes(want)[made:]); err != nil {
		return err
	}
	s.state.Nodes = &want
	return s.Dir.Save(s.state)
}

// startClients starts all that talks to the API server. The CRDs exist by now,
// so the garbage collector knows them without waiting for its next discovery.
func (s *Sandbox) startClients(ctx context.Context) error {
	if s.options.runs(Kubelet) {
		s.runInside(ctx, "The simulated kubelet", func(ctx context.Context) error { return kubelet.Run(ctx, s.client) })
	}
	for _, name := range Processes {
		if flags := s.options.argsFor(name); len(flags) > 0 && !s.options.runs(name) {
			fmt.Fprintf(s.progress, "Ignoring --arg %s=%s: that part is left out\n", name, flags[0])
		}
	}
	specs := slices.DeleteFunc(
		[]process.Spec{s.controllerManager(), s.defaultScheduler(), s.scheduler(), s.controller()},
		func(spec process.Spec) bool { return !s.options.runs(spec.Name) })
	for _, spec := range specs {
		fmt.Fprintln(s.progress, "Starting", spec.Name)
	}
	if err := s.waitReady(ctx, s.startStage(ctx, specs...)); err != nil || !s.options.runs(ControllerManager) {
		return err
	}
	// Until the controller manager has made this account, pods are refused.
	return waitFor(ctx, "the default ServiceAccount", func(ctx context.Context) error {
		_, err := s.client.CoreV1().ServiceAccounts(corev1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{})
		return err
	})
}

// runInside runs a part of the cluster in this process, until Stop.
func (s *Sandbox) runInside(ctx context.Context, name string, run func(context.Context) error) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() {
		if err := run(ctx); err != nil {
			klog.FromContext(ctx).Error(err, "A part of the sandbox stopped", "part", name)
		}
	})
	s.stops = append(s.stops, running.Wait, cancel)
}

func (s *Sandbox) publish(context.Context) error {
	s.stops = append(s.stops, func() { os.Remove(s.Dir.Kubeconfig()) })
	return s.writeKubeconfig(s.Dir.Kubeconfig(), s.Config.BearerToken)
}

// startStage starts processes that also stop together.
func (s *Sandbox) startStage(ctx context.Context, specs ...process.Spec) []*process.Process {
	stage := make([]*process.Process, len(specs))
	for i, spec := range specs {
		spec.Args = append(spec.Args, s.options.argsFor(spec.Name)...)
		spec.Inherit = []*os.File{s.lock}
		stage[i] = process.Start(ctx, s.Dir, spec)
	}
	s.stops = append(s.stops, func() {
		var stopping sync.WaitGroup
		for _, child := range stage {
			stopping.Go(child.Stop)
		}
		stopping.Wait()
	})
	return stage
}

func (s *Sandbox) waitReady(ctx context.Context, children []*process.Process) error {
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	for _, child := range children {
		group.Go(func() error { return child.WaitReady(ctx, s.prober) })
	}
	return group.Wait()
}

func waitFor(ctx context.Context, what string, check func(context.Context) error) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, pollInterval, readyTimeout, true, func(ctx context.Context) (bool, error) {
		last = check(ctx)
		return last == nil, nil
	})
	if err != nil {
		return fmt.Errorf("waiting for %s: %w", what, errors.Join(err, last))
	}
	return nil
}
