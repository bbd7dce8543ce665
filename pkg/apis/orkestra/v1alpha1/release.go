package v1alpha1

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Release says where a chart goes, with which values, and how Helm acts on it.
type Release struct {
	// TargetNamespace holds the release's objects and records. It defaults to "default",
	// and is created if it is missing.
	// +optional
	TargetNamespace string `json:"targetNamespace,omitempty"`
	// Interval has the group checked at least this often.
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('0s')",message="write a duration such as 30s, 5m or 1h"
	// +optional
	Interval *metav1.Duration `json:"interval,omitempty"`
	// Timeout limits each wait of a Helm action. The default is 5m.
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('0s')",message="write a duration such as 30s, 5m or 1h"
	// +optional
	Timeout *metav1.Duration `json:"timeout,omitempty"`
	// Values override the chart's own.
	// +optional
	Values *apiextensionsv1.JSON `json:"values,omitempty"`
	// Install tunes the first installation.
	// +optional
	Install Install `json:"install,omitzero"`
	// Upgrade tunes later changes.
	// +optional
	Upgrade Upgrade `json:"upgrade,omitzero"`
	// Rollback tunes the return to an earlier revision.
	// +optional
	Rollback Rollback `json:"rollback,omitzero"`
	// Uninstall tunes removal.
	// +optional
	Uninstall Uninstall `json:"uninstall,omitzero"`
}

// Action holds the options that every Helm action has.
type Action struct {
	// Timeout limits each wait of this action. It defaults to the release's.
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('0s')",message="write a duration such as 30s, 5m or 1h"
	// +optional
	Timeout *metav1.Duration `json:"timeout,omitempty"`
	// DisableHooks skips the chart's hooks.
	// +optional
	DisableHooks bool `json:"disableHooks,omitempty"`
}

// Waits holds the options of the actions that wait for objects to be ready.
type Waits struct {
	// DisableWait counts the release as ready once its objects are applied.
	// +optional
	DisableWait bool `json:"disableWait,omitempty"`
	// DisableWaitForJobs does not wait for the release's Jobs to complete.
	// +optional
	DisableWaitForJobs bool `json:"disableWaitForJobs,omitempty"`
}

// CRDsPolicy says what to do with a chart's crds/ folder. No policy deletes a CRD.
// +kubebuilder:validation:Enum=Skip;Create;CreateReplace
type CRDsPolicy string

const (
	// CRDsSkip ignores the folder.
	CRDsSkip CRDsPolicy = "Skip"
	// CRDsCreate creates the CRDs that are missing.
	CRDsCreate CRDsPolicy = "Create"
	// CRDsCreateReplace also overwrites those that exist.
	CRDsCreateReplace CRDsPolicy = "CreateReplace"
)

// Install tunes a release's first installation.
type Install struct {
	Action `json:",inline"`
	Waits  `json:",inline"`
	// DisableOpenAPIValidation drops unknown fields from the manifests instead of failing.
	// +optional
	DisableOpenAPIValidation bool `json:"disableOpenAPIValidation,omitempty"`
	// CRDs is Create (the default: only those that are missing), CreateReplace or Skip.
	// +optional
	CRDs CRDsPolicy `json:"crds,omitempty"`
	// SkipCRDs is the older spelling of "crds: Skip".
	// +optional
	SkipCRDs bool `json:"skipCRDs,omitempty"`
	// Replace reuses the name of an uninstalled release whose history someone else kept.
	// +optional
	Replace bool `json:"replace,omitempty"`
	// CreateNamespace changes nothing: a missing namespace is always created.
	// +optional
	CreateNamespace bool `json:"createNamespace,omitempty"`
	// Remediation says what follows a failure. The remedy is to uninstall.
	// +optional
	Remediation Remediation `json:"remediation,omitzero"`
}

// Upgrade tunes changes to an installed release.
type Upgrade struct {
	Action `json:",inline"`
	Waits  `json:",inline"`
	// DisableOpenAPIValidation drops unknown fields from the manifests instead of failing.
	// +optional
	DisableOpenAPIValidation bool `json:"disableOpenAPIValidation,omitempty"`
	// CRDs is Skip (the default), Create (only those that are missing) or CreateReplace.
	// +optional
	CRDs CRDsPolicy `json:"crds,omitempty"`
	// Force replaces objects instead of patching them.
	// +optional
	Force bool `json:"force,omitempty"`
	// CleanupOnFail deletes the objects that a failed upgrade created, but for those that hold data.
	// +optional
	CleanupOnFail bool `json:"cleanupOnFail,omitempty"`
	// PreserveValues merges the values over those of the deployed revision.
	// +optional
	PreserveValues bool `json:"preserveValues,omitempty"`
	// Remediation says what follows a failure.
	// +optional
	Remediation UpgradeRemediation `json:"remediation,omitzero"`
}

// Remediation says how often an action is tried, and when its failure is undone.
type Remediation struct {
	// Retries is the number of tries after the first. A negative number means no limit.
	// Each failure is undone before the next try.
	// +optional
	Retries int `json:"retries,omitempty"`
	// RemediateLastFailure also undoes the last try. For an upgrade with retries it
	// defaults to true.
	// +optional
	RemediateLastFailure *bool `json:"remediateLastFailure,omitempty"`
	// IgnoreTestFailures changes nothing: a chart's tests are never run.
	// +optional
	IgnoreTestFailures *bool `json:"ignoreTestFailures,omitempty"`
}

// UpgradeRemediation is a Remediation with a choice of remedy.
type UpgradeRemediation struct {
	Remediation `json:",inline"`
	// Strategy is rollback (the default) or uninstall.
	// +optional
	Strategy RemediationStrategy `json:"strategy,omitempty"`
}

// RemediationStrategy is how a failed upgrade is undone.
// +kubebuilder:validation:Enum=rollback;uninstall
type RemediationStrategy string

// Values of RemediationStrategy.
const (
	RemediateByRollback  RemediationStrategy = "rollback"
	RemediateByUninstall RemediationStrategy = "uninstall"
)

// Rollback tunes the return to an earlier revision.
type Rollback struct {
	Action `json:",inline"`
	Waits  `json:",inline"`
	// Force replaces objects instead of patching them.
	// +optional
	Force bool `json:"force,omitempty"`
	// CleanupOnFail deletes the objects that a failed rollback created, but for those that hold data.
	// +optional
	CleanupOnFail bool `json:"cleanupOnFail,omitempty"`
	// Recreate deletes the pods of the release's Deployments, StatefulSets, DaemonSets
	// and ReplicaSets, so that they start afresh.
	// +optional
	Recreate bool `json:"recreate,omitempty"`
}

// Uninstall tunes a release's removal.
type Uninstall struct {
	Action `json:",inline"`
	// KeepHistory leaves Helm's records behind.
	// +optional
	KeepHistory bool `json:"keepHistory,omitempty"`
}
