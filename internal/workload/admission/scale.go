package admission

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"coppice.dev/coppice/internal/workload/setcheck"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
)

// scaling is one request to scale out.
type scaling struct {
	author          authenticationv1.UserInfo
	namespace, name string
	from, to        int32
}

// validateScale checks the limits and names that span several objects, which no schema can.
func (w *Webhooks) validateScale(ctx context.Context, request admission.Request) admission.Response {
	var before, after autoscalingv1.Scale
	if err := errors.Join(json.Unmarshal(request.OldObject.Raw, &before), json.Unmarshal(request.Object.Raw, &after)); err != nil {
		return failed("read the scale", err)
	}
	kind, check := "PodCliqueSet", w.checkSetScale
	switch request.Resource.Resource {
	case "podcliquescalinggroups":
		kind, check = "PodCliqueScalingGroup", w.checkGroupScale
	case "podcliques":
		kind, check = "PodClique", w.checkCliqueScale
	}
	errs, err := check(ctx, scaling{request.UserInfo, request.Namespace, request.Name, before.Spec.Replicas, after.Spec.Replicas})
	switch {
	case len(errs) > 0:
		return refused(grovev1.SchemeGroupVersion.WithKind(kind).GroupKind(), request.Name, errs)
	case err != nil && !apierrors.IsNotFound(err):
		// As when the webhook is down: an autoscaler matters more than this check.
		return admission.Allowed("").WithWarnings("the limits on pods and names could not be checked: " + err.Error())
	}
	return admission.Allowed("")
}

func (w *Webhooks) checkSetScale(ctx context.Context, s scaling) (field.ErrorList, error) {
	set, err := w.validSet(ctx, s.namespace, s.name)
	if set == nil {
		return nil, err
	}
	set.Spec.Replicas = s.to
	if errs := setcheck.Spec(set); len(errs) > 0 {
		return errs, nil
	}
	return w.checkScaledNames(ctx, s, set, nil)
}

// checkGroupScale takes the rest of the set at its template's sizes. To list
// all its groups would make each step of an autoscaler as dear as the set is large.
func (w *Webhooks) checkGroupScale(ctx context.Context, s scaling) (field.ErrorList, error) {
	namespace, name, replicas := s.namespace, s.name, s.to
	group, err := w.options.Coppice.GroveV1alpha1().PodCliqueScalingGroups(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil || group.Labels[grovev1.LabelPartOf] == "" {
		return nil, err
	}
	set, err := w.validSet(ctx, namespace, group.Labels[grovev1.LabelPartOf])
	if set == nil {
		return nil, err
	}
	var pods int64
	for _, clique := range set.Spec.Template.Cliques {
		copies := int64(set.Spec.Replicas)
		if config := set.Spec.Template.ScalingGroupOf(clique.Name); config != nil {
			if copies *= int64(*config.Replicas); slices.Contains(group.Spec.CliqueNames, clique.Name) {
				copies += int64(replicas - *config.Replicas)
			}
		}
		pods += copies * int64(clique.Spec.Replicas)
	}
	if pods > grovev1.MaxSetPods {
		return field.ErrorList{field.Invalid(replicasPath, replicas,
			fmt.Sprintf("the set %s would have %d pods, and may have %d: lower this", set.Name, pods, grovev1.MaxSetPods))}, nil
	}
	return w.checkScaledNames(ctx, s, set, group)
}

func (w *Webhooks) checkCliqueScale(ctx context.Context, s scaling) (field.ErrorList, error) {
	namespace, name, replicas := s.namespace, s.name, s.to
	cliques := w.options.Coppice.GroveV1alpha1().PodCliques(namespace)
	clique, err := cliques.Get(ctx, name, metav1.GetOptions{})
	if err != nil || clique.Labels[grovev1.LabelPodGang] == "" {
		return nil, err
	}
	gang := clique.Labels[grovev1.LabelPodGang]
	members, err := cliques.List(ctx, metav1.ListOptions{LabelSelector: labels.Set{grovev1.LabelPodGang: gang}.String()})
	if err != nil {
		return nil, err
	}
	pods := int64(replicas)
	for i := range members.Items {
		if other := &members.Items[i]; other.Name != name {
			pods += int64(other.Spec.Replicas)
		}
	}
	if pods > grovev1.MaxGangPods {
		return field.ErrorList{field.Invalid(replicasPath, replicas,
			fmt.Sprintf("the gang %s would have %d pods, and may have %d: lower this, or scale the set instead", gang, pods, grovev1.MaxGangPods))}, nil
	}
	// Of what a clique's size adds, only claims have names that can be foreseen.
	if len(clique.Spec.PodSpec.ResourceClaims) == 0 || clique.Labels[grovev1.LabelPartOf] == "" {
		return nil, nil
	}
	set, err := w.validSet(ctx, namespace, clique.Labels[grovev1.LabelPartOf])
	if set == nil {
		return nil, err
	}
	return w.checkScaledNames(ctx, s, set, clique)
}

// validSet returns a defaulted set, or nil. An invalid one makes no pods at any size.
func (w *Webhooks) validSet(ctx context.Context, namespace, name string) (*grovev1.PodCliqueSet, error) {
	set, err := w.options.Coppice.GroveV1alpha1().PodCliqueSets(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	if grovev1.DefaultPodCliqueSet(set); neverAccepted(set) {
		return nil, nil
	}
	return set, nil
}
