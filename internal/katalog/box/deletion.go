package box

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"coppice.dev/coppice/internal/katalog/claim"
	"coppice.dev/coppice/internal/katalog/expr"
	"coppice.dev/coppice/internal/katalog/kinds"
	"coppice.dev/coppice/internal/katalog/render"
	"coppice.dev/coppice/internal/katalog/spec"
	"coppice.dev/coppice/pkg/operator"
)

// tearDown does as much of onDelete as can be done now, and releases the finalizers after the last of it.
func (p *pass) tearDown(ctx context.Context) error {
	if slices.Contains(p.stored.GetFinalizers(), metav1.FinalizerOrphanDependents) {
		return nil // Once the garbage collector has cut the children loose, they are no longer ours to delete.
	}
	if err := p.prepareDeletion(ctx); err != nil {
		return err
	}
	hooksFirst := p.Spec.Box.Hooks != nil && p.Spec.Box.Hooks.RunHooksFirst
	if err := p.runDeleteHook(ctx, hooksFirst); err != nil {
		return err
	}
	if done, err := p.deleteInOrder(ctx); !done || err != nil {
		return err
	}
	if _, err := p.carryOut(ctx, p.Spec.Box.OnDelete.Entries, metav1.DeletePropagationBackground); err != nil {
		return err
	}
	if err := p.runDeleteHook(ctx, !hooksFirst); err != nil {
		return err
	}
	if err := p.sweep(ctx); err != nil {
		return err
	}
	released := p.stored.DeepCopy()
	claim.Release(released)
	if err := p.patch(ctx, released); err != nil {
		return err
	}
	// The reply to a patch that ends in deletion has no version to wait for.
	operator.Expect(ctx, func() bool { return p.resources.Get(p.key) != p.cached })
	return nil
}

// prepareDeletion reads what onDelete needs. What cannot be rendered must not keep the resource for ever.
func (p *pass) prepareDeletion(ctx context.Context) error {
	if err := p.unreadableKind(); err != nil {
		return err
	}
	if _, err := p.resource.Prepare(); err != nil {
		p.skip(err)
	}
	denials, _, err := p.resource.Validate()
	if p.denial = strings.Join(denials, "; "); err != nil {
		p.denial = err.Error()
	}
	p.readChildren()
	if err := p.readOthers(ctx); err != nil {
		p.skip(err)
	}
	deletion := p.Spec.Box.OnDelete
	if deletion.Ordered && slices.Contains(p.stored.GetFinalizers(), metav1.FinalizerDeleteDependents) {
		p.warn("DeletionOutOfOrder", "With --cascade=foreground, the garbage collector deletes all children at once")
	}
	// A source that is down for a moment must not get the backup skipped. One that stays down is gone.
	if left := p.timeLeft(); p.uncertain && left > 0 && deletion.Ordered && deletion.All().Reads(expr.Path{"cross"}.Overlaps) {
		p.result = p.result.OrAfter(left)
		return setback{warning{"DeletionWaits", "the deletion depends on an operator that cannot be read, and waits for it until its timeout"}}
	}
	return nil
}

func (p *pass) timeLeft() time.Duration {
	return p.cached.DeletionTimestamp.Add(p.Spec.Box.OnDelete.Timeout.Duration).Sub(p.now)
}

func (p *pass) skip(cause error) { p.warn("DeletionStepSkipped", cause.Error()) }

func (p *pass) runDeleteHook(ctx context.Context, now bool) error {
	if !now || p.hooks.OnDelete == nil {
		return nil
	}
	return callHook(ctx, "OnDelete", func() error { return p.hooks.OnDelete(ctx, p.resource.View().Object) })
}

