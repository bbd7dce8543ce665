// Package finalizers changes an object's finalizers and nothing else. An update would rewrite
// the spec in Go's spelling, which makes a new generation.
package finalizers

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Patch returns a merge patch that gives an object these finalizers, and takes off the given
// labels. It conflicts if the object has changed since it was read.
func Patch(object metav1.Object, finalizers []string, dropLabels ...string) []byte {
	metadata := struct {
		ResourceVersion string             `json:"resourceVersion"`
		Finalizers      []string           `json:"finalizers"`
		Labels          map[string]*string `json:"labels,omitempty"`
	}{object.GetResourceVersion(), finalizers, map[string]*string{}}
	for _, label := range dropLabels {
		metadata.Labels[label] = nil
	}
	patch, _ := json.Marshal(map[string]any{"metadata": metadata}) // It has only strings.
	return patch
}
