package admission

import (
	"context"
	"fmt"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	resourceapi "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
)

// A sharing is a resourceSharing entry at any level of a set.
type sharing struct {
	grovev1.ResourceSharing
	path *field.Path
}

func sharingsOf(set *grovev1.PodCliqueSet) (all []sharing) {
	add := func(owner *field.Path, i int, entry grovev1.ResourceSharing) {
		all = append(all, sharing{entry, owner.Child("resourceSharing").Index(i)})
	}
	template := &set.Spec.Template
	for i, entry := range template.ResourceSharing {
		add(templatePath, i, entry.ResourceSharing)
	}
	for g, group := range template.PodCliqueScalingGroupConfigs {
		for i, entry := range group.ResourceSharing {
			add(groupsPath.Index(g), i, entry.ResourceSharing)
		}
	}
	for c := range template.Cliques {
		for i, entry := range template.Cliques[c].ResourceSharing {
			add(cliquesPath.Index(c), i, entry)
		}
	}
	return all
}

// A reference is an object in another namespace that the controller reads for a set.
// In the set's own, its pods could name the same without the controller.
type reference struct {
	template types.NamespacedName
	path     *field.Path
}

func referencesOf(set *grovev1.PodCliqueSet) (all []reference) {
	for _, entry := range sharingsOf(set) {
		if entry.Namespace != "" && entry.Namespace != set.Namespace {
			all = append(all, reference{types.NamespacedName{Namespace: entry.Namespace, Name: entry.Name}, entry.path.Child("namespace")})
		}
	}
	return all
}

// checkAccess refuses a new reference that the author could not follow. It never
// looks at the object, so the answer does not tell whether there is one.
func (w *Webhooks) checkAccess(ctx context.Context, r *review) error {
	settled := sets.New[types.NamespacedName]()
	// One that has not run has read nothing, and may have got in unchecked.
	if r.old != nil && !neverAccepted(r.old) && r.old.Status.CurrentGenerationHash != nil {
		for _, ref := range referencesOf(r.old) {
			settled.Insert(ref.template)
		}
	}
	for _, ref := range referencesOf(r.set) {
		if settled.Has(ref.template) || anyCovers(r.errs, &field.Error{Field: ref.path.String()}) {
			continue
		}
		allowed, err := w.may(ctx, r.author, authorizationv1.ResourceAttributes{
			Verb: "get", Group: resourceapi.GroupName, Resource: "resourceclaimtemplates", Namespace: ref.template.Namespace, Name: ref.template.Name,
		})
		switch {
		case err != nil:
			return err
		case allowed:
			settled.Insert(ref.template)
		default:
			r.refuse(field.Forbidden(ref.path, fmt.Sprintf("user %q may not get the ResourceClaimTemplate %s: ask for that right, or use a template of this namespace",
				r.author.Username, ref.template)))
		}
	}
	return nil
}

func (w *Webhooks) reviewAccess(ctx context.Context, user authenticationv1.UserInfo, what authorizationv1.ResourceAttributes) (bool, error) {
	extra := map[string]authorizationv1.ExtraValue{}
	for key, values := range user.Extra {
		extra[key] = authorizationv1.ExtraValue(values)
	}
	answer, err := w.options.Kube.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{
		Spec: authorizationv1.SubjectAccessReviewSpec{User: user.Username, UID: user.UID, Groups: user.Groups, Extra: extra, ResourceAttributes: &what},
	}, metav1.CreateOptions{})
	return err == nil && answer.Status.Allowed, err
}
