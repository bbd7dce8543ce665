package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	configv1 "coppice.dev/coppice/pkg/apis/config/v1alpha1"
	"coppice.dev/coppice/pkg/controllers"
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

	election := &election{config: config.LeaderElection, server: server}
	ready := func() error {
		switch {
		case !workloads.CachesSynced():
			return errors.New("caches are not synced: check that the CRDs and RBAC rules are installed")
		case election.standingBy.Load():
			return nil
		}
		return workloads.Operators.Ready()
	}

	group, ctx := errgroup.WithContext(ctx)
	for _, endpoint := range endpoints(config, ready, workloads.Operators) {
		group.Go(func() error { return endpoint.serve(ctx) })
	}
	// Informers have nothing to finish, and can be slow to leave a back-off.
	go workloads.RunCaches(ctx)
	group.Go(func() error { return election.lead(ctx, workloads.Operators.Run) })
	klog.FromContext(ctx).Info("Started", "leaderElection", config.LeaderElection.Enabled, "topology", config.TopologyAwareScheduling.Enabled)
	return group.Wait()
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
	return server, nil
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
}

// warnOfIdleKeys keeps an administrator from relying on a feature that is not there.
func warnOfIdleKeys(logger klog.Logger, config *configv1.OperatorConfiguration) {
	for key, enabled := range map[string]bool{
		"authorizer.enabled":       config.Authorizer.Enabled,
		"network.autoMNNVLEnabled": config.Network.AutoMNNVLEnabled,
	} {
		if enabled {
			logger.Error(nil, "This configuration key has no effect in this version", "key", key)
		}
	}
}
