// Package manifests embeds the Helm chart, so that the binaries work without a checkout.
package manifests

import "embed"

// Names that the programs and the chart have to agree on.
const (
	// Namespace holds Coppice's own objects, unless the chart is installed in another.
	Namespace = "coppice-system"
	// WebhookConfiguration names both the mutating and the validating one.
	WebhookConfiguration = "coppice"
	// WebhookService is how the API server reaches the controller.
	WebhookService = "coppice-webhooks"
	// ControllerService offers the /katalog routes.
	ControllerService = "coppice-controller"
	// HelmAccount is the ServiceAccount that the controller impersonates for ApplicationGroups.
	HelmAccount = "coppice-helm"
)

// FS holds the chart, under chart/.
//
//go:embed all:chart
var FS embed.FS
