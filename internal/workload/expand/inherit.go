package expand

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
)

// inherit adds a user's metadata to a child's own, which wins a clash. It records
// the keys, so that a merge can tell one that the user dropped from a stranger's.
func inherit(child *metav1.ObjectMeta, usersLabels, usersAnnotations map[string]string) {
	child.Labels = labels.Merge(usersLabels, child.Labels)
	child.Annotations = labels.Merge(usersAnnotations, child.Annotations)
	record := func(annotation string, users map[string]string) {
		if len(users) > 0 {
			child.Annotations[annotation] = strings.Join(slices.Sorted(maps.Keys(users)), ",")
		}
	}
	record(grovev1.AnnotationInheritedLabels, usersLabels)
	record(grovev1.AnnotationInheritedAnnotations, usersAnnotations)
}

// disinherit undoes inherit, on copies of the child's maps.
func disinherit(child *metav1.ObjectMeta) {
	child.Labels, child.Annotations = maps.Clone(child.Labels), maps.Clone(child.Annotations)
	drop := func(annotation string, from map[string]string) {
		for key := range strings.SplitSeq(child.Annotations[annotation], ",") {
			delete(from, key)
		}
		delete(child.Annotations, annotation)
	}
	drop(grovev1.AnnotationInheritedLabels, child.Labels)
	drop(grovev1.AnnotationInheritedAnnotations, child.Annotations)
}

// katalogMark changes with every edit of a set that a Katalog made, and would cost a write to each gang.
const katalogMark = "coppice.dev/child"

// heritable returns the labels or annotations of a set that its gangs get too.
func heritable(metadata map[string]string) map[string]string {
	result := maps.Clone(metadata)
	maps.DeleteFunc(result, func(key, _ string) bool {
		return strings.HasPrefix(key, grovev1.SchemeGroupVersion.Group+"/") || key == corev1.LastAppliedConfigAnnotation || key == katalogMark
	})
	return result
}
