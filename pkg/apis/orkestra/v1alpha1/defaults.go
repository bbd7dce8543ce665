package v1alpha1

import (
	"cmp"
	"fmt"
	"iter"
	"regexp"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

const (
	defaultTimeout   = 5 * time.Minute
	defaultInterval  = 5 * time.Minute
	shortestInterval = time.Second
)

var notInReleaseNames = regexp.MustCompile(`[^a-z0-9-]`)

// ReleaseRef returns the release of the application or subchart with the given name.
func (r *Release) ReleaseRef(name string) ReleaseRef {
	return ReleaseRef{
		Namespace: cmp.Or(r.TargetNamespace, metav1.NamespaceDefault),
		Name:      notInReleaseNames.ReplaceAllString(strings.ToLower(name), "-"),
	}
}

// ReleaseRef returns the release of the application's own chart.
func (a *Application) ReleaseRef() ReleaseRef { return a.Spec.Release.ReleaseRef(a.Name) }

// SecretNamespace returns the namespace of the Secret that AuthSecretRef, which must be set, names.
func (c *ChartRef) SecretNamespace() string {
	return cmp.Or(c.AuthSecretRef.Namespace, metav1.NamespaceDefault)
}

// Defaulted returns a copy in which every action has its timeout, policy and remedy.
// Defaults are never stored, so that a stored spec reads as its author wrote it.
func (r *Release) Defaulted() *Release {
	r = r.DeepCopy()
	timeout := cmp.Or(durationOf(r.Timeout), defaultTimeout)
	for _, action := range []*Action{&r.Install.Action, &r.Upgrade.Action, &r.Rollback.Action, &r.Uninstall.Action} {
		action.Timeout = &metav1.Duration{Duration: cmp.Or(durationOf(action.Timeout), timeout)}
	}
	if r.Install.SkipCRDs {
		r.Install.CRDs = CRDsSkip
	}
	r.Install.CRDs = cmp.Or(r.Install.CRDs, CRDsCreate)
	r.Upgrade.CRDs = cmp.Or(r.Upgrade.CRDs, CRDsSkip)

	install, upgrade := &r.Install.Remediation, &r.Upgrade.Remediation
	install.RemediateLastFailure = cmp.Or(install.RemediateLastFailure, new(false))
	upgrade.RemediateLastFailure = cmp.Or(upgrade.RemediateLastFailure, new(upgrade.Retries > 0))
	upgrade.Strategy = cmp.Or(upgrade.Strategy, RemediateByRollback)
	return r
}

// CheckInterval returns how often the group is due: as often as any of its releases.
func (s *ApplicationGroupSpec) CheckInterval() time.Duration {
	inherited := cmp.Or(durationOf(s.Interval), defaultInterval)
	shortest := durationOf(s.Interval)
	for i := range s.Applications {
		if own := cmp.Or(durationOf(s.Applications[i].Spec.Release.Interval), inherited); shortest == 0 || own < shortest {
			shortest = own
		}
	}
	return max(shortest, shortestInterval)
}

func durationOf(d *metav1.Duration) time.Duration {
	if d == nil {
		return 0
	}
	return d.Duration
}

// maxReleaseName is Helm's limit.
const maxReleaseName = 53

// NamedReleases yields the releases that the spec spells out, each with the field that
// names it. Subcharts that it does not list are known only from the chart.
func (s *ApplicationGroupSpec) NamedReleases() iter.Seq2[*field.Path, ReleaseRef] {
	return func(yield func(*field.Path, ReleaseRef) bool) {
		for i := range s.Applications {
			application, path := &s.Applications[i], field.NewPath("spec", "applications").Index(i)
			if !yield(path.Child("name"), application.ReleaseRef()) {
				return
			}
			for j, subchart := range application.Spec.Subcharts {
				if !yield(path.Child("spec", "subcharts").Index(j).Child("name"), application.Spec.Release.ReleaseRef(subchart.Name)) {
					return
				}
			}
		}
	}
}

// NameProblem says why Helm would refuse the name, or is empty.
func (r ReleaseRef) NameProblem() string {
	if len(r.Name) > maxReleaseName || len(validation.IsDNS1123Label(r.Name)) > 0 {
		return fmt.Sprintf("a release's name must have 1 to %d characters, and begin and end with a letter or digit", maxReleaseName)
	}
	return ""
}
