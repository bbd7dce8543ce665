// Package manifests embeds what has to be in a cluster before Coppice starts,
// so that the binaries work without a checkout.
package manifests

import "embed"

// Names that the programs and the manifests have to agree on.
const (
	// Namespace holds Coppice's own objects.
	Namespace = "coppice-system"
	// WebhookConfiguration names both the mutating and the validating one.
	WebhookConfiguration = "coppice"
	// WebhookService is how the API server reaches the controller.
	WebhookService = "coppice-webhooks"
	// HelmAccount is the ServiceAccount that the controller impersonates for ApplicationGroups.
	HelmAccount = "coppice-helm"
)

// FS holds the manifests under their paths in this directory.
//
//go:embed *.yaml */*.yaml
var FS embed.FS

// InstallOrder are patterns that match the files of FS, in the order to apply them. They
// leave out webhooks/, which refuses every set until a controller answers.
var InstallOrder = []string{"namespace.yaml", "crds/*.yaml", "rbac/*.yaml"}
