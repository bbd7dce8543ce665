package v1alpha1

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"coppice.dev/coppice/internal/kube/fieldcheck"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
)

// Validate returns every bad value of a defaulted configuration.
func (c *OperatorConfiguration) Validate() field.ErrorList {
	server := field.NewPath("server")
	errs := slices.Concat(
		fieldcheck.OneOf(field.NewPath("apiVersion"), c.APIVersion, APIVersion),
		fieldcheck.OneOf(field.NewPath("kind"), c.Kind, Kind),
		fieldcheck.OneOf(field.NewPath("logLevel"), c.LogLevel, DebugLevel, InfoLevel, ErrorLevel),
		fieldcheck.OneOf(field.NewPath("logFormat"), c.LogFormat, LogFormatJSON, LogFormatText),
		c.ClientConnection.validate(field.NewPath("runtimeClientConnection")),
		c.LeaderElection.validate(field.NewPath("leaderElection")),
		c.Server.Webhooks.validate(server.Child("webhooks")),
		fieldcheck.OneOf(server.Child("webhooks", "certProvisionMode"), c.Server.Webhooks.CertProvisionMode, CertProvisionModeAuto, CertProvisionModeManual),
		fieldcheck.By(server.Child("webhooks", "secretName"), c.Server.Webhooks.SecretName, validation.IsDNS1123Subdomain),
		c.Server.HealthProbes.validate(server.Child("healthProbes")),
		c.Server.Metrics.validate(server.Child("metrics")),
		validateHost(field.NewPath("debugging", "pprofBindHost"), c.Debugging.PprofBindHost),
		fieldcheck.By(field.NewPath("debugging", "pprofBindPort"), c.Debugging.PprofBindPort, validation.IsValidPortNum),
		c.Scheduler.validate(field.NewPath("scheduler")),
		c.ApplicationGroups.validate(field.NewPath("applicationGroups")),
	)
	for _, controller := range c.Controllers.all() {
		errs = append(errs, positive(field.NewPath("controllers", controller.key, "concurrentSyncs"), *controller.config.ConcurrentSyncs)...)
	}
	for i, name := range c.Authorizer.ExemptServiceAccountUserNames {
		if strings.TrimSpace(name) == "" {
			errs = append(errs, field.Required(field.NewPath("authorizer", "exemptServiceAccountUserNames").Index(i),
				"write system:serviceaccount:NAMESPACE:NAME"))
		}
	}
	if topology := c.TopologyAwareScheduling; topology.Enabled {
		errs = append(errs, grovev1.ValidateTopologyLevels(topology.Levels, field.NewPath("topologyAwareScheduling", "levels"))...)
	}
	return errs
}

func (c *ClientConnectionConfiguration) validate(path *field.Path) field.ErrorList {
	return slices.Concat(
		positive(path.Child("qps"), c.QPS),
		positive(path.Child("burst"), c.Burst),
		fieldcheck.OneOf(path.Child("contentType"), c.ContentType, runtime.ContentTypeProtobuf, runtime.ContentTypeJSON),
		fieldcheck.By(path.Child("acceptContentTypes"), c.AcceptContentTypes, isAcceptHeader),
	)
}

func isAcceptHeader(header string) []string {
	for entry := range strings.SplitSeq(header, ",") {
		mediaType, _, _ := strings.Cut(entry, ";")
		if header != "" && !slices.Contains([]string{runtime.ContentTypeProtobuf, runtime.ContentTypeJSON, "*/*"}, strings.TrimSpace(mediaType)) {
			return []string{fmt.Sprintf("must list %s, %s or both, with a comma between", runtime.ContentTypeProtobuf, runtime.ContentTypeJSON)}
		}
	}
	return nil
}

func (c *SchedulerConfiguration) validate(path *field.Path) (errs field.ErrorList) {
	names := c.Names()
	for i, profile := range c.Profiles {
		namePath := path.Child("profiles").Index(i).Child("name")
		errs = append(errs, fieldcheck.By(namePath, profile.Name, validation.IsDNS1123Subdomain)...)
		if slices.Contains(names[:i], profile.Name) {
			errs = append(errs, field.Invalid(namePath, profile.Name, "list each scheduler once"))
		}
	}
	if len(names) > 0 {
		return append(errs, fieldcheck.OneOf(path.Child("defaultProfileName"), c.DefaultProfileName, names...)...)
	}
	return fieldcheck.By(path.Child("defaultProfileName"), c.DefaultProfileName, validation.IsDNS1123Subdomain)
}

func (c *LeaderElectionConfiguration) validate(path *field.Path) field.ErrorList {
	if !c.Enabled {
		return nil
	}
	errs := slices.Concat(
		fieldcheck.OneOf(path.Child("resourceLock"), c.ResourceLock, "leases"),
		fieldcheck.By(path.Child("resourceName"), c.ResourceName, validation.IsDNS1123Subdomain),
		fieldcheck.By(path.Child("resourceNamespace"), c.ResourceNamespace, validation.IsDNS1123Label),
	)
	longer := func(key string, value, bound time.Duration, boundName string) {
		if value <= bound {
			errs = append(errs, field.Invalid(path.Child(key), value.String(), fmt.Sprintf("must be longer than %s (%s)", boundName, bound)))
		}
	}
	longer("leaseDuration", c.LeaseDuration.Duration, c.RenewDeadline.Duration, "renewDeadline")
	longer("renewDeadline", c.RenewDeadline.Duration, c.RetryPeriod.Duration*6/5, "1.2 times retryPeriod")
	longer("retryPeriod", c.RetryPeriod.Duration, 0, "zero")
	return errs
}

func (s *Server) validate(path *field.Path) field.ErrorList {
	return append(validateHost(path.Child("bindAddress"), s.BindAddress), fieldcheck.By(path.Child("port"), s.Port, validation.IsValidPortNum)...)
}

func validateHost(path *field.Path, host string) field.ErrorList {
	if _, err := netip.ParseAddr(host); err == nil || host == "" || host == "localhost" {
		return nil
	}
	return field.ErrorList{field.Invalid(path, host, "must be an IP address without a port, such as 127.0.0.1")}
}

func positive[T int | float32](path *field.Path, value T) field.ErrorList {
	if value > 0 {
		return nil
	}
	return field.ErrorList{field.Invalid(path, value, "must be positive, or left out for the default")}
}
