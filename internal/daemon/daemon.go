package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	runtimelog "sigs.k8s.io/controller-runtime/pkg/log"

	"coppice.dev/coppice/internal/cleanup"
	"coppice.dev/coppice/internal/version"
	"coppice.dev/coppice/manifests"
	configv1 "coppice.dev/coppice/pkg/apis/config/v1alpha1"
	"coppice.dev/coppice/pkg/controllers"
	"coppice.dev/coppice/pkg/controllers/appgroup"
	"coppice.dev/coppice/pkg/operator"
)

// Options are the command line.
type Options struct {
	ConfigFile string
	Kubeconfig string
}

// Run runs the controller until ctx ends or it cannot go on.
func Run(ctx context.Context, options Options) error {
	config, err := loadConfig(options.ConfigFile)
	if err != nil {
		return err
	}
	tuneCollector()
	setUpLogging(config)
	warnOfIdleKeys(klog.FromContext(ctx), config)
	server, err := loadServer(options.Kubeconfig)
	if err != nil {
		return err
	}
	workloads, err := controllers.New(server, config)
	if err != nil {
		return err
	}
	webhooks, registrar, err := newWebhooks(server, config, ownNamespace(options))
	if err != nil {
		return err
	}
	operators := append(operator.Runtime{registrar.Operator}, workloads.Operators...)
	if config.ApplicationGroups.Enabled {
		groups, err := appgroup.New(server, config, ownNamespace(options))
		if err != nil {
			return err
		}
		operators = append(operators, groups)
	}

	election := &election{config: config.LeaderElection, server: server}
	ready := func() error {
		if !workloads.CachesSynced() {
			return errors.New("caches are not synced: check that the CRDs and RBAC rules are installed")
		}
		if _, err := registrar.GetCertificate(nil); err != nil || election.standingBy.Load() {
			return err
		}
		return errors.Join(operators.Ready(), registrar.Registered())
	}

	group, ctx := errgroup.WithContext(ctx)
	for _, endpoint := range append(endpoints(config, ready, operators), webhooks) {
		group.Go(func() error { return endpoint.serve(ctx) })
	}
	// Informers have nothing to finish, and can be slow to leave a back-off.
	go workloads.RunCaches(ctx)
	group.Go(func() error { return registrar.Watch(ctx) })
	group.Go(func() error { return election.lead(ctx, operators.Run) })
	klog.FromContext(ctx).Info("Started", "version", version.String(), "leaderElection", config.LeaderElection.Enabled, "topology", config.TopologyAwareScheduling.Enabled)
	return group.Wait()
}

// CleanUp removes the finalizers that an uninstalled controller has left.
func CleanUp(ctx context.Context, options Options) error {
	server, err := loadServer(options.Kubeconfig)
	if err != nil {
		return err
	}
	return cleanup.Run(ctx, server, ownNamespace(options))
}

func loadConfig(path string) (*configv1.OperatorConfiguration, error) {
	if path == "" {
		config := &configv1.OperatorConfiguration{}
		config.Default()
		return config, nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("--config: %w", err)
	}
	config, err := configv1.Parse(data)
	if err != nil {
		return nil, fmt.Errorf("--config %s: %w", path, err)
	}
	return config, nil
}

func loadServer(kubeconfig string) (server *rest.Config, err error) {
	if kubeconfig == "" {
		if server, err = rest.InClusterConfig(); err != nil {
			return nil, fmt.Errorf("pass --kubeconfig when not running in a pod: %w", err)
		}
	} else if server, err = clientcmd.BuildConfigFromFlags("", kubeconfig); err != nil {
		return nil, fmt.Errorf("--kubeconfig: %w", err)
	}
	server.UserAgent = "coppice-controller"
	// As for the controllers of Kubernetes: so near the API server, it only costs both sides CPU.
	server.DisableCompression = true
	return server, nil
}

// ownNamespace is the pod's, or the one in the manifests when running outside a cluster.
func ownNamespace(options Options) string {
	if options.Kubeconfig == "" {
		if name, err := os.ReadFile("/var/run/secrets/kubernetes.io/serviceaccount/namespace"); err == nil {
			return strings.TrimSpace(string(name))
		}
	}
	return manifests.Namespace
}

func setUpLogging(config *configv1.OperatorConfiguration) {
	levels := map[configv1.LogLevel]slog.Level{
		configv1.DebugLevel: slog.LevelDebug, // V(4): every write, but no request bodies.
		configv1.InfoLevel:  slog.LevelInfo,
		configv1.ErrorLevel: slog.LevelError,
	}
	options := &slog.HandlerOptions{Level: levels[config.LogLevel]}
	var handler slog.Handler = slog.NewJSONHandler(os.Stderr, options)
	if config.LogFormat == configv1.LogFormatText {
		handler = slog.NewTextHandler(os.Stderr, options)
	}
	klog.SetSlogLogger(slog.New(handler))
	// Helm writes to the standard loggers, and quotes chart values there.
	slog.SetDefault(slog.New(slog.DiscardHandler))
	runtimelog.SetLogger(klog.Background())
}

// warnOfIdleKeys keeps an administrator from relying on a feature that is not there.
func warnOfIdleKeys(logger klog.Logger, config *configv1.OperatorConfiguration) {
	for _, profile := range config.Scheduler.Profiles {
		if profile.Config != nil {
			logger.Error(nil, "This configuration key has no effect in this version", "key", "scheduler.profiles[].config", "profile", profile.Name)
		}
	}
}
