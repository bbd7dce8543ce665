package expand

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"coppice.dev/coppice/internal/workload/startgate"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
)

// nonRootUser is the conventional user of images that have no /etc/passwd.
const nonRootUser = 65532

// parents returns the cliques that one starts after, by their names in the template.
func (b *Blueprint) parents(clique *cliqueTemplate) []string {
	template := &b.Set.Spec.Template
	switch *template.StartupType {
	case grovev1.CliqueStartupTypeExplicit:
		return clique.Spec.StartsAfter
	case grovev1.CliqueStartupTypeInOrder:
		if i := slices.IndexFunc(template.Cliques, func(c grovev1.PodCliqueTemplateSpec) bool { return c.Name == clique.Name }); i > 0 {
			return []string{template.Cliques[i-1].Name}
		}
	}
	return nil
}

// startsAfter names the PodCliques that a clique waits for at one place. They are
// always in its own gang, so no gang holds nodes while it waits for another.
func (b *Blueprint) startsAfter(clique *cliqueTemplate, place Place) (names []string) {
	for _, parent := range b.parents(clique) {
		config := b.Set.Spec.Template.ScalingGroupOf(parent)
		if config == nil {
			if !place.Scaled {
				names = append(names, ChildName(place.Set, place.Replica, parent))
			}
			continue
		}
		group := ChildName(place.Set, place.Replica, config.Name)
		if !place.Scaled {
			for index := range int(*config.MinAvailable) {
				names = append(names, ChildName(group, index, parent))
			}
		} else if group == place.Group {
			names = append(names, ChildName(group, place.Copy, parent))
		}
	}
	return names
}

// addStartGate makes a pod wait for other cliques once its own init containers are done.
func addStartGate(pod *corev1.Pod, parents []string, image string) {
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, grovev1.AnnotationStartGate, startgate.Value(parents))
	spec := &pod.Spec
	spec.Volumes = append(spec.Volumes, corev1.Volume{Name: startgate.Name, VolumeSource: corev1.VolumeSource{
		DownwardAPI: &corev1.DownwardAPIVolumeSource{Items: []corev1.DownwardAPIVolumeFile{{
			Path:     startgate.File,
			FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.annotations['" + grovev1.AnnotationStartGate + "']"},
		}}},
	}})
	spec.InitContainers = append(spec.InitContainers, corev1.Container{
		Name:            startgate.Name,
		Image:           image,
		ImagePullPolicy: corev1.PullIfNotPresent,
		VolumeMounts:    []corev1.VolumeMount{{Name: startgate.Name, MountPath: startgate.Dir, ReadOnly: true}},
		Resources:       gateResources(spec),
		SecurityContext: gateSecurity(spec),
	})
}

// gateResources borrows from a container that is not running yet. That leaves the
// pod's size and QoS class as they were, and satisfies the same quotas and LimitRanges.
func gateResources(spec *corev1.PodSpec) corev1.ResourceRequirements {
	if len(spec.Containers) == 0 {
		return corev1.ResourceRequirements{}
	}
	borrow := func(from corev1.ResourceList) corev1.ResourceList {
		list := corev1.ResourceList{}
		for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
			if quantity, ok := from[name]; ok {
				list[name] = quantity
			}
		}
		return list
	}
	lender := spec.Containers[0].Resources
	return corev1.ResourceRequirements{Requests: borrow(lender.Requests), Limits: borrow(lender.Limits)}
}

// gateSecurity meets the restricted Pod Security Standard if the rest of the pod does.
func gateSecurity(spec *corev1.PodSpec) *corev1.SecurityContext {
	security := &corev1.SecurityContext{
		AllowPrivilegeEscalation: new(false),
		ReadOnlyRootFilesystem:   new(true),
		Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		SeccompProfile:           &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		RunAsNonRoot:             new(true),
	}
	// Otherwise the image names the user, and a cluster that assigns its own may do so.
	if pod := spec.SecurityContext; pod != nil && pod.RunAsUser != nil && *pod.RunAsUser == 0 {
		security.RunAsUser = new(int64(nonRootUser))
	}
	return security
}
