// Package examples embeds the example manifests, so that the demo works without a checkout.
package examples

import "embed"

// FS holds the manifests under their file names.
//
//go:embed *.yaml
var FS embed.FS
