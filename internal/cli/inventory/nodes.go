package inventory

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// IsDown reports whether a node is cordoned, or not Ready.
func IsDown(node *corev1.Node) bool {
	return node.Spec.Unschedulable || slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
		return taint.Key == corev1.TaintNodeNotReady || taint.Key == corev1.TaintNodeUnreachable
	})
}
