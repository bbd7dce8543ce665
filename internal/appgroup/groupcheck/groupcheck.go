// Package groupcheck says what is wrong with an ApplicationGroup, without its charts.
package groupcheck

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"coppice.dev/coppice/internal/appgroup/fetch"
	configv1 "coppice.dev/coppice/pkg/apis/config/v1alpha1"
	orkestrav1 "coppice.dev/coppice/pkg/apis/orkestra/v1alpha1"
)

// Validate returns all that is wrong with a group under a configuration. Admission asks,
// and so does the controller: the configuration may have changed since.
func Validate(group *orkestrav1.ApplicationGroup, config *configv1.ApplicationGroupsConfiguration, ownNamespace string) field.ErrorList {
	errs := validateSpec(group)
	namespaces := config.AllowedSecretNamespaces(ownNamespace)
	for i := range group.Spec.Applications {
		chart, path := &group.Spec.Applications[i].Spec.Chart, applicationsPath.Index(i).Child("spec", "chart")
		if err := fetch.ValidateURL(chart.URL); err != nil {
			// It may hold a password.
			errs = append(errs, field.Invalid(path.Child("url"), field.OmitValueType{}, err.Error()))
		} else if !fetch.Allowed(config.Repositories, chart.URL) {
			errs = append(errs, field.Forbidden(path.Child("url"),
				"is not under any of the controller's applicationGroups.repositories: "+strings.Join(config.Repositories, ", ")))
		} else if err := fetch.ValidateVersion(chart.URL, chart.Version); err != nil {
			errs = append(errs, field.Invalid(path.Child("version"), chart.Version, err.Error()))
		}
		if chart.AuthSecretRef != nil && !slices.Contains(namespaces, chart.SecretNamespace()) && !slices.Contains(namespaces, configv1.AnyNamespace) {
			errs = append(errs, field.Forbidden(path.Child("authSecretRef", "namespace"), fmt.Sprintf(
				"%s is not among the controller's applicationGroups.secretNamespaces: move the Secret to %s", chart.SecretNamespace(), strings.Join(namespaces, " or "))))
		}
	}
	return errs
}
