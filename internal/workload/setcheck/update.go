package setcheck

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
)

// Update returns the changes from old to set that running gangs
// could not follow. Both must be defaulted. It adds to Spec.
func Update(set, old *grovev1.PodCliqueSet) field.ErrorList {
	now, was := &set.Spec.Template, &old.Spec.Template
	errs := slices.Concat(
		sameValue(*now.StartupType, *was.StartupType, startupTypePath),
		sameConstraint(now.TopologyConstraint, was.TopologyConstraint, templatePath),
		sameTopology(now, was),
		validateDevicesUpdate(set, old),
		sameNames(cliqueNames(now), cliqueNames(was), cliquesPath),
		sameNames(groupNames(now), groupNames(was), groupsPath),
	)
	if names, before := cliqueNames(now), cliqueNames(was); *was.StartupType != grovev1.CliqueStartupTypeAnyOrder &&
		sets.New(names...).Equal(sets.New(before...)) && !slices.Equal(names, before) {
		errs = append(errs, immutable(names, fmt.Sprintf("the order %q", before), cliquesPath)...)
	}
	for i := range now.Cliques {
		if before := was.Clique(now.Cliques[i].Name); before != nil {
			errs = append(errs, validateCliqueUpdate(&now.Cliques[i], before, cliquesPath.Index(i))...)
		}
	}
	for i, group := range now.PodCliqueScalingGroupConfigs {
		if j := slices.Index(groupNames(was), group.Name); j >= 0 {
			before, path := &was.PodCliqueScalingGroupConfigs[j], groupsPath.Index(i)
			errs = slices.Concat(errs,
				sameNames(group.CliqueNames, before.CliqueNames, path.Child("cliqueNames")),
				sameValue(*group.MinAvailable, *before.MinAvailable, path.Child("minAvailable")),
				sameConstraint(group.TopologyConstraint, before.TopologyConstraint, path))
		}
	}
	return errs
}

func validateCliqueUpdate(clique, old *grovev1.PodCliqueTemplateSpec, path *field.Path) field.ErrorList {
	now, was, specPath := &clique.Spec, &old.Spec, path.Child("spec")
	errs := slices.Concat(
		sameValue(now.RoleName, was.RoleName, specPath.Child("roleName")),
		sameNames(now.StartsAfter, was.StartsAfter, specPath.Child("startsAfter")),
		sameValue(now.PodSpec.SchedulerName, was.PodSpec.SchedulerName, specPath.Child("podSpec", "schedulerName")),
		sameConstraint(clique.TopologyConstraint, old.TopologyConstraint, path),
	)
	// A clique that shrinks below its minimum takes the minimum along, as under /scale.
	if shrunk := now.Replicas < *was.MinAvailable && *now.MinAvailable == now.Replicas; !shrunk {
		errs = append(errs, sameValue(*now.MinAvailable, *was.MinAvailable, specPath.Child("minAvailable"))...)
	}
	return errs
}

// sameConstraint compares meanings, so a set may move from one spelling to the other.
func sameConstraint(now, was *grovev1.TopologyConstraint, owner *field.Path) field.ErrorList {
	return sameValue(describeConstraint(now), describeConstraint(was), owner.Child("topologyConstraint"))
}

func describeConstraint(c *grovev1.TopologyConstraint) string {
	return fmt.Sprintf("{required: %s, preferred: %s}", cmp.Or(c.RequiredDomain(), "<none>"), cmp.Or(c.PreferredDomain(), "<none>"))
}

func sameTopology(now, was *grovev1.PodCliqueSetTemplateSpec) field.ErrorList {
	path := templatePath.Child("topologyConstraint")
	for _, c := range slices.Backward(slices.Concat(constraints(now), constraints(was))) {
		if c.TopologyName != "" {
			path = c.path
		}
	}
	return sameValue(cmp.Or(now.TopologyName(), grovev1.ClusterTopologyName), cmp.Or(was.TopologyName(), grovev1.ClusterTopologyName), path.Child("topologyName"))
}

// sameNames lets a list be reordered.
func sameNames(now, was []string, path *field.Path) field.ErrorList {
	if sets.New(now...).Equal(sets.New(was...)) {
		return nil
	}
	return immutable(now, fmt.Sprintf("%q", was), path)
}

func sameValue[T comparable](now, was T, path *field.Path) field.ErrorList {
	if now == was {
		return nil
	}
	return immutable(now, fmt.Sprint(was), path)
}

func immutable(now any, was string, path *field.Path) field.ErrorList {
	return field.ErrorList{field.Invalid(path, now, fmt.Sprintf("field is immutable: keep %s, or delete the set and create it again", was))}
}
