package manifest

import (
	corev1 "k8s.io/api/core/v1"

	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
	"coppice.dev/coppice/pkg/podgang"
)

var gangKeys = []string{podgang.AnnotationSize, podgang.AnnotationPack, podgang.AnnotationPrefer, podgang.LabelGang}

// A Slip is a field that leaves a workload without the gang that it asks for, though a cluster takes it.
type Slip struct{ Path, Message string }

// Slips returns the workload's.
func (w *Workload) Slips() (slips []Slip) {
	pod := w.Pod(0)
	switch key, inGang := podgang.NamedBy(pod); {
	case !inGang:
		for _, name := range gangKeys {
			for section, has := range map[string]map[string]string{"annotations": w.object.GetAnnotations(), "labels": w.object.GetLabels()} {
				if _, misplaced := has[name]; misplaced {
					slips = append(slips, Slip{"metadata." + section + "[" + name + "]", "is read only from pods: move it under " + w.Path.Child("metadata").String()})
				}
			}
		}
	case key.Source != podgang.SourceOwner && key.Source != podgang.SourceLabel: // Another object describes the gang.
	case pod.Spec.SchedulerName == "" || pod.Spec.SchedulerName == corev1.DefaultSchedulerName:
		slips = append(slips, Slip{
			w.Path.Child("spec", "schedulerName").String(),
			"the default scheduler ignores gang annotations, and places the pods one by one: set it to " + grovev1.SchedulerName,
		})
	}
	return slips
}