// deleteInOrder reports whether all groups are done.
func (p *pass) deleteInOrder(ctx context.Context) (bool, error) {
	deletion := p.Spec.Box.OnDelete
	for i := claim.DeletedGroups(p.stored); i < len(deletion.Groups); i++ {
		awaited, err := p.carryOut(ctx, deletion.Groups[i], metav1.DeletePropagationForeground)
		if err != nil {
			return false, err
		}
		if len(awaited) > 0 {
			left := p.timeLeft()
			if p.result = p.result.OrAfter(left); left > 0 && p.failedJob != "" {
				return false, setback{warning{"DeletionJobFailed", p.failedJob}}
			} else if left > 0 {
				return false, nil
			}
			return false, setback{warning{"DeletionTimeout", fmt.Sprintf("after %s, group %d of the deletion still waits: %s", deletion.Timeout, i+1, strings.Join(awaited, "; "))}}
		}
		// Recorded, since a group's conditions may change, and its jobs must not run twice.
		next := p.stored.DeepCopy()
		claim.SetDeletedGroups(next, i+1)
		if err := p.patch(ctx, next); err != nil {
			return false, err
		}
	}
	return true, nil
}

// carryOut starts what some entries ask for, and returns what has yet to happen.
func (p *pass) carryOut(ctx context.Context, entries spec.Block, propagation metav1.DeletionPropagation) (awaited []string, err error) {
	for _, entry := range entries {
		jobs, doomed, err := p.resource.Farewell(entry, p.describe)
		if err != nil && !errors.Is(err, kinds.ErrMissing) {
			p.skip(err)
		}
		for _, key := range doomed {
			if child := p.live[key]; child != nil {
				if err := p.remove(ctx, key, child, propagation); err != nil {
					return nil, err
				}
				awaited = append(awaited, key.String()+" is not gone")
			}
		}
		for _, job := range jobs {
			state, err := p.runJob(ctx, job)
			if err != nil {
				return nil, err
			}
			if state != "" {
				awaited = append(awaited, job.String()+" "+state)
			}
		}
	}
	// A condition that holds only while a child is well must not end the wait for it.
	for key, child := range p.live {
		ending := child.DeletionTimestamp != nil && slices.ContainsFunc(entries, func(e *spec.Entry) bool { return e.GVK == key.GVK })
		if len(awaited) == 0 && (ending && hasForegroundFinalizer(child) || child.Mark.Farewell && !expr.JobSucceeded(p.public(child))) {
			awaited = append(awaited, key.String()+" has not ended")
		}
	}
	return awaited, nil
}

func hasForegroundFinalizer(child *kinds.Object) bool {
	return slices.Contains(child.Public().GetFinalizers(), metav1.FinalizerDeleteDependents)
}

// runJob starts a job if need be, and says why it is not done, or "".
func (p *pass) runJob(ctx context.Context, job *render.Child) (string, error) {
	have := p.live[job.Key]
	if p.denial != "" && (have == nil || !have.Mark.Farewell) {
		return "", p.refuseJob(job)
	}
	if have != nil && !have.Mark.Farewell {
		// One of the resource's ordinary jobs has the name.
		if err := p.remove(ctx, job.Key, have, metav1.DeletePropagationBackground); err != nil {
			return "", err
		}
		have = nil
	}
	if have == nil {
		err := p.create(ctx, job)
		if apierrors.IsInvalid(err) || apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
			p.skip(err)
			return "", nil
		}
		return "has not started", err
	}
	switch fields := p.public(have); {
	case expr.JobSucceeded(fields):
		return "", nil
	case expr.JobFailed(fields):
		const state = "has failed: delete it to run it again"
		p.failedJob = job.String() + " " + state
		return state, nil
	default:
		return "has not ended", nil
	}
}

// refuseJob starts no job from values that were denied. If later groups have children to
// destroy, they wait for the resource to be corrected.
func (p *pass) refuseJob(job *render.Child) error {
	message := fmt.Sprintf("%s cannot be started while the resource is not valid: %s", job, p.denial)
	for _, child := range p.live {
		if p.Spec.Box.OnDelete.Ordered && !child.Mark.Farewell {
			return setback{warning{"ValidationDenied", message}}
		}
	}
	p.skip(errors.New(message))
	return nil
}

// sweep deletes the children that the garbage collector will not, but for jobs that are to outlive the resource.
func (p *pass) sweep(ctx context.Context) error {
	for key, child := range p.live {
		if child.Mark.Self != "" && (!child.Mark.Farewell || p.Spec.Box.OnDelete.Ordered) {
			if err := p.remove(ctx, key, child, metav1.DeletePropagationBackground); err != nil {
				return err
			}
		}
	}
	return nil
}
