package expand

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
	schedulerv1 "coppice.dev/coppice/pkg/apis/scheduler/v1alpha1"
)

// The Merge functions return what an existing child should become. They keep what
// others may rightly own, and modify neither argument. The result shares memory
// with both, because most results are only compared and thrown away.

// MergeService keeps the fields that the API server fills in.
func MergeService(have, want *corev1.Service) *corev1.Service {
	merged := *have
	mergeMeta(&merged.ObjectMeta, want)
	merged.Spec.Selector = want.Spec.Selector
	merged.Spec.PublishNotReadyAddresses = want.Spec.PublishNotReadyAddresses
	return &merged
}

// MergeClique keeps the size that /scale has set.
func MergeClique(have, want *grovev1.PodClique) *grovev1.PodClique {
	merged := *have
	// Pods inherit this metadata, so what the template drops has to go.
	for _, label := range []string{grovev1.LabelPodTemplateHash, grovev1.LabelPodGang} {
		if have.Labels[label] != want.Labels[label] {
			merged.Labels, merged.Annotations = nil, nil
		}
	}
	mergeMeta(&merged.ObjectMeta, want)
	merged.Spec = want.Spec
	if !templateResized(have, want) {
		merged.Spec.Replicas = have.Spec.Replicas
	}
	return &merged
}

// MergeGroup keeps the size that /scale has set.
func MergeGroup(have, want *grovev1.PodCliqueScalingGroup) *grovev1.PodCliqueScalingGroup {
	merged := *have
	mergeMeta(&merged.ObjectMeta, want)
	merged.Spec = want.Spec
	if !templateResized(have, want) {
		merged.Spec.Replicas = have.Spec.Replicas
	}
	return &merged
}

// MergeGang keeps the status.
func MergeGang(have, want *schedulerv1.PodGang) *schedulerv1.PodGang {
	merged := *have
	mergeMeta(&merged.ObjectMeta, want)
	if _, wanted := want.Annotations[grovev1.AnnotationTopologyName]; !wanted {
		delete(merged.Annotations, grovev1.AnnotationTopologyName)
	}
	merged.Spec = want.Spec
	return &merged
}

func mergeMeta(meta *metav1.ObjectMeta, want metav1.Object) {
	meta.Labels = labels.Merge(meta.Labels, want.GetLabels())
	meta.Annotations = labels.Merge(meta.Annotations, want.GetAnnotations())
}

func templateResized(have, want metav1.Object) bool {
	last, known := have.GetAnnotations()[grovev1.AnnotationTemplateReplicas]
	return known && last != want.GetAnnotations()[grovev1.AnnotationTemplateReplicas]
}
