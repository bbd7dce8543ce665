package manifest

import (
	"cmp"
	"context"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	"k8s.io/kubernetes/pkg/apis/autoscaling"
	_ "k8s.io/kubernetes/pkg/apis/autoscaling/install" // its defaults and conversions
	"k8s.io/kubernetes/pkg/apis/core"
	_ "k8s.io/kubernetes/pkg/apis/core/install" // likewise
	"k8s.io/kubernetes/pkg/apis/resource"
	_ "k8s.io/kubernetes/pkg/apis/resource/install" // likewise
	resourcevalidation "k8s.io/kubernetes/pkg/apis/resource/validation"
	"k8s.io/kubernetes/pkg/registry/autoscaling/horizontalpodautoscaler"
	podregistry "k8s.io/kubernetes/pkg/registry/core/pod"
)

// Default gives one of Kubernetes' objects the API server's defaults.
func Default(object runtime.Object) { legacyscheme.Scheme.Default(object) }

// AsStored returns a pod as an API server with no admission plugins would store it.
func AsStored(ctx context.Context, pod *corev1.Pod) (*corev1.Pod, error) {
	var internal core.Pod
	if err := toInternal(pod, &internal); err != nil {
		return nil, err
	}
	podregistry.Strategy.PrepareForCreate(ctx, &internal)
	stored := &corev1.Pod{}
	return stored, legacyscheme.Scheme.Convert(&internal, stored, nil)
}

// DryRun runs the API server's own validation, of the release that Coppice is built on,
// on a pod, an autoscaler or a claim. It finds nothing wrong with any other object.
func DryRun(ctx context.Context, object metav1.Object) field.ErrorList {
	var err error
	switch object := object.(type) {
	case *corev1.Pod:
		// A projected token needs an account, which admission would fill in.
		admitted := *object
		admitted.Spec.ServiceAccountName = cmp.Or(object.Spec.ServiceAccountName, object.Spec.DeprecatedServiceAccount, "default")
		var pod core.Pod
		if err = toInternal(&admitted, &pod); err == nil {
			podregistry.Strategy.PrepareForCreate(ctx, &pod)
			return podregistry.Strategy.Validate(ctx, &pod)
		}
	case *autoscalingv2.HorizontalPodAutoscaler:
		var autoscaler autoscaling.HorizontalPodAutoscaler
		if err = toInternal(object, &autoscaler); err == nil {
			return horizontalpodautoscaler.Strategy.Validate(ctx, &autoscaler)
		}
	case *resourceapi.ResourceClaim:
		var claim resource.ResourceClaim
		if err = toInternal(object, &claim); err == nil {
			return resourcevalidation.ValidateResourceClaim(&claim)
		}
	default:
		return nil
	}
	return field.ErrorList{field.InternalError(field.NewPath("spec"), err)}
}

func toInternal(object, internal runtime.Object) error {
	object = object.DeepCopyObject()
	Default(object)
	return legacyscheme.Scheme.Convert(object, internal, nil)
}
