package release

import (
	"context"
	"fmt"
	"slices"

	"helm.sh/helm/v4/pkg/kube"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/resource"

	orkestrav1 "coppice.dev/coppice/pkg/apis/orkestra/v1alpha1"
)

// passwordTypes leaves out tokens, certificates and registry logins, which open no stored data.
var passwordTypes = []corev1.SecretType{corev1.SecretTypeOpaque, corev1.SecretTypeBasicAuth}

func isSecret(info *resource.Info) bool {
	return info.Mapping.Resource.GroupResource() == corev1.Resource("secrets")
}

// passwordsAmong returns the release's Secrets that a claim's data may need. Any claim in their
// namespace counts, since it may be a subchart's, an operator's or one that was made by hand.
func (r *Release) passwordsAmong(ctx context.Context, list kube.ResourceList) (passwords kube.ResourceList, err error) {
	for _, info := range list.Filter(func(info *resource.Info) bool { return isSecret(info) && info.Name != "" }) {
		secret, err := r.client.kube.CoreV1().Secrets(info.Namespace).Get(ctx, info.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("look for %s: %w", info.ObjectName(), err)
		}
		if releaseOf(secret.Annotations) != r.ReleaseRef || !slices.Contains(passwordTypes, secret.Type) {
			continue
		}
		claims, err := r.claimsIn(ctx, info.Namespace)
		if err != nil && !apierrors.IsForbidden(err) {
			return nil, err
		}
		if len(claims) > 0 {
			passwords.Append(info)
		}
	}
	return passwords, nil
}

// isBesideKeptClaim reports whether the owner still keeps a claim in a Secret's namespace.
func (r *Release) isBesideKeptClaim(ctx context.Context, secret orkestrav1.KeptObject) (bool, error) {
	claims, err := r.claimsIn(ctx, secret.Namespace)
	return slices.ContainsFunc(claims, func(claim metav1.PartialObjectMetadata) bool {
		return claim.DeletionTimestamp == nil && claim.Labels[orkestrav1.LabelKeptBy] == r.owner.Name
	}), err
}
