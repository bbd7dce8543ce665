package v1alpha1

import (
	"fmt"
	"regexp"
	"slices"

	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"coppice.dev/coppice/internal/kube/fieldcheck"
)

// maxLevelKeyLength is the schema's limit on TopologyLevel.Key.
const maxLevelKeyLength = 63

// ValidatePackDomains returns an error for each domain, required or preferred,
// that set asks for and levels lack. levels are those of the topology that the
// set uses; there are none if it does not exist.
func ValidatePackDomains(set *PodCliqueSet, levels []TopologyLevel) (errs field.ErrorList) {
	domains := domainsOf(levels)
	cure := missingDomainCure(set.Spec.Template.TopologyName(), domains)
	check := func(domain TopologyDomain, path *field.Path) {
		if domain != "" && !slices.Contains(domains, domain) {
			errs = append(errs, field.Invalid(path, domain, cure))
		}
	}
	for _, c := range set.Spec.Template.constraints() {
		check(c.RequiredDomain(), c.requiredPath())
		check(c.PreferredDomain(), c.preferredPath())
	}
	return errs
}

func missingDomainCure(topology string, domains []TopologyDomain) string {
	switch {
	case topology != "" && len(domains) == 0:
		return fmt.Sprintf("there is no topology %q: create a ClusterTopologyBinding of that name", topology)
	case topology != "":
		return fmt.Sprintf("topology %q has no such level: use one of %q, or add it to that topology", topology, domains)
	case len(domains) == 0:
		return "the cluster has no topology: remove the constraint, name a ClusterTopologyBinding in topologyName, or enable topologyAwareScheduling with levels in the controller's configuration"
	}
	return fmt.Sprintf("the cluster's topology has no such level: use one of %q, or add it to topologyAwareScheduling.levels in the controller's configuration", domains)
}

// ValidateTopologyUse checks a set against the levels, broadest first, of the
// topology that it uses: that it has the domains, and that they nest.
func ValidateTopologyUse(set *PodCliqueSet, levels []TopologyLevel) (errs field.ErrorList) {
	template := &set.Spec.Template
	if template.TopologyName() == "" {
		// ValidatePodCliqueSet knows the order of the well-known domains.
		return ValidatePackDomains(set, levels)
	}
	for _, c := range template.constraints() {
		if len(levels) == 0 && c.TopologyName != "" {
			return field.ErrorList{field.Invalid(c.path.Child("topologyName"), c.TopologyName, missingDomainCure(c.TopologyName, nil))}
		}
		errs = append(errs, validateNesting(c, domainsOf(levels))...)
	}
	return append(ValidatePackDomains(set, levels), errs...)
}

func domainsOf(levels []TopologyLevel) (domains []TopologyDomain) {
	for _, level := range levels {
		domains = append(domains, level.Domain)
	}
	// No node label names a NUMA node, so numa needs no level but the host's.
	if slices.Contains(domains, TopologyDomainHost) && !slices.Contains(domains, TopologyDomainNuma) {
		domains = append(domains, TopologyDomainNuma)
	}
	return domains
}

// ValidateTopologyLevels checks that levels could be a ClusterTopology's.
func ValidateTopologyLevels(levels []TopologyLevel, path *field.Path) (errs field.ErrorList) {
	if len(levels) == 0 {
		return field.ErrorList{field.Required(path, "list at least one domain with its node label key, or turn this topology off: ClusterTopologyBindings work without it")}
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

// validateConstraints checks what can be known without a cluster's levels.
func validateConstraints(template *PodCliqueSetTemplateSpec) (errs field.ErrorList) {
	topology := template.TopologyName()
	for _, c := range template.constraints() {
		switch {
		case c.Pack != nil && *c.Pack == TopologyPackConstraint{}:
			errs = append(errs, field.Required(c.path.Child("pack"), "set required, preferred or both"))
		case c.Pack == nil && c.PackDomain == "" && c.TopologyName == "":
			errs = append(errs, field.Required(c.path, "set pack.required, pack.preferred or packDomain, or remove the constraint"))
		case c.Pack != nil && c.Pack.Required != "" && c.PackDomain != "":
			errs = append(errs, field.Forbidden(c.path.Child("packDomain"), "is another spelling of pack.required: keep one of the two"))
		}
		errs = append(errs, validateSpelling(c)...)
		if c.TopologyName != "" && c.TopologyName != topology {
			errs = append(errs, field.Invalid(c.path.Child("topologyName"), c.TopologyName,
				fmt.Sprintf("a set uses one topology: write %q, or leave it out to inherit that", topology)))
		}
		if topology == "" {
			errs = append(errs, validateNesting(c, topologyDomains)...)
		}
	}
	return errs
}

// domainPattern is the schema's rule for a TopologyDomain.
var domainPattern = regexp.MustCompile(`^[a-z][a-z0-9-]{0,62}$`)

func validateSpelling(c placedConstraint) (errs field.ErrorList) {
	check := func(domain TopologyDomain, path *field.Path) {
		if domain != "" && !domainPattern.MatchString(string(domain)) {
			errs = append(errs, field.Invalid(path, domain,
				"must be a lower-case letter and up to 62 more letters, digits and dashes"))
		}
	}
	if c.PackDomain != "" {
		errs = fieldcheck.OneOf(c.path.Child("packDomain"), c.PackDomain, topologyDomains...)
	}
	if c.Pack != nil {
		check(c.Pack.Required, c.requiredPath())
		check(c.Pack.Preferred, c.preferredPath())
	}
	if c.TopologyName != "" && len(validation.IsDNS1123Subdomain(c.TopologyName)) > 0 {
		errs = append(errs, field.Invalid(c.path.Child("topologyName"), c.TopologyName, "must be the name of a ClusterTopologyBinding"))
	}
	return errs
}

// validateNesting refuses a domain that is broader than one around it. order is
// broadest first; a domain that it lacks is ValidatePackDomains' to report.
func validateNesting(c placedConstraint, order []TopologyDomain) (errs field.ErrorList) {
	check := func(inner, outer TopologyDomain, path *field.Path, outerName string) {
		if i := slices.Index(order, inner); i >= 0 && i < slices.Index(order, outer) {
			errs = append(errs, field.Invalid(path, inner, fmt.Sprintf("is broader than %s: use %q or a narrower domain", outerName, outer)))
		}
	}
	check(c.RequiredDomain(), c.set.RequiredDomain(), c.requiredPath(), "the set's")
	check(c.RequiredDomain(), c.group.RequiredDomain(), c.requiredPath(), "the scaling group's")
	check(c.PreferredDomain(), c.RequiredDomain(), c.preferredPath(), "the required domain")
	check(c.PreferredDomain(), c.set.PreferredDomain(), c.preferredPath(), "the set's")
	check(c.PreferredDomain(), c.group.PreferredDomain(), c.preferredPath(), "the scaling group's")
	return errs
}
