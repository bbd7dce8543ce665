// Package plan works out a group's releases and their order, and keeps the ledger that
// rollback and removal work from. It is pure: no client, no clock.
package plan

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"coppice.dev/coppice/internal/appgroup/redact"
	"coppice.dev/coppice/internal/appgroup/split"
	orkestrav1 "coppice.dev/coppice/pkg/apis/orkestra/v1alpha1"
)

type ref = orkestrav1.ReleaseRef

// A Step is one release of a rollout.
type Step struct {
	orkestrav1.ReleaseRef
	Application string
	Part        split.Part
	// Needs are the releases that must be ready first.
	Needs []orkestrav1.ReleaseRef
	// Options are defaulted.
	Options *orkestrav1.Release
	// Restore is how a rollback of the group returns to this step, should it succeed.
	Restore orkestrav1.Rollback
}

// Steps returns the releases of one application of a valid spec, given its chart.
func Steps(spec *orkestrav1.ApplicationGroupSpec, application *orkestrav1.Application, archive []byte) ([]Step, error) {
	release := &application.Spec.Release
	var values map[string]any
	if release.Values != nil && len(release.Values.Raw) > 0 {
		// Numbers become floats, as they do when Helm reads a values file.
		if err := json.Unmarshal(release.Values.Raw, &values); err != nil {
			return nil, errors.New("release.values must be a map")
		}
	}
	parts, idle, err := partsOf(application, archive, values)
	if err != nil {
		return nil, redact.Error(err, values)
	}
	subcharts, err := newSubchartGraph(application, parts, idle)
	if err != nil {
		return nil, err
	}

	// An application's own release goes last, so it stands for all of them.
	var dependencies []ref
	for i := range spec.Applications {
		if other := &spec.Applications[i]; slices.Contains(application.Dependencies, other.Name) {
			dependencies = append(dependencies, other.ReleaseRef())
		}
	}
	options := release.Defaulted()
	steps := make([]Step, len(parts))
	for i, part := range parts {
		steps[i] = Step{
			ReleaseRef: application.ReleaseRef(), Application: application.Name, Part: part,
			Needs: slices.Clone(dependencies), Options: options, Restore: restoreOptions(release, options),
		}
		if part.Subchart != "" {
			steps[i].ReleaseRef = release.ReleaseRef(part.Subchart)
		}
		if problem := steps[i].NameProblem(); problem != "" {
			return nil, fmt.Errorf("subchart %s needs an alias: %s", part.Subchart, problem)
		}
		for _, sibling := range subcharts.before(part.Subchart) {
			steps[i].Needs = append(steps[i].Needs, release.ReleaseRef(sibling))
		}
	}
	return steps, nil
}

func partsOf(application *orkestrav1.Application, archive []byte, values map[string]any) (parts []split.Part, idle []string, err error) {
	if len(application.Spec.Subcharts) > 0 {
		return split.BySubchart(archive, values)
	}
	whole, err := split.Whole(archive, values)
	return []split.Part{whole}, nil, err
}

// restoreOptions falls back on the upgrade's: a chart that never passes a wait is
// upgraded without one, and could not be restored with one either.
func restoreOptions(written, defaulted *orkestrav1.Release) orkestrav1.Rollback {
	if written.Rollback != (orkestrav1.Rollback{}) {
		return defaulted.Rollback
	}
	return orkestrav1.Rollback{Action: defaulted.Upgrade.Action, Waits: defaulted.Upgrade.Waits}
}

// Clash returns the first step whose release is also an earlier step's, with the reason.
// Admission cannot see the subcharts that a spec does not list.
func Clash(steps []Step) (*Step, error) {
	taken := map[ref]*Step{}
	for i := range steps {
		step := &steps[i]
		if first, clash := taken[step.ReleaseRef]; clash {
			return step, fmt.Errorf("release %s is also that of %s: give one another name, alias or targetNamespace", step.ReleaseRef, first.Title())
		}
		taken[step.ReleaseRef] = step
	}
	return nil, nil
}

// Title names the step as its author would.
func (s *Step) Title() string { return Title(s.Application, s.Part.Subchart) }

// Title names an application, or a subchart of it.
func Title(application, subchart string) string {
	return strings.TrimSuffix(application+"/"+subchart, "/")
}

// Attempt identifies the rollout of these steps.
func Attempt(group *orkestrav1.ApplicationGroup, steps []Step) orkestrav1.Attempt {
	hash := sha256.New()
	for i := range steps {
		fmt.Fprintln(hash, steps[i].ReleaseRef, steps[i].Part.Digest)
	}
	return orkestrav1.Attempt{
		Generation: group.Generation, Retry: group.Annotations[orkestrav1.AnnotationRetry], Charts: fmt.Sprintf("%.8x", hash.Sum(nil)),
	}
}

// Abandoned takes a group whose spec cannot be rolled out, and returns the generation of a
// rollout that has failed thereby. That is one stopped by an edit. One stopped by a restart
// may be waiting for its repository to answer, and gets as long as its longest wait.
func Abandoned(group *orkestrav1.ApplicationGroup, now time.Time) (generation int64, ok bool) {
	forward := meta.FindStatusCondition(group.Status.Conditions, orkestrav1.ConditionForward)
	if forward == nil || forward.Reason != orkestrav1.ReasonProgressing && forward.Reason != orkestrav1.ReasonSuspended {
		return 0, false
	}
	if forward.ObservedGeneration != group.Generation {
		return forward.ObservedGeneration, true
	}
	var longest time.Duration
	for i := range group.Spec.Applications {
		options := group.Spec.Applications[i].Spec.Release.Defaulted()
		longest = max(longest, options.Install.Timeout.Duration, options.Upgrade.Timeout.Duration)
	}
	return group.Generation, forward.Reason == orkestrav1.ReasonSuspended && now.Sub(forward.LastTransitionTime.Time) > longest
}
