package release

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v4/pkg/kube"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/cli-runtime/pkg/resource"
	"k8s.io/utils/ptr"
)

// claimsOf returns the claims that go with the objects but are in no manifest: those of a
// StatefulSet, and those that the garbage collector would take.
func (r *Release) claimsOf(ctx context.Context, going kube.ResourceList) (kept []keeping, err error) {
	byNamespace := map[string]kube.ResourceList{}
	for _, info := range going {
		// What a pod owns are its ephemeral volumes.
		if info.Mapping.Resource.GroupResource() != corev1.Resource("pods") {
			namespace := cmp.Or(info.Namespace, r.Namespace)
			byNamespace[namespace] = append(byNamespace[namespace], info)
		}
	}
	for namespace, owners := range byNamespace {
		sets, err := r.retainClaims(ctx, owners)
		if err != nil {
			return nil, err
		}
		claims, err := r.claimsIn(ctx, namespace)
		// An account with no right to claims must still be able to uninstall a chart that has none.
		if err != nil && !apierrors.IsForbidden(err) {
			return nil, err
		}
		for _, claim := range claims {
			object := keeping{KeptObject: r.keptObject(kindClaim, namespace, claim.Name), owners: ownersAmong(&claim, owners)}
			if len(object.owners) > 0 || slices.ContainsFunc(sets, func(set *appsv1.StatefulSet) bool { return ordinalOf(set, claim.Name) >= 0 }) {
				kept = append(kept, object)
			}
		}
	}
	return kept, nil
}

func (r *Release) claimsIn(ctx context.Context, namespace string) ([]metav1.PartialObjectMetadata, error) {
	list, err := r.client.metadata.Resource(keptKinds[kindClaim]).Namespace(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("look for claims to keep: %w", err)
	}
	return list.Items, nil
}

func ownersAmong(claim metav1.Object, list kube.ResourceList) (owners []types.UID) {
	for _, owner := range claim.GetOwnerReferences() {
		kind := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind()
		if slices.ContainsFunc(list, func(info *resource.Info) bool {
			return info.Name == owner.Name && info.Mapping.GroupVersionKind.GroupKind() == kind
		}) {
			owners = append(owners, owner.UID)
		}
	}
	return owners
}

// retainClaims returns the live StatefulSets among the objects, once they will no longer
// make themselves the owners of their claims.
func (r *Release) retainClaims(ctx context.Context, list kube.ResourceList) (sets []*appsv1.StatefulSet, err error) {
	for _, info := range list.Filter(isStatefulSet) {
		set, err := r.client.kube.AppsV1().StatefulSets(info.Namespace).Get(ctx, info.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			continue
		}
		if err == nil && policyOf(set).WhenDeleted == appsv1.DeletePersistentVolumeClaimRetentionPolicyType {
			// Without the right to list them, the claims could not be freed.
			if _, err = r.claimsIn(ctx, set.Namespace); err == nil {
				err = r.retainWhenDeleted(ctx, set)
			}
		}
		if err != nil {
			return nil, fmt.Errorf("keep the claims of %s: %w", info.ObjectName(), err)
		}
		sets = append(sets, set)
	}
	return sets, nil
}

func (r *Release) retainWhenDeleted(ctx context.Context, set *appsv1.StatefulSet) error {
	const patch = `{"spec": {"persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Retain"}}}`
	sets := r.client.kube.AppsV1().StatefulSets(set.Namespace)
	patched, err := sets.Patch(ctx, set.Name, types.MergePatchType, []byte(patch), metav1.PatchOptions{FieldManager: fieldManager})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, kube.DefaultStatusWatcherTimeout)
	defer cancel()
	return looks.DelayFunc().Until(ctx, true, true, func(ctx context.Context) (bool, error) {
		live, err := sets.Get(ctx, set.Name, metav1.GetOptions{})
		return err == nil && live.Status.ObservedGeneration >= patched.Generation, err
	})
}

