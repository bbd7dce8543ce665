package appgroup

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"coppice.dev/coppice/internal/appgroup/plan"
	"coppice.dev/coppice/internal/dag"
	"coppice.dev/coppice/internal/manager/report"
	orkestrav1 "coppice.dev/coppice/pkg/apis/orkestra/v1alpha1"
)

// tearDown removes all of a deleted group's releases, and then lets it go.
func (p *pass) tearDown(ctx context.Context) error {
	if !hasFinalizer(p.group) {
		return nil
	}
	p.settleAfterCrash()
	if stay, err := p.releasesStay(ctx); err != nil {
		p.warn(orkestrav1.ReasonUninstallFailed, err)
		return err
	} else if stay {
		return p.letGo(ctx)
	}
	p.status.edit(func(s *status) {
		const message = "Uninstalling the releases"
		s.suspend(orkestrav1.ConditionForward)
		s.suspend(orkestrav1.ConditionRollback)
		// A retry leaves the last failure showing.
		if ready := meta.FindStatusCondition(s.Conditions, orkestrav1.ConditionReady); ready == nil || ready.Reason != orkestrav1.ReasonTerminating {
			s.conditions().Set(orkestrav1.ConditionReady, false, orkestrav1.ReasonTerminating, message)
			s.conditions().SetStatus(orkestrav1.ConditionReverse, metav1.ConditionUnknown, orkestrav1.ReasonProgressing, message)
		}
		// The spec can still be edited, to get past a hook that fails.
		for _, application := range p.group.Spec.Applications {
			for i := range s.Releases {
				if s.Releases[i].Application == application.Name {
					s.Releases[i].Uninstall = application.Spec.Release.Defaulted().Uninstall
				}
			}
		}
	})

	err := p.removeUnless(ctx, func(*orkestrav1.ReleaseRecord) bool { return false })
	if err == nil {
		err = p.applyClaimPolicy(ctx)
	}
	if ctx.Err() != nil {
		return err
	}
	if err != nil {
		p.status.edit(func(s *status) {
			s.conditions().Set(orkestrav1.ConditionReady, false, orkestrav1.ReasonTerminating, report.Describe(err))
			s.conditions().Set(orkestrav1.ConditionReverse, false, orkestrav1.ReasonFailed, report.Describe(err))
		})
		return err
	}
	p.status.edit(func(s *status) {
		s.conditions().Set(orkestrav1.ConditionReverse, true, orkestrav1.ReasonSucceeded, "All releases are uninstalled")
	})
	return p.letGo(ctx)
}

// letGo removes the finalizer.
func (p *pass) letGo(ctx context.Context) error {
	if err := p.status.close(); err != nil {
		return err
	}
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		latest, err := p.groups.Get(ctx, p.group.Name, metav1.GetOptions{})
		if err != nil || latest.UID != p.group.UID {
			return err
		}
		return p.setFinalizers(ctx, latest, slices.DeleteFunc(latest.Finalizers, func(name string) bool { return name == orkestrav1.Finalizer }))
	})
	if err != nil {
		return err
	}
	// Not sooner: until the finalizer is gone, it may be all that says that the releases stay.
	return p.deleteDependent(ctx)
}

// removeUnless uninstalls the releases in the ledger that are not to be kept, dependents first.
func (p *pass) removeUnless(ctx context.Context, keep func(*orkestrav1.ReleaseRecord) bool) error {
	ledger := p.status.snapshot().ledger()
	order := ledger.RemovalOrder()
	return dag.Walk(ctx, order.Nodes, order.Needs, parallelism, func(ctx context.Context, ref orkestrav1.ReleaseRef) error {
		record := ledger.Find(ref)
		if keep(record) {
			return nil
		}
		existed, err := p.remove(ctx, record)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		p.status.edit(func(s *status) { s.markRemoved(record, existed, err) })
		if err != nil {
			return fmt.Errorf("%s: uninstall failed: %w (to get past a hook, list the application with release.uninstall.disableHooks)", plan.Title(record.Application, record.Subchart), err)
		}
		return nil
	})
}

// makeWay uninstalls an outgoing release before its turn. A rollback may yet need its records.
func (p *pass) makeWay(ctx context.Context, ref orkestrav1.ReleaseRef) (existed bool, err error) {
	p.makingWay.Lock()
	defer p.makingWay.Unlock()
	record := p.status.snapshot().ledger().Find(ref)
	record.Uninstall.KeepHistory = true
	return p.remove(ctx, record)
}

// remove reports whether there was anything to remove.
func (p *pass) remove(ctx context.Context, record *orkestrav1.ReleaseRecord) (existed bool, err error) {
	// A tenant's account, and so the right to look, goes with its namespace.
	if p.accounts.namespaceGone(ctx, record.Namespace) {
		return false, nil
	}
	r, err := p.release(record.ReleaseRef)
	if err != nil {
		return false, err
	}
	history, err := r.Settle()
	if err != nil || !r.Owns(history) {
		return false, err
	}
	return true, p.act(ctx, uninstall, subject(plan.Title(record.Application, record.Subchart), record.ReleaseRef, ""), func() error {
		return r.Uninstall(ctx, &record.Uninstall)
	})
}

func (s *status) markRemoved(record *orkestrav1.ReleaseRecord, existed bool, err error) {
	// If the application has moved to another namespace, its status is the other release's.
	moved := slices.ContainsFunc(s.Releases, func(other orkestrav1.ReleaseRecord) bool {
		return other.Checkpoint != nil && other.ReleaseRef != record.ReleaseRef && other.Application == record.Application && other.Subchart == record.Subchart
	})
	if err == nil {
		s.Releases = s.ledger().Without(record.ReleaseRef)
	}
	if moved || err == nil && !existed || !s.lists(record.Application, record.Subchart) {
		return
	}
	s.chart(record.Application, record.Subchart, func(chart *orkestrav1.ChartStatus) {
		if err != nil {
			s.conditionsOf(chart).Set(orkestrav1.ConditionReady, false, uninstall.failed, report.Describe(err))
		} else {
			s.conditionsOf(chart).Set(orkestrav1.ConditionReady, false, uninstall.succeeded, fmt.Sprintf("Release %s is uninstalled", record.ReleaseRef))
		}
	})
}
