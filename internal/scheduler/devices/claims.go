package devices

import (
	"context"
	"fmt"
	"slices"

	resourceapi "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/dynamic-resource-allocation/resourceclaim"
)

// Reserve writes a shared claim's allocation, and all of its pods as its
// consumers. Each member's own cycle then finds it settled, and writes nothing.
func (inv *Inventory) Reserve(ctx context.Context, client kubernetes.Interface, use Use) error {
	claims, claim := client.ResourceV1().ResourceClaims(use.Claim.Namespace), use.Claim.DeepCopy()
	var err error
	if !slices.Contains(claim.Finalizers, resourceapi.Finalizer) {
		claim.Finalizers = append(claim.Finalizers, resourceapi.Finalizer)
		if claim, err = claims.Update(ctx, claim, metav1.UpdateOptions{}); err != nil {
			return fmt.Errorf("protecting claim %s: %w", use.Claim.Name, err)
		}
	}
	if claim.Status.Allocation == nil {
		claim.Status.Allocation = use.Allocation.DeepCopy()
		if inv.features.DeviceBindingAndStatus {
			claim.Status.Allocation.AllocationTimestamp = new(metav1.Now())
		}
	}
	for _, pod := range use.Pods {
		if !resourceclaim.IsReservedForPod(pod, claim, false) {
			claim.Status.ReservedFor = append(claim.Status.ReservedFor, resourceapi.ResourceClaimConsumerReference{Resource: "pods", Name: pod.Name, UID: pod.UID})
		}
	}
	if claim, err = claims.UpdateStatus(ctx, claim, metav1.UpdateOptions{}); err != nil {
		return fmt.Errorf("allocating claim %s: %w", use.Claim.Name, err)
	}
	_ = inv.dra.ResourceClaims().AssumeClaimAfterAPICall(claim) // fails only if the informer has it already
	return nil
}

// Release frees a claim's devices, unless the claim has changed since it was read.
func Release(ctx context.Context, client kubernetes.Interface, claim *resourceapi.ResourceClaim) error {
	claim = claim.DeepCopy()
	claim.Status = resourceapi.ResourceClaimStatus{}
	if _, err := client.ResourceV1().ResourceClaims(claim.Namespace).UpdateStatus(ctx, claim, metav1.UpdateOptions{}); err != nil {
		return fmt.Errorf("releasing claim %s: %w", claim.Name, err)
	}
	return nil
}
