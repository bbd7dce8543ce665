package manager

import (
	"maps"
	"reflect"
	"slices"

	"k8s.io/klog/v2"

	configv1 "coppice.dev/coppice/pkg/apis/config/v1alpha1"
)

// warnOfIdleKeys keeps an administrator from relying on a setting that does nothing.
func warnOfIdleKeys(logger klog.Logger, config *configv1.OperatorConfiguration, katalogOnly bool) {
	idle := idleKeys(config, katalogOnly)
	for _, key := range slices.Sorted(maps.Keys(idle)) {
		logger.Error(nil, "This configuration key has no effect", "key", key, "reason", idle[key])
	}
}

// idleKeys says, for each key that is set in vain, why.
func idleKeys(config *configv1.OperatorConfiguration, katalogOnly bool) map[string]string {
	idle, defaults := map[string]string{}, defaultConfig()
	note := func(key string, value, byDefault any, why string) {
		if !reflect.DeepEqual(value, byDefault) {
			idle[key] = why
		}
	}
	for _, profile := range config.Scheduler.Profiles {
		note("scheduler.profiles[].config", profile.Config != nil, false, "every scheduler gets the same PodGangs")
	}
	switch webhooks, usual := config.Server.Webhooks, defaults.Server.Webhooks; {
	case webhooks.CertProvisionMode == configv1.CertProvisionModeManual:
		note("server.webhooks.secretName", webhooks.SecretName, usual.SecretName, "certProvisionMode is manual, which reads serverCertDir")
	case katalogOnly:
		note("server.webhooks", webhooks, usual, "--katalog-only serves TLS only if certProvisionMode is manual")
	default:
		note("server.webhooks.serverCertDir", webhooks.ServerCertDir, usual.ServerCertDir, "certProvisionMode is auto, which reads secretName")
	}
	if katalogOnly {
		const why = "--katalog-only leaves out the built-in controllers and the webhooks"
		note("applicationGroups.enabled", config.ApplicationGroups.Enabled, false, why)
		note("authorizer.enabled", config.Authorizer.Enabled, false, why)
		note("controllers", config.Controllers, defaults.Controllers, why)
		note("network", config.Network, defaults.Network, why)
		note("scheduler", config.Scheduler, defaults.Scheduler, why)
		note("topologyAwareScheduling.enabled", config.TopologyAwareScheduling.Enabled, false, why)
	}
	return idle
}
