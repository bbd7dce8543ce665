package expand

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"coppice.dev/coppice/internal/nvidia"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
)

func domainName(place Place, group string) string {
	if group == "" {
		return ReplicaName(place.Set, place.Replica)
	}
	return ChildName(place.Set, place.Replica, group)
}

// ComputeDomains returns those of a set replica: one for each group that some clique joins.
func (b *Blueprint) ComputeDomains(replica int) (domains []*nvidia.ComputeDomain) {
	place := Place{Set: b.Set.Name, Replica: replica}
	for i := range b.Set.Spec.Template.Cliques {
		group, joins := b.Set.MNNVLGroupOf(&b.Set.Spec.Template.Cliques[i])
		name := domainName(place, group)
		if !joins || !b.HasReplica(replica) || slices.ContainsFunc(domains, func(d *nvidia.ComputeDomain) bool { return d.Name == name }) {
			continue
		}
		domain := &nvidia.ComputeDomain{ObjectMeta: b.deviceMeta(name, place, grovev1.ComponentComputeDomain)}
		domain.Spec.Channel.ResourceClaimTemplate.Name, domain.Finalizers = name, []string{grovev1.FinalizerAutoMNNVL}
		if group != "" {
			domain.Labels[grovev1.AnnotationMNNVLGroup], domain.Finalizers = group, []string{grovev1.FinalizerMNNVLGroup}
		}
		domains = append(domains, domain)
	}
	return domains
}

// JoinedDomain returns the name of the ComputeDomain that a clique's pods join, or "".
func JoinedDomain(clique *grovev1.PodClique) string {
	for _, claim := range clique.Spec.PodSpec.ResourceClaims {
		if claim.Name == grovev1.MNNVLClaimName && claim.ResourceClaimTemplateName != nil {
			return *claim.ResourceClaimTemplateName
		}
	}
	return ""
}

// joinDomain gives a channel to the containers that have GPUs.
func (b *Blueprint) joinDomain(spec *corev1.PodSpec, template *cliqueTemplate, place Place) {
	if group, joins := b.Set.MNNVLGroupOf(template.PodCliqueTemplateSpec); joins {
		addClaim(spec, corev1.PodResourceClaim{Name: grovev1.MNNVLClaimName, ResourceClaimTemplateName: new(domainName(place, group))}, grovev1.UsesGPUs)
	}
}

func addClaim(spec *corev1.PodSpec, claim corev1.PodResourceClaim, to func(corev1.Container) bool) {
	spec.ResourceClaims = append(spec.ResourceClaims, claim)
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			if to(containers[i]) {
				containers[i].Resources.Claims = append(containers[i].Resources.Claims, corev1.ResourceClaim{Name: claim.Name})
			}
		}
	}
}
