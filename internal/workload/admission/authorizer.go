package admission

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
)

// annotationUnprotected, with the value "true" on a set, lets anyone edit its children.
const annotationUnprotected = "grove.io/disable-managed-resource-protection"

// systemUsers are the parts of Kubernetes without which nothing could be deleted or scaled.
var systemUsers = []string{
	"system:kube-controller-manager",
	"system:serviceaccount:kube-system:generic-garbage-collector",
	"system:serviceaccount:kube-system:horizontal-pod-autoscaler",
	"system:serviceaccount:kube-system:namespace-controller",
}

func (w *Webhooks) authorize(ctx context.Context, request admission.Request) admission.Response {
	// While the setting changes, replicas may be asked that have it off.
	if !w.options.Config.Authorizer.Enabled {
		return admission.Allowed("")
	}
	exempt, err := w.exemptUsers(ctx)
	if err != nil {
		return failed("tell who is exempt", err)
	}
	if slices.Contains(exempt, request.UserInfo.Username) {
		return admission.Allowed("")
	}
	owners, err := labelledSets(request)
	if err != nil {
		return failed("read the object", err)
	}

	var warnings []string
	for _, name := range owners {
		set, err := w.options.Coppice.GroveV1alpha1().PodCliqueSets(request.Namespace).Get(ctx, name, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err):
			warnings = append(warnings, fmt.Sprintf("the object is labelled as part of PodCliqueSet %q, which does not exist", name))
		case err != nil:
			return failed("read the set", err)
		case set.Annotations[annotationUnprotected] == "true":
			warnings = append(warnings, fmt.Sprintf("PodCliqueSet %q has its protection disabled, but the controller may undo this change", name))
		case set.DeletionTimestamp == nil:
			return admission.Denied(fmt.Sprintf("this %s is managed through PodCliqueSet %q: edit that, use the scale subresource, or annotate the set with %s=true",
				request.Kind.Kind, name, annotationUnprotected))
		}
	}
	return admission.Allowed("").WithWarnings(warnings...)
}

// labelledSets names the sets that an object is labelled as part of, before the request
// or after it. Looking at both keeps a change of labels from slipping through.
func labelledSets(request admission.Request) (names []string, err error) {
	for _, raw := range [][]byte{request.OldObject.Raw, request.Object.Raw} {
		if len(raw) == 0 {
			continue
		}
		var object metav1.PartialObjectMetadata
		if err := json.Unmarshal(raw, &object); err != nil {
			return nil, err
		}
		if name := object.Labels[grovev1.LabelPartOf]; name != "" && object.Labels[grovev1.LabelManagedBy] == grovev1.ManagedBy {
			names = append(names, name)
		}
	}
	return slices.Compact(names), nil
}

// exemptUsers asks the API server who the controller is, so no name has to be configured.
func (w *Webhooks) exemptUsers(ctx context.Context) ([]string, error) {
	if w.self.Load() == nil {
		self, err := w.options.Kube.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
		if err != nil {
			return nil, fmt.Errorf("ask for the controller's user name: %w", err)
		}
		w.self.Store(&self.Status.UserInfo.Username)
	}
	return slices.Concat([]string{*w.self.Load()}, systemUsers, w.options.Config.Authorizer.ExemptServiceAccountUserNames), nil
}
