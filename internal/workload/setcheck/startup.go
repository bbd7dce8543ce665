package setcheck

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"coppice.dev/coppice/internal/dag"
	"coppice.dev/coppice/internal/kube/fieldcheck"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
)

var startupTypePath = templatePath.Child("cliqueStartupType")

// validateStartOrder makes sure that every clique gets its turn.
func validateStartOrder(template *grovev1.PodCliqueSetTemplateSpec) (errs field.ErrorList) {
	if *template.StartupType != grovev1.CliqueStartupTypeExplicit {
		return fieldcheck.OneOf(startupTypePath, *template.StartupType,
			grovev1.CliqueStartupTypeAnyOrder, grovev1.CliqueStartupTypeInOrder, grovev1.CliqueStartupTypeExplicit)
	}
	names, parents := cliqueNames(template), map[string][]string{}
	for i := range template.Cliques {
		clique := &template.Cliques[i]
		for j, parent := range clique.Spec.StartsAfter {
			switch path := startsAfterPath(i).Index(j); {
			case parent == clique.Name:
				errs = append(errs, field.Invalid(path, parent, "a clique cannot wait for itself: remove the entry"))
			case !slices.Contains(names, parent):
				errs = append(errs, field.NotSupported(path, parent, names))
			case slices.Contains(clique.Spec.StartsAfter[:j], parent):
				errs = append(errs, field.Invalid(path, parent, "list each clique once"))
			default:
				parents[clique.Name] = append(parents[clique.Name], parent)
			}
		}
	}
	_, cycles := dag.Sort(names, func(name string) []string { return parents[name] })
	for _, cycle := range cycles {
		i := slices.Index(names, cycle[0])
		errs = append(errs, field.Invalid(startsAfterPath(i), template.Cliques[i].Spec.StartsAfter,
			fmt.Sprintf("the cliques of the cycle %s would wait for ever: remove one of those entries", cycle)))
	}
	return errs
}

func startsAfterPath(clique int) *field.Path {
	return cliquesPath.Index(clique).Child("spec", "startsAfter")
}
