package plan

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"

	"coppice.dev/coppice/internal/cli/manifest"
	"coppice.dev/coppice/internal/nvidia"
)

// channel is the template that NVIDIA's driver makes for a ComputeDomain.
var channel = &resourceapi.ResourceClaimTemplateSpec{Spec: resourceapi.ResourceClaimSpec{Devices: resourceapi.DeviceClaim{
	Requests: []resourceapi.DeviceRequest{{Name: "channel", Exactly: &resourceapi.ExactDeviceRequest{DeviceClassName: nvidia.ChannelClass}}},
}}}

// claimDevices makes the ResourceClaims that controllers would. One whose template is missing
// is left out, and the scheduler then says that its pod waits for it.
func (p *planner) claimDevices(ctx context.Context, d *draft) error {
	add := func(claim *resourceapi.ResourceClaim) {
		claim.UID = uuid.NewUUID()
		manifest.Default(claim)
		d.Claims = append(d.Claims, claim)
	}
	for _, domain := range d.domains {
		p.templates[types.NamespacedName{Namespace: d.object.GetNamespace(), Name: domain}] = channel
	}
	for _, shared := range d.shared {
		template := shared.Inline
		if template == nil {
			var err error
			if template, err = p.template(ctx, d, shared.External); err != nil {
				return err
			}
		}
		if template != nil {
			add(shared.From(template))
		}
	}
	for _, pod := range d.Pods {
		for _, use := range pod.Spec.ResourceClaims {
			if use.ResourceClaimTemplateName == nil {
				continue
			}
			template, err := p.template(ctx, d, types.NamespacedName{Namespace: pod.Namespace, Name: *use.ResourceClaimTemplateName})
			if err != nil {
				return err
			}
			if template != nil {
				add(claimFor(pod, use.Name, template))
			}
		}
	}
	return nil
}

// claimFor returns a pod's own claim, and records it in the pod's status.
func claimFor(pod *corev1.Pod, name string, template *resourceapi.ResourceClaimTemplateSpec) *resourceapi.ResourceClaim {
	claim := &resourceapi.ResourceClaim{Spec: *template.Spec.DeepCopy(), ObjectMeta: metav1.ObjectMeta{
		Namespace: pod.Namespace, Name: pod.Name + "-" + name,
		Annotations:     map[string]string{resourceapi.PodResourceClaimAnnotation: name},
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(pod, corev1.SchemeGroupVersion.WithKind("Pod"))},
	}}
	pod.Status.ResourceClaimStatuses = append(pod.Status.ResourceClaimStatuses, corev1.PodResourceClaimStatus{Name: name, ResourceClaimName: &claim.Name})
	return claim
}

func (p *planner) template(ctx context.Context, d *draft, name types.NamespacedName) (*resourceapi.ResourceClaimTemplateSpec, error) {
	if _, known := p.templates[name]; !known {
		switch found, err := p.Kube.ResourceV1().ResourceClaimTemplates(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{}); {
		case err == nil:
			p.templates[name] = &found.Spec
		case apierrors.IsNotFound(err):
			p.templates[name] = nil
		default:
			return nil, err
		}
	}
	if p.templates[name] == nil {
		d.note("There is no ResourceClaimTemplate %s: create it, or add it to the files.", name)
	}
	return p.templates[name], nil
}

// dropNewVolumes leaves out volumes whose claims are yet to be made. The filters would refuse every node.
func (p *planner) dropNewVolumes(ctx context.Context, d *draft) (failure error) {
	exists := func(name types.NamespacedName) bool {
		if _, known := p.volumes[name]; !known {
			_, err := p.Kube.CoreV1().PersistentVolumeClaims(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{})
			if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
				failure = err
			}
			p.volumes[name] = err == nil && p.cluster.Sees("persistentvolumeclaims") && p.cluster.Sees("persistentvolumes")
		}
		return p.volumes[name]
	}
	for _, pod := range d.Pods {
		pod.Spec.Volumes = slices.DeleteFunc(slices.Clone(pod.Spec.Volumes), func(v corev1.Volume) bool {
			claim := v.PersistentVolumeClaim
			unknown := v.Ephemeral != nil || claim != nil && !exists(types.NamespacedName{Namespace: pod.Namespace, Name: claim.ClaimName})
			if unknown {
				d.note("Its volume %s is left out, as no claim for it was found. Where that can be provisioned may matter.", v.Name)
			}
			return unknown
		})
	}
	return failure
}
