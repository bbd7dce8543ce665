// Package manifests embeds what has to be in a cluster before Coppice starts,
// so that the binaries work without a checkout.
package manifests

import "embed"

// Namespace holds Coppice's own objects.
const Namespace = "coppice-system"

// FS holds the manifests under their paths in this directory.
//
//go:embed *.yaml */*.yaml
var FS embed.FS

// InstallOrder are patterns that match every file of FS, in the order to apply them.
var InstallOrder = []string{"namespace.yaml", "crds/*.yaml", "rbac/*.yaml"}
