package appgroup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"coppice.dev/coppice/internal/appgroup/plan"
	"coppice.dev/coppice/internal/dag"
	"coppice.dev/coppice/internal/manager/report"
	orkestrav1 "coppice.dev/coppice/pkg/apis/orkestra/v1alpha1"
)

const firstRollbackPause = 3 * time.Second

// rollBack returns a group whose rollout has failed to its checkpoints, unless it is there.
func (p *pass) rollBack(ctx context.Context) error {
	before := p.status.snapshot()
	workflow, goal := orkestrav1.ConditionReverse, "Uninstalled what the failed rollout had installed"
	if before.LastSucceededGeneration > 0 || before.ledger().HasCheckpoints() {
		workflow, goal = orkestrav1.ConditionRollback, "Returned to the releases from before the rollout"
	}
	if before.LastSucceededGeneration > 0 {
		goal = fmt.Sprintf("Returned to the last rollout that succeeded, of generation %d", before.LastSucceededGeneration)
	}
	if p.config.DisableRemediation || meta.IsStatusConditionTrue(before.Conditions, workflow) {
		p.reviewKept(ctx)
		return nil
	}
	// A retry leaves the last failure showing.
	if meta.FindStatusCondition(before.Conditions, workflow) == nil {
		p.status.edit(func(s *status) {
			s.conditions().SetStatus(workflow, metav1.ConditionUnknown, orkestrav1.ReasonProgressing, "Undoing the failed rollout")
		})
	}
	if err := p.status.flush(); err != nil {
		return err
	}

	// What serves users comes first. Until it is back, it may depend on the new releases.
	err := p.restoreAll(ctx, before.ledger())
	if err == nil {
		err = p.removeUnless(ctx, hasCheckpoint)
	}
	if ctx.Err() != nil {
		return err
	}
	if err != nil {
		p.status.edit(func(s *status) {
			s.conditions().Set(workflow, false, orkestrav1.ReasonFailed, report.Describe(err)+". This is retried; an edit of the spec rolls forward instead")
		})
		// Each try adds a revision, so the pause is as long as the failure has lasted.
		since := meta.FindStatusCondition(p.status.snapshot().Conditions, workflow).LastTransitionTime.Time
		return resumeAfter(max(time.Since(since), firstRollbackPause))
	}
	p.reviewKept(ctx)
	p.events.Event(p.group, corev1.EventTypeNormal, "RolledBack", goal)
	p.status.edit(func(s *status) { s.conditions().Set(workflow, true, orkestrav1.ReasonSucceeded, goal) })
	return nil
}

// restoreAll goes on past a release that cannot be restored: its dependents are better off old than failed.
func (p *pass) restoreAll(ctx context.Context, ledger plan.Ledger) error {
	order, errs := ledger.RestoreOrder(), make([]error, len(ledger))
	err := dag.Walk(ctx, order.Nodes, order.Needs, parallelism, func(ctx context.Context, ref orkestrav1.ReleaseRef) error {
		if record := ledger.Find(ref); record.Checkpoint != nil {
			errs[slices.Index(order.Nodes, ref)] = p.restore(ctx, record, ledger.Except(hasCheckpoint))
		}
		return nil
	})
	return errors.Join(errors.Join(errs...), err)
}

// restore returns one release to its checkpoint.
func (p *pass) restore(ctx context.Context, record *orkestrav1.ReleaseRecord, outgoing []orkestrav1.ReleaseRef) error {
	r, err := p.release(record.ReleaseRef, outgoing...)
	if err != nil {
		return err
	}
	history, err := r.Settle()
	if err != nil {
		return err
	}
	title, checkpoint := plan.Title(record.Application, record.Subchart), record.Checkpoint
	if len(history) == 0 {
		// Someone has uninstalled it, and the others need not wait for what cannot happen.
		p.warn(orkestrav1.ReasonRollbackFailed, errors.New(subject(title, record.ReleaseRef, "")+": its history is gone, so it cannot be restored"))
		p.status.edit(func(s *status) { s.Releases = s.ledger().Without(record.ReleaseRef) })
		return nil
	}

	changed := !history.RunsRevision(checkpoint.Revision)
	if changed {
		err = p.act(ctx, rollback, subject(title, record.ReleaseRef, checkpoint.Version), func() error {
			return r.Rollback(ctx, checkpoint.Revision, &checkpoint.Rollback)
		})
		p.trim(r, checkpoint)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	p.status.edit(func(s *status) {
		s.ledger().Find(record.ReleaseRef).Needs = checkpoint.Needs
		if !s.lists(record.Application, record.Subchart) {
			return
		}
		s.chart(record.Application, record.Subchart, func(chart *orkestrav1.ChartStatus) {
			if err != nil {
				s.conditionsOf(chart).Set(orkestrav1.ConditionReady, false, rollback.failed, report.Describe(err))
				return
			}
			chart.Version = checkpoint.Version
			if changed || chart.Error != "" {
				s.conditionsOf(chart).Set(orkestrav1.ConditionReady, false, rollback.succeeded,
					fmt.Sprintf("Release %s is as it was at revision %d, with version %s", record.ReleaseRef, checkpoint.Revision, checkpoint.Version))
			}
		})
	})
	if err != nil {
		return fmt.Errorf("%s: rollback failed: %w", title, err)
	}
	return nil
}
