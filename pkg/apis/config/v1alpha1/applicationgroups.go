package v1alpha1

import (
	"net/url"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"coppice.dev/coppice/internal/kube/fieldcheck"
)

// AnyNamespace in SecretNamespaces lifts the limit.
const AnyNamespace = "*"

// ApplicationGroupsConfiguration turns on the Helm controller, and limits it.
type ApplicationGroupsConfiguration struct {
	// Enabled runs the controller.
	Enabled bool `json:"enabled,omitempty"`
	// DisableRemediation leaves a failed rollout as it is. A release's own remediation still applies.
	DisableRemediation bool `json:"disableRemediation,omitempty"`
	// ServiceAccountName has Helm act as the account of this name in each target namespace.
	ServiceAccountName string `json:"serviceAccountName,omitempty"`
	// SecretNamespaces are where authSecretRef may point. None means "default" and the controller's own.
	SecretNamespaces []string `json:"secretNamespaces,omitempty"`
	// Repositories are the URLs that charts must lie under. None means any.
	Repositories []string `json:"repositories,omitempty"`
	// MaxChartSize limits a chart's archive.
	MaxChartSize *resource.Quantity `json:"maxChartSize,omitempty"`
	// CacheSize limits the charts and indexes kept in memory.
	CacheSize *resource.Quantity `json:"cacheSize,omitempty"`
}

// AllowedSecretNamespaces fills in the default, for a controller in the given namespace.
func (c *ApplicationGroupsConfiguration) AllowedSecretNamespaces(own string) []string {
	if len(c.SecretNamespaces) == 0 {
		return []string{metav1.NamespaceDefault, own}
	}
	return c.SecretNamespaces
}

func (c *ApplicationGroupsConfiguration) validate(path *field.Path) (errs field.ErrorList) {
	if c.ServiceAccountName != "" {
		errs = fieldcheck.By(path.Child("serviceAccountName"), c.ServiceAccountName, validation.IsDNS1123Subdomain)
	}
	for i, namespace := range c.SecretNamespaces {
		if namespace != AnyNamespace {
			errs = append(errs, fieldcheck.By(path.Child("secretNamespaces").Index(i), namespace, validation.IsDNS1123Label)...)
		}
	}
	for i, repository := range c.Repositories {
		parsed, err := url.Parse(repository)
		if err != nil || !slices.Contains([]string{"http", "https", "oci"}, parsed.Scheme) || parsed.Host == "" || strings.ContainsAny(repository, "*?#@") {
			errs = append(errs, field.Invalid(path.Child("repositories").Index(i), field.OmitValueType{},
				"must be an http://, https:// or oci:// URL, without wildcards or credentials: it covers all that lies under it"))
		}
	}
	size := func(key string, value *resource.Quantity) {
		if value.Value() < 1024 {
			errs = append(errs, field.Invalid(path.Child(key), value.String(), "must be at least 1Ki: write a size such as 20Mi"))
		}
	}
	size("maxChartSize", c.MaxChartSize)
	size("cacheSize", c.CacheSize)
	return errs
}
