package appgroup

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"coppice.dev/coppice/internal/appgroup/fetch"
	"coppice.dev/coppice/internal/appgroup/groupcheck"
	"coppice.dev/coppice/internal/appgroup/plan"
	"coppice.dev/coppice/internal/appgroup/release"
	"coppice.dev/coppice/internal/appgroup/renderlimit"
	"coppice.dev/coppice/internal/dag"
	orkestrav1 "coppice.dev/coppice/pkg/apis/orkestra/v1alpha1"
)

// A task is a step, and what the cluster held for it before the rollout.
type task struct {
	*plan.Step
	release *release.Release
	// due means that the release does not run the step's chart and values.
	due bool
	// fallback is the checkpoint to hold during the rollout, or nil.
	fallback *orkestrav1.Checkpoint
	// deployed is kept current by the rollout.
	deployed release.Revision
}

var errFailedBefore = errors.New("this very rollout has failed before")

// prepare returns the tasks of a rollout that can start.
func (p *pass) prepare(ctx context.Context) (tasks []*task, attempt orkestrav1.Attempt, err error) {
	var guard renderlimit.Guard
	defer guard.Close()
	steps, err := p.planSteps(ctx, &guard)
	if err != nil {
		return nil, attempt, err
	}
	attempt = plan.Attempt(p.group, steps)
	if failed := p.group.Status.FailedAttempt; failed != nil && *failed == attempt {
		return nil, attempt, errFailedBefore
	}
	tasks, err = p.rehearse(ctx, &guard, steps)
	return tasks, attempt, err
}

// planSteps fetches every chart, and returns the group's releases in the spec's order.
func (p *pass) planSteps(ctx context.Context, guard *renderlimit.Guard) ([]plan.Step, error) {
	if errs := groupcheck.Validate(p.group, p.config, p.accounts.ownNamespace); len(errs) > 0 {
		return nil, errs.ToAggregate()
	}
	applications := p.group.Spec.Applications
	charts, byApplication := make([]fetch.Chart, len(applications)), make([][]plan.Step, len(applications))
	refused := make(refusals, len(applications))
	// Children are few, so the guard starts none while a repository may keep it waiting.
	err := p.eachApplication(ctx, refused, orkestrav1.ReasonChartPullFailed, func(ctx context.Context, i int) (err error) {
		charts[i], err = p.fetch(ctx, &applications[i].Spec.Chart)
		return err
	})
	if err != nil {
		return nil, err
	}
	err = p.eachApplication(ctx, refused, orkestrav1.ReasonPlanFailed, func(ctx context.Context, i int) (err error) {
		if err = guard.TryPlan(ctx, &applications[i], charts[i].Archive); err == nil {
			byApplication[i], err = plan.Steps(&p.group.Spec, &applications[i], charts[i].Archive)
		}
		return err
	})
	if err == nil {
		err = refused.orNil()
	}
	if err != nil {
		return nil, err
	}
	steps := slices.Concat(byApplication...)
	if step, err := plan.Clash(steps); err != nil {
		return nil, refusals{{orkestrav1.ReasonPlanFailed, step.Application, step.Part.Subchart, err}}
	}
	return steps, nil
}

// eachApplication checks those that are not yet refused, and refuses those that fail.
func (p *pass) eachApplication(ctx context.Context, refused refusals, reason string, check func(context.Context, int) error) error {
	var indices []int
	for i := range refused {
		if refused[i] == nil {
			indices = append(indices, i)
		}
	}
	// A walk with no edges is a bounded pool that also contains panics.
	return dag.Walk(ctx, indices, func(int) []int { return nil }, parallelism, func(ctx context.Context, i int) error {
		if err := check(ctx, i); err != nil {
			refused[i] = &refusal{reason, p.group.Spec.Applications[i].Name, "", err}
		}
		return nil
	})
}

func (p *pass) fetch(ctx context.Context, chart *orkestrav1.ChartRef) (fetch.Chart, error) {
	secret, err := p.accounts.secretOf(ctx, chart)
	if err != nil {
		return fetch.Chart{}, err
	}
	return p.charts.Fetch(ctx, fetch.Request{URL: chart.URL, Name: chart.Name, Version: chart.Version, Secret: secret})
}

// rehearse finds out which steps are due, and that they can start. It goes in graph
// order, since an error may be overlooked if something before the step is due.
func (p *pass) rehearse(ctx context.Context, guard *renderlimit.Guard, steps []plan.Step) ([]*task, error) {
	tasks, refused := make([]*task, len(steps)), make(refusals, len(steps))
	for i := range steps {
		tasks[i] = &task{Step: &steps[i]}
	}
	outgoing := plan.Ledger(p.group.Status.Releases).Except(func(record *orkestrav1.ReleaseRecord) bool {
		return slices.ContainsFunc(tasks, func(t *task) bool { return t.ReleaseRef == record.ReleaseRef })
	})
	needs, changing := needsOf(tasks), make([]bool, len(tasks))
	err := dag.Walk(ctx, tasks, needs, parallelism, func(ctx context.Context, t *task) error {
		i := slices.Index(tasks, t)
		changesFirst := slices.ContainsFunc(needs(t), func(need *task) bool { return changing[slices.Index(tasks, need)] })
		if err := p.rehearseOne(ctx, guard, t, outgoing, changesFirst); err != nil {
			refused[i] = &refusal{orkestrav1.ReasonPlanFailed, t.Application, t.Part.Subchart, err}
		}
		changing[i] = changesFirst || t.due
		return nil
	})
	if err != nil {
		return nil, err
	}
	return tasks, refused.orNil()
}

func (p *pass) rehearseOne(ctx context.Context, guard *renderlimit.Guard, t *task, outgoing []orkestrav1.ReleaseRef, clusterWillChange bool) (err error) {
	t.due = true
	if err := p.accounts.checkNamespace(ctx, t.Namespace); err != nil {
		return err
	}
	if t.release, err = p.release(t.ReleaseRef, outgoing...); err != nil {
		return err
	}
	history, err := t.release.Settle()
	if err != nil {
		return err
	}
	if err := t.release.CheckName(history, &t.Options.Install); err != nil {
		return err
	}
	deployed, isDeployed := history.Deployed()
	t.deployed, t.due = deployed, !history.Runs(&t.Part, t.Options.Upgrade.PreserveValues)

	switch known := plan.Ledger(p.group.Status.Releases).Find(t.ReleaseRef); {
	case known != nil && (known.Checkpoint == nil || history.Has(known.Checkpoint.Revision)):
		t.fallback = known.Checkpoint
	case isDeployed:
		// The status or the record was lost, as in a restore from backup. A failure
		// must not take a running release for a new one, and uninstall it.
		t.fallback = t.Checkpoint(deployed.Number, deployed.ChartVersion)
	}
	// Since the last success, only an upgrade by hand can have changed the manifest.
	if t.fallback != nil && meta.IsStatusConditionTrue(p.group.Status.Conditions, orkestrav1.ConditionForward) {
		t.due = t.due || !history.RunsRevision(t.fallback.Revision)
	}
	if !t.due {
		return nil
	}
	return t.release.Rehearse(ctx, guard, history, &t.Part, t.Options, clusterWillChange)
}

func needsOf(tasks []*task) func(*task) []*task {
	byRelease := map[orkestrav1.ReleaseRef]*task{}
	for _, t := range tasks {
		byRelease[t.ReleaseRef] = t
	}
	return func(t *task) (needs []*task) {
		for _, need := range t.Needs {
			needs = append(needs, byRelease[need])
		}
		return needs
	}
}