// keepScaledIn keeps the claims that an update would scale away. It changes the policy in
// the very write that scales the StatefulSet, and the next update puts the chart's back.
func (r *Release) keepScaledIn(ctx context.Context, original, target kube.ResourceList) error {
	for _, info := range target {
		set := statefulSetOf(info)
		if set == nil || !deletesWhenScaled(set) {
			continue
		}
		if before := statefulSetOf(original.Get(info)); set.Spec.Replicas == nil && before != nil && before.Spec.Replicas != nil {
			set.Spec.Replicas = new(int32(1))
		}
		kept, err := r.scaledAwayBy(ctx, info.Namespace, set)
		if err != nil {
			return fmt.Errorf("keep the claims of %s: %w", info.ObjectName(), err)
		}
		if len(kept) == 0 {
			continue
		}
		err = unstructured.SetNestedField(info.Object.(runtime.Unstructured).UnstructuredContent(),
			string(appsv1.RetainPersistentVolumeClaimRetentionPolicyType), "spec", "persistentVolumeClaimRetentionPolicy", "whenScaled")
		if err != nil {
			return err
		}
		if err := r.keep(ctx, kept); err != nil {
			return err
		}
	}
	return nil
}

// scaledAwayBy returns the claims that the live StatefulSet may have pods for, and the given one has not.
func (r *Release) scaledAwayBy(ctx context.Context, namespace string, set *appsv1.StatefulSet) (kept []keeping, err error) {
	live, err := r.client.kube.AppsV1().StatefulSets(namespace).Get(ctx, set.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	shrinking := live.Status.Replicas > *live.Spec.Replicas
	claims, err := r.claimsIn(ctx, namespace)
	for _, claim := range claims {
		if scalesAway(set, claim.Name) && (shrinking || hasOrdinal(live, ordinalOf(set, claim.Name))) {
			kept = append(kept, keeping{KeptObject: r.keptObject(kindClaim, namespace, claim.Name)})
		}
	}
	return kept, err
}

func isStatefulSet(info *resource.Info) bool {
	return info.Mapping.Resource.GroupResource() == appsv1.Resource("statefulsets")
}

// statefulSetOf returns what a manifest says of a StatefulSet, or nil.
func statefulSetOf(info *resource.Info) *appsv1.StatefulSet {
	if info == nil || !isStatefulSet(info) {
		return nil
	}
	set, _ := kube.AsVersioned(info).(*appsv1.StatefulSet)
	return set
}

func policyOf(set *appsv1.StatefulSet) appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy {
	return ptr.Deref(set.Spec.PersistentVolumeClaimRetentionPolicy, appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{})
}

func deletesWhenScaled(set *appsv1.StatefulSet) bool {
	return policyOf(set).WhenScaled == appsv1.DeletePersistentVolumeClaimRetentionPolicyType
}

// ordinalOf returns that of the pod which a claim is for, or -1 if it is not the set's.
func ordinalOf(set *appsv1.StatefulSet, claim string) int {
	for _, template := range set.Spec.VolumeClaimTemplates {
		if suffix, ok := strings.CutPrefix(claim, template.Name+"-"+set.Name+"-"); ok {
			if ordinal, err := strconv.ParseUint(suffix, 10, 31); err == nil {
				return int(ordinal)
			}
		}
	}
	return -1
}

// hasOrdinal takes a set with no replicas to leave their number to an autoscaler.
func hasOrdinal(set *appsv1.StatefulSet, ordinal int) bool {
	first := int(ptr.Deref(set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start)
	return ordinal >= first && (set.Spec.Replicas == nil || ordinal < first+int(*set.Spec.Replicas))
}

// scalesAway reports whether a claim is the set's, and one that its policy would delete.
func scalesAway(set *appsv1.StatefulSet, claim string) bool {
	ordinal := ordinalOf(set, claim)
	return ordinal >= 0 && deletesWhenScaled(set) && !hasOrdinal(set, ordinal)
}
