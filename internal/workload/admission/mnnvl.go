package admission

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
)

// warnOfNVLink points out where a set will not get the multi-node NVLink that its author may expect.
func (w *Webhooks) warnOfNVLink(r *review) {
	path := field.NewPath("metadata", "annotations").Key(grovev1.AnnotationAutoMNNVL)
	value, stated := r.set.Annotations[grovev1.AnnotationAutoMNNVL]
	if stated && value != grovev1.AutoMNNVLEnabled && value != grovev1.AutoMNNVLDisabled {
		r.warn(path, "counts as disabled: write enabled or disabled")
	}
	joined := slices.IndexFunc(r.set.Spec.Template.Cliques, func(clique grovev1.PodCliqueTemplateSpec) bool {
		_, joins := r.set.MNNVLGroupOf(&clique)
		return joins
	})
	switch {
	case joined >= 0 && r.set.Spec.Template.Cliques[joined].Spec.PodSpec.SchedulerName == corev1.DefaultSchedulerName:
		r.warn(path, "the default scheduler may be unable to bind a pod with both an NVLink channel and device-plugin GPUs: use Coppice's, or set this to disabled")
	case joined < 0 && !stated && w.options.Config.Network.AutoMNNVLEnabled && r.old != nil && !r.old.UsesGPUs() && r.set.UsesGPUs():
		r.warn(path, "the set had no GPUs when it was created, so it has no multi-node NVLink: to get that, delete it and create it again")
	}
}
