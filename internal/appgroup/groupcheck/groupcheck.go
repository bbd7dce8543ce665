// Package groupcheck says what is wrong with an ApplicationGroup, without its charts.
package groupcheck

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"coppice.dev/coppice/internal/appgroup/fetch"
	"coppice.dev/coppice/internal/dag"
	"coppice.dev/coppice/internal/kube/fieldcheck"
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

var applicationsPath = field.NewPath("spec", "applications")

// validateSpec returns all that is wrong with a group, as far as can be told
// without its charts and the controller's configuration.
func validateSpec(group *orkestrav1.ApplicationGroup) (errs field.ErrorList) {
	if len(group.Name) > validation.LabelValueMaxLength {
		errs = append(errs, field.TooLong(field.NewPath("metadata", "name"), group.Name, validation.LabelValueMaxLength))
	}
	var graph []orkestrav1.DAG
	for i := range group.Spec.Applications {
		application := &group.Spec.Applications[i]
		graph = append(graph, application.DAG)
		errs = append(errs, validateApplication(&application.Spec, applicationsPath.Index(i).Child("spec"))...)
	}
	errs = append(errs, validateGraph(applicationsPath, graph, true)...)

	taken := map[orkestrav1.ReleaseRef]*field.Path{}
	for path, ref := range group.Spec.NamedReleases() {
		if problem := ref.NameProblem(); problem != "" {
			errs = append(errs, field.Invalid(path, ref.Name, problem))
		} else if first, clash := taken[ref]; clash {
			errs = append(errs, field.Invalid(path, ref.Name,
				fmt.Sprintf("release %s is also that of %s: rename one, or give it another targetNamespace", ref, first)))
		} else {
			taken[ref] = path
		}
	}
	return errs
}

func validateApplication(s *orkestrav1.ApplicationSpec, path *field.Path) field.ErrorList {
	errs := slices.Concat(
		validateChart(&s.Chart, path.Child("chart")),
		validateRelease(&s.Release, path.Child("release")),
		// A subchart may depend on one that is not listed, which only the chart can confirm.
		validateGraph(path.Child("subcharts"), s.Subcharts, false))
	for i, step := range s.Workflow {
		if step.Type != "" && step.Type != orkestrav1.ExecutorHelmRelease {
			errs = append(errs, field.NotSupported(path.Child("workflow").Index(i).Child("type"), step.Type, []orkestrav1.ExecutorType{orkestrav1.ExecutorHelmRelease}))
		}
	}
	return errs
}

func validateChart(c *orkestrav1.ChartRef, path *field.Path) (errs field.ErrorList) {
	if c.Name == "" {
		errs = append(errs, field.Required(path.Child("name"), "write the chart's name in the repository"))
	}
	if c.AuthSecretRef == nil {
		return errs
	}
	path = path.Child("authSecretRef")
	if kind := c.AuthSecretRef.Kind; kind != "" && kind != "Secret" {
		errs = append(errs, field.NotSupported(path.Child("kind"), kind, []string{"Secret"}))
	}
	return slices.Concat(errs,
		fieldcheck.By(path.Child("name"), c.AuthSecretRef.Name, validation.IsDNS1123Subdomain),
		fieldcheck.By(path.Child("namespace"), c.SecretNamespace(), validation.IsDNS1123Label))
}

func validateRelease(r *orkestrav1.Release, path *field.Path) (errs field.ErrorList) {
	if r.TargetNamespace != "" {
		errs = fieldcheck.By(path.Child("targetNamespace"), r.TargetNamespace, validation.IsDNS1123Label)
	}
	if r.Values != nil && len(r.Values.Raw) > 0 && !bytes.HasPrefix(bytes.TrimSpace(r.Values.Raw), []byte("{")) {
		errs = append(errs, field.Invalid(path.Child("values"), field.OmitValueType{}, "must be a map, as in a values.yaml, and not a list or text"))
	}
	if r.Install.SkipCRDs && r.Install.CRDs != "" && r.Install.CRDs != orkestrav1.CRDsSkip {
		errs = append(errs, field.Invalid(path.Child("install", "skipCRDs"), true, fmt.Sprintf("contradicts crds: %s; remove one of them", r.Install.CRDs)))
	}
	return errs
}

// validateGraph looks for cycles and, if the nodes are all that there are, for unknown names.
func validateGraph(path *field.Path, nodes []orkestrav1.DAG, complete bool) (errs field.ErrorList) {
	var names []string
	for _, node := range nodes {
		names = append(names, node.Name)
	}
	for i, node := range nodes {
		if first := slices.Index(names, node.Name); first < i {
			errs = append(errs, field.Invalid(path.Index(i).Child("name"), node.Name, fmt.Sprintf("is also the name of %s: rename one", path.Index(first))))
		}
		for j, dependency := range node.Dependencies {
			if complete && !slices.Contains(names, dependency) {
				errs = append(errs, field.Invalid(path.Index(i).Child("dependencies").Index(j), dependency,
					"is not an application of this group, which has "+strings.Join(names, ", ")))
			}
		}
	}
	_, cycles := dag.Sort(names, func(name string) []string { return nodes[slices.Index(names, name)].Dependencies })
	for _, cycle := range cycles {
		i := slices.Index(names, cycle[0])
		errs = append(errs, field.Invalid(path.Index(i).Child("dependencies"), nodes[i].Dependencies,
			fmt.Sprintf("form a cycle, %s: remove one of these dependencies", cycle)))
	}
	return errs
}
