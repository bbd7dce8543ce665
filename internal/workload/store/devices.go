package store

import (
	"context"
	"fmt"
	"slices"

	resourceapi "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"coppice.dev/coppice/internal/kube/finalizers"
	"coppice.dev/coppice/internal/nvidia"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
)

// unchangeable is the merge function of a kind whose spec cannot be changed.
func unchangeable[T Object](have, _ T) T { return have }

// HasComputeDomains reports whether the cluster serves them. If not, Domains may not be used.
func (s *Store) HasComputeDomains() bool { return s.nvidia != nil }

// LetGo lifts our finalizers from a ComputeDomain, if it exists and is being deleted.
func (s *Store) LetGo(ctx context.Context, domain *nvidia.ComputeDomain) error {
	ours := func(finalizer string) bool {
		return finalizer == grovev1.FinalizerAutoMNNVL || finalizer == grovev1.FinalizerMNNVLGroup
	}
	if domain == nil || domain.DeletionTimestamp == nil || !slices.ContainsFunc(domain.Finalizers, ours) {
		return nil
	}
	// An update would drop the fields that our type lacks.
	patch := finalizers.Patch(domain, slices.DeleteFunc(slices.Clone(domain.Finalizers), ours))
	_, err := s.nvidia.In(domain.Namespace).Patch(ctx, domain.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: FieldManager})
	if err = unlessGone(err); err != nil {
		return fmt.Errorf("lift the finalizer of ComputeDomain %s: %w", domain.Name, err)
	}
	return nil
}

// ClaimTemplate reads a ResourceClaimTemplate from the server. One is needed only
// to create a claim, which is too seldom to be worth a cache of them all.
func (s *Store) ClaimTemplate(ctx context.Context, name types.NamespacedName) (*resourceapi.ResourceClaimTemplateSpec, error) {
	template, err := s.kube.ResourceV1().ResourceClaimTemplates(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("resourceSharing names %s, but there is no ResourceClaimTemplate %s: create it", name.Name, name)
	}
	if err != nil {
		return nil, fmt.Errorf("read ResourceClaimTemplate %s: %w", name, err)
	}
	return &template.Spec, nil
}
