package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
