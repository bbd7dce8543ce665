package podgang

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	grove "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
)

// NamedBy returns the gang that a pod says it is in. A pod that names none may
// still be listed by a PodGang.
func NamedBy(pod *corev1.Pod) (Key, bool) {
	name := pod.Labels[grove.LabelPodGang]
	return Key{SourcePodGang, types.NamespacedName{Namespace: pod.Namespace, Name: name}}, name != ""
}
