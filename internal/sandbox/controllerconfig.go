package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	strictjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"coppice.dev/coppice/internal/sandbox/fleet"
	"coppice.dev/coppice/internal/sandbox/statedir"
	configv1 "coppice.dev/coppice/pkg/apis/config/v1alpha1"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
)

// controllerQPS is more than a local API server can take, so it never limits.
const controllerQPS = 1000

func (s *Sandbox) controllerConfigPath() string { return s.Dir.Path("controller.generated.yaml") }

// writeControllerConfig completes the user's configuration, or the default one,
// with the sandbox's addresses and certificate.
func (s *Sandbox) writeControllerConfig() error {
	if !s.options.runs(Controller) {
		return nil
	}
	config := defaultControllerConfig()
	if s.options.Config != "" {
		var err error
		if config, err = readControllerConfig(s.options.Config); err != nil {
			return fmt.Errorf("--config %s: %w", s.options.Config, err)
		}
	}

	server := func(listener string) configv1.Server {
		return configv1.Server{BindAddress: loopback, Port: s.state.Ports[listener]}
	}
	config.Server = configv1.ServerConfiguration{
		HealthProbes: server(Controller),
		Metrics:      server(controllerMetrics),
		Webhooks: configv1.WebhookServer{
			Server:            server(controllerWebhooks),
			ServerCertDir:     s.Dir.Path(secretsDir),
			CertProvisionMode: configv1.CertProvisionModeManual,
		},
	}
	config.Debugging.PprofBindHost, config.Debugging.PprofBindPort = loopback, s.state.Ports[controllerProfiling]
	if connection := &config.ClientConnection; connection.QPS == 0 {
		connection.QPS, connection.Burst = controllerQPS, cmp.Or(connection.Burst, 2*controllerQPS)
	}

	data, err := yaml.Marshal(config)
	if err != nil {
		return err
	}
	return statedir.WriteFile(s.controllerConfigPath(), data)
}

// readControllerConfig applies no defaults, so that the sandbox can tell what the user left open.
func readControllerConfig(path string) (*configv1.OperatorConfiguration, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if data, err = yaml.YAMLToJSONStrict(data); err != nil {
		return nil, err
	}
	config := &configv1.OperatorConfiguration{}
	unknown, err := strictjson.UnmarshalStrict(data, config)
	return config, errors.Join(append(unknown, err)...)
}

func defaultControllerConfig() *configv1.OperatorConfiguration {
	return &configv1.OperatorConfiguration{
		TypeMeta:  metav1.TypeMeta{APIVersion: configv1.APIVersion, Kind: configv1.Kind},
		LogFormat: configv1.LogFormatText,
		TopologyAwareScheduling: configv1.TopologyAwareSchedulingConfiguration{
			Enabled: true,
			Levels: []grovev1.TopologyLevel{
				{Domain: grovev1.TopologyDomainZone, Key: fleet.ZoneLabel},
				{Domain: grovev1.TopologyDomainBlock, Key: fleet.BlockLabel},
				{Domain: grovev1.TopologyDomainRack, Key: fleet.RackLabel},
				{Domain: grovev1.TopologyDomainHost, Key: fleet.HostLabel},
			},
		},
	}
}
