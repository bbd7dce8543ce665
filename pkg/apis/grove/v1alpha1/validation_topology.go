package v1alpha1

import (
	"fmt"
	"slices"

	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// maxLevelKeyLength is the schema's limit on TopologyLevel.Key.
const maxLevelKeyLength = 63

// ValidatePackDomains returns an error for each constraint of set whose domain is
// not among a cluster's levels. With topology off there are no levels.
func ValidatePackDomains(set *PodCliqueSet, levels []TopologyLevel) (errs field.ErrorList) {
	var domains []TopologyDomain
	for _, level := range levels {
		domains = append(domains, level.Domain)
	}
	cure := fmt.Sprintf("the cluster's topology has no such level: use one of %q, or add it to topologyAwareScheduling.levels in the controller's configuration", domains)
	if len(levels) == 0 {
		cure = "the cluster has no topology: remove the constraint, or enable topologyAwareScheduling in the controller's configuration"
	}
	check := func(constraint *TopologyConstraint, parent *field.Path) {
		if constraint != nil && !slices.Contains(domains, constraint.PackDomain) {
			errs = append(errs, field.Invalid(packDomainPath(parent), constraint.PackDomain, cure))
		}
	}

	template := &set.Spec.Template
	check(template.TopologyConstraint, templatePath)
	for i := range template.Cliques {
		check(template.Cliques[i].TopologyConstraint, cliquesPath.Index(i))
	}
	for i, group := range template.PodCliqueScalingGroupConfigs {
		check(group.TopologyConstraint, groupsPath.Index(i))
	}
	return errs
}

// ValidateTopologyLevels checks that levels could be a ClusterTopology's.
func ValidateTopologyLevels(levels []TopologyLevel, path *field.Path) (errs field.ErrorList) {
	if len(levels) == 0 {
		return field.ErrorList{field.Required(path, "list at least one domain with its node label key")}
	}
	domains, keys := sets.New[TopologyDomain](), sets.New[string]()
	for i, level := range levels {
		domainPath, keyPath := path.Index(i).Child("domain"), path.Index(i).Child("key")
		switch {
		case !slices.Contains(topologyDomains, level.Domain):
			errs = append(errs, field.NotSupported(domainPath, level.Domain, topologyDomains))
		case domains.Has(level.Domain):
			errs = append(errs, field.Invalid(domainPath, level.Domain, "list each domain once"))
		}
		switch {
		case len(level.Key) > maxLevelKeyLength:
			errs = append(errs, field.TooLong(keyPath, level.Key, maxLevelKeyLength))
		case keys.Has(level.Key):
			errs = append(errs, field.Invalid(keyPath, level.Key, "give each level a node label key of its own"))
		default:
			errs = append(errs, metavalidation.ValidateLabelName(level.Key, keyPath)...)
		}
		domains.Insert(level.Domain)
		keys.Insert(level.Key)
	}
	return errs
}

func validateNesting(child, parent *TopologyConstraint, parentKind string, path *field.Path) field.ErrorList {
	if child == nil || parent == nil || child.PackDomain.Compare(parent.PackDomain) >= 0 {
		return nil
	}
	return field.ErrorList{field.Invalid(packDomainPath(path), child.PackDomain,
		fmt.Sprintf("is broader than the %s's: use %q or a narrower domain", parentKind, parent.PackDomain))}
}

func packDomainPath(parent *field.Path) *field.Path {
	return parent.Child("topologyConstraint", "packDomain")
}
