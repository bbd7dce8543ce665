//go:build pin

// Package pin keeps two Kubernetes staging modules in go.mod. k8s.io/kubernetes
// requires them at v0.0.0, which does not exist, and nothing else imports them,
// so without this file `go mod tidy` would drop our requirement on a real version.
package pin

import (
	_ "k8s.io/cri-streaming/pkg/streaming"
	_ "k8s.io/sample-apiserver/pkg/apis/wardle"
)
