package appgroup

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"coppice.dev/coppice/internal/manager/report"
	orkestrav1 "coppice.dev/coppice/pkg/apis/orkestra/v1alpha1"
)

// errOutOfTries marks the error that fails a rollout.
var errOutOfTries = errors.New("failed")

var retryBackoff = wait.Backoff{Duration: time.Second, Factor: 2, Steps: 6, Cap: 30 * time.Second}

// keep leaves a release as it is. A new generation may still ask for its CRDs.
func (p *pass) keep(ctx context.Context, t *task) error {
	if p.group.Status.LastSucceededGeneration == p.group.Generation {
		return nil
	}
	err := t.release.RefreshCRDs(ctx, &t.Part, &t.Options.Upgrade)
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("%s: upgrade.crds %w: %w", t.Title(), errOutOfTries, err)
	}
	return err
}

// deploy brings one release to its step, with the retries and remedies that it asks for.
// Tries are counted in memory, so a restart grants them anew.
func (p *pass) deploy(ctx context.Context, t *task) error {
	// Not sooner: an earlier release's chart may define the namespace.
	if err := p.accounts.ensureNamespace(ctx, t.Namespace, p.group.Name); err != nil {
		return err
	}
	pause := retryBackoff.DelayFunc()
	var policy *orkestrav1.Remediation
	for try := 0; ; try++ {
		history, err := t.release.Settle()
		if err != nil {
			return err
		}
		verb, own := install, &t.Options.Install.Remediation
		if history.Installed() {
			verb, own = upgrade, &t.Options.Upgrade.Remediation.Remediation
		}
		// An upgrade that is remedied by uninstalling goes on as an install, on the upgrade's budget.
		if policy == nil {
			policy = own
		}

		failure := p.tryOnce(ctx, t, verb)
		if failure == nil {
			return p.succeeded(t, verb)
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		last := policy.Retries >= 0 && try >= policy.Retries
		if !last || *policy.RemediateLastFailure {
			if err := p.remedy(ctx, t, verb, history.Latest()); err != nil && ctx.Err() == nil {
				failure, last = errors.Join(failure, err), true
			}
		}
		p.trim(t.release, t.fallback)
		if last {
			return fmt.Errorf("%s: %s %w: %w", t.Title(), verb.name, errOutOfTries, failure)
		}
		// Tries without end must not keep the group from seeing a chart version that works.
		if policy.Retries < 0 && time.Since(p.started) > p.group.Spec.CheckInterval() {
			return resumeAfter(pause())
		}
		select {
		case <-time.After(pause()):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (p *pass) tryOnce(ctx context.Context, t *task, v verb) error {
	p.status.edit(func(s *status) {
		s.chart(t.Application, t.Part.Subchart, func(chart *orkestrav1.ChartStatus) {
			s.conditionsOf(chart).SetStatus(orkestrav1.ConditionReady, metav1.ConditionUnknown, orkestrav1.ReasonProgressing,
				fmt.Sprintf("The %s of release %s is under way", v.name, t.ReleaseRef))
		})
	})
	err := p.act(ctx, v, subject(t.Title(), t.ReleaseRef, t.Part.Version), func() error {
		if v == install {
			return t.release.Install(ctx, &t.Part, &t.Options.Install)
		}
		return t.release.Upgrade(ctx, &t.Part, &t.Options.Upgrade)
	})
	if err != nil && ctx.Err() == nil {
		p.status.edit(func(s *status) {
			s.chart(t.Application, t.Part.Subchart, func(chart *orkestrav1.ChartStatus) {
				chart.Error = report.Describe(err)
				s.conditionsOf(chart).Set(orkestrav1.ConditionReady, false, v.failed, chart.Error)
				s.conditionsOf(chart).Set(orkestrav1.ConditionReleased, false, v.failed, chart.Error)
			})
		})
	}
	return err
}

func (p *pass) succeeded(t *task, v verb) error {
	history, err := t.release.Settle()
	if err != nil {
		return err
	}
	// Helm's install does not say if it could not record its success.
	var ok bool
	if t.deployed, ok = history.Deployed(); !ok {
		return fmt.Errorf("release %s is not on record as deployed", t.ReleaseRef)
	}
	p.status.edit(func(s *status) {
		s.chart(t.Application, t.Part.Subchart, func(chart *orkestrav1.ChartStatus) { s.markDeployed(chart, t, v.succeeded) })
	})
	if history.TooLong() {
		p.trim(t.release, t.fallback)
	}
	return nil
}

// remedy undoes a failed try, if that got as far as to add a revision to the given one.
func (p *pass) remedy(ctx context.Context, t *task, failed verb, before int) error {
	history, err := t.release.Settle()
	if err != nil || history.Latest() == before {
		return err
	}
	if failed == upgrade && t.Options.Upgrade.Remediation.Strategy == orkestrav1.RemediateByRollback {
		target, ok := history.Deployed()
		if !ok {
			return nil
		}
		return p.act(ctx, rollback, subject(t.Title(), t.ReleaseRef, target.ChartVersion), func() error {
			return t.release.Rollback(ctx, target.Number, &t.Options.Rollback)
		})
	}
	options := t.Options.Uninstall
	// The group's own rollback may yet need the checkpoint's record.
	options.KeepHistory = options.KeepHistory || t.fallback != nil && !p.config.DisableRemediation
	return p.act(ctx, uninstall, subject(t.Title(), t.ReleaseRef, ""), func() error { return t.release.Uninstall(ctx, &options) })
}
