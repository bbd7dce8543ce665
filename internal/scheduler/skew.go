package scheduler

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/util/wait"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/component-base/featuregate"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/cmd/kube-scheduler/app/options"
	"k8s.io/kubernetes/pkg/features"

	"coppice.dev/coppice/internal/kube/served"
)

const (
	emulationFlag  = "emulated-version"
	discoveryRetry = 2 * time.Second
)

// oldestServer is the first with resource.k8s.io/v1, and as far back as kube-scheduler can emulate.
var oldestServer = version.MajorMinor(1, 34)

// apiServer is what discovery says about the API server.
type apiServer struct {
	version    *version.Version
	taintRules bool
}

// matchServer turns off what the API server lacks. It has to run before any
// plugin or informer is made, as those read the feature gates once.
func matchServer(ctx context.Context, opts *options.Options) error {
	logger := klog.FromContext(ctx)
	client, err := discoveryClient(logger, opts)
	if err != nil {
		return err
	}
	var server apiServer
	if err := wait.PollUntilContextCancel(ctx, discoveryRetry, true, func(ctx context.Context) (bool, error) {
		if server, err = discover(ctx, client); err != nil {
			logger.Error(err, "Could not ask the API server what it serves; will ask again")
		}
		return err == nil, nil
	}); err != nil {
		return err
	}
	if server.version.LessThan(oldestServer) {
		return fmt.Errorf("the API server is Kubernetes %s: Coppice needs %s or later", server.version, oldestServer)
	}
	if err := emulate(logger, opts, server.version); err != nil {
		return err
	}

	// With this gate on, start-up waits for ever for a list of the rules.
	gates := utilfeature.DefaultMutableFeatureGate
	if server.taintRules || !gates.Enabled(features.DRADeviceTaintRules) {
		return nil
	}
	if gates.ExplicitlySet(features.DRADeviceTaintRules) {
		logger.Error(nil, "Start-up will wait for a resource that the API server lacks, because --feature-gates asks for it", "gate", features.DRADeviceTaintRules)
		return nil
	}
	logger.Info("Turning off a feature whose resource the API server lacks", "gate", features.DRADeviceTaintRules)
	return gates.SetFromMap(map[string]bool{string(features.DRADeviceTaintRules): false})
}

// emulate gives every gate that the user has not set the default that it had in
// an older release. Setting them one by one would not do: some that write fields
// which such a server drops, like DRAExtendedResource, have since been locked on.
func emulate(logger klog.Logger, opts *options.Options, release *version.Version) error {
	gates, flags := utilfeature.DefaultMutableFeatureGate, opts.Flags.FlagSet("feature gate")
	if flags.Changed(emulationFlag) || !release.LessThan(gates.EmulationVersion()) {
		return nil
	}
	// Copies, because a gate that has been read must not change afterwards.
	now, then := gates.DeepCopy(), gates.DeepCopy()
	if err := then.SetEmulationVersion(release); err != nil {
		logger.Error(err, "Not matching an older API server, because --feature-gates does not suit its release", "serverVersion", release.String())
		return nil
	}
	off := slices.DeleteFunc(slices.Sorted(maps.Keys(now.GetAll())), func(gate featuregate.Feature) bool {
		return !now.Enabled(gate) || then.Enabled(gate)
	})
	logger.Info("Matching an older API server: features that it lacks are turned off", "serverVersion", release.String())
	logger.V(2).Info("Gates turned off, most of which concern other components", "gates", off)
	if err := flags.Set(emulationFlag, release.String()); err != nil {
		return err
	}
	return opts.ComponentGlobalsRegistry.Set()
}

// discoveryClient reaches the server that app.Setup is going to use.
func discoveryClient(logger klog.Logger, opts *options.Options) (*discovery.DiscoveryClient, error) {
	kubeconfig := opts.Deprecated.Kubeconfig
	if opts.ConfigFile != "" {
		config, err := options.LoadConfigFromFile(logger, opts.ConfigFile)
		if err != nil {
			return nil, err
		}
		kubeconfig = config.ClientConnection.Kubeconfig
	}
	connection, err := clientcmd.BuildConfigFromFlags(opts.Master, kubeconfig)
	if err != nil {
		return nil, err
	}
	return discovery.NewDiscoveryClientForConfig(connection)
}

func discover(ctx context.Context, client *discovery.DiscoveryClient) (apiServer, error) {
	info, err := client.ServerVersionWithContext(ctx)
	if err != nil {
		return apiServer{}, err
	}
	// A server that emulates a release serves that release's APIs. Providers append to the minor, as in "34+".
	release, err := version.ParseMajorMinor(cmp.Or(info.EmulationMajor, info.Major) + "." + cmp.Or(info.EmulationMinor, info.Minor))
	if err != nil {
		return apiServer{}, err
	}
	taintRules, err := served.Has(ctx, client, resourcev1.SchemeGroupVersion.WithResource("devicetaintrules"))
	return apiServer{version: release, taintRules: taintRules}, err
}
