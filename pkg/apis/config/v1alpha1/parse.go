package v1alpha1

import (
	"cmp"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"

	"coppice.dev/coppice/internal/yamlfile"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
)

// Parse reads a configuration in YAML or JSON, and returns it defaulted and valid.
// An unknown, repeated or wrongly capitalised key is an error. Each error names its line.
func Parse(data []byte) (*OperatorConfiguration, error) {
	documents, err := yamlfile.Read("", data)
	switch {
	case err != nil:
		return nil, err
	case len(documents) == 0:
		return nil, errors.New("the configuration is empty: begin it with apiVersion: " + APIVersion + " and kind: " + Kind)
	case len(documents) > 1:
		return nil, documents[1].Errorf("found several YAML documents: merge them into one")
	}
	config := &OperatorConfiguration{}
	if err := documents[0].Decode(config); err != nil {
		return nil, err
	}
	config.Default()
	var errs []error
	for _, err := range config.Validate() {
		errs = append(errs, &yamlfile.Error{Line: documents[0].Nearest(err.Field).Line, Err: err})
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	return config, nil
}

// Default fills in what c leaves out.
func (c *OperatorConfiguration) Default() {
	fill(&c.APIVersion, APIVersion)
	fill(&c.Kind, Kind)
	fill(&c.LogLevel, InfoLevel)
	fill(&c.LogFormat, LogFormatJSON)
	fill(&c.Scheduler.DefaultProfileName, grovev1.SchedulerName)

	fill(&c.ClientConnection.QPS, 100)
	fill(&c.ClientConnection.Burst, 120)
	fill(&c.ClientConnection.ContentType, runtime.ContentTypeProtobuf)

	election := &c.LeaderElection
	fill(&election.LeaseDuration.Duration, 15*time.Second)
	fill(&election.RenewDeadline.Duration, 10*time.Second)
	fill(&election.RetryPeriod.Duration, 2*time.Second)
	fill(&election.ResourceLock, "leases")
	fill(&election.ResourceName, "grove-operator-leader-election")
	fill(&election.ResourceNamespace, "coppice-system")

	webhooks := &c.Server.Webhooks
	fill(&webhooks.Port, 2750)
	fill(&webhooks.ServerCertDir, "/etc/grove-operator/webhook-certs")
	fill(&webhooks.SecretName, "grove-webhook-server-cert")
	fill(&webhooks.CertProvisionMode, CertProvisionModeAuto)
	fill(&c.Server.HealthProbes.Port, 2751)
	fill(&c.Server.Metrics.Port, 2752)
	fill(&c.Debugging.PprofBindHost, "127.0.0.1")
	fill(&c.Debugging.PprofBindPort, 2753)

	fill(&c.ApplicationGroups.MaxChartSize, new(resource.MustParse("20Mi")))
	fill(&c.ApplicationGroups.CacheSize, new(resource.MustParse("64Mi")))

	// A group holds its worker for the whole of a rollout.
	fill(&c.Controllers.ApplicationGroup.ConcurrentSyncs, new(32))
	for _, controller := range c.Controllers.all() {
		// Workers mostly wait on the API server; the client's QPS is the real limit.
		fill(&controller.config.ConcurrentSyncs, new(8))
	}
}

func fill[T comparable](field *T, value T) { *field = cmp.Or(*field, value) }

type namedController struct {
	key    string
	config *WorkerConfiguration
}

func (c *ControllerConfiguration) all() []namedController {
	return []namedController{
		{"podCliqueSet", &c.PodCliqueSet},
		{"podCliqueScalingGroup", &c.PodCliqueScalingGroup},
		{"podClique", &c.PodClique},
		{"podGang", &c.PodGang},
		{"applicationGroup", &c.ApplicationGroup},
	}
}
