package box

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"coppice.dev/coppice/internal/katalog/expr"
	"coppice.dev/coppice/internal/katalog/kinds"
	"coppice.dev/coppice/internal/katalog/managed"
	"coppice.dev/coppice/internal/katalog/render"
	"coppice.dev/coppice/internal/katalog/spec"
)

// hookStep is how a waiver names the OnDelete hook. A group goes by its number, from 1.
const hookStep = "hook"

// errNamespaceEnds cannot be mended, and holding the resource would hold its namespace too.
var errNamespaceEnds = errors.New("no job can start in a namespace that is being deleted")

// waivable adds to the cause of a hold how to get past it.
func waivable(step string, cause error) error {
	return fmt.Errorf("the deletion is held: %w (to go on without this step, annotate %s=%s)", cause, managed.AnnotationWaive, step)
}

// hold is for a cause that no retry mends.
func hold(reason, step string, cause error) error {
	return setback{warning{reason, waivable(step, cause).Error()}}
}

func (d *deletion) runHook(ctx context.Context, now bool) error {
	if !now || d.hooks.OnDelete == nil || managed.Waived(d.stored, hookStep) {
		return nil
	}
	if invalid := cmp.Or(d.unprepared, d.denial); invalid != nil {
		return hold("DeletionHeld", hookStep, fmt.Errorf("OnDelete is not called while the resource is not valid: %w", invalid))
	}
	if err := callHook(ctx, "OnDelete", func() error { return d.hooks.OnDelete(ctx, d.resource.View().Object) }); err != nil {
		return waivable(hookStep, err)
	}
	return nil
}

// runGroups reports whether all are done or waived.
func (d *deletion) runGroups(ctx context.Context) (bool, error) {
	groups := d.Spec.Box.OnDelete.Steps()
	for i := managed.DeletedGroups(d.stored); i < len(groups); i++ {
		step := strconv.Itoa(i + 1)
		if managed.Waived(d.stored, step) {
			if err := d.waive(ctx, step); err != nil {
				return false, err
			}
		} else if done, err := d.runGroup(ctx, step, groups[i]); !done || err != nil {
			return false, err
		}
		// Recorded, since a group's conditions may change, and its jobs must not run twice.
		next := d.stored.DeepCopy()
		managed.SetDeletedGroups(next, i+1)
		if err := d.patch(ctx, next); err != nil {
			return false, err
		}
	}
	return true, nil
}

// waive removes a group's jobs, for which later groups would wait. Those of earlier ones have succeeded.
func (d *deletion) waive(ctx context.Context, step string) error {
	for _, key := range d.unfinishedJobs() {
		if err := d.remove(ctx, key, d.live[key], metav1.DeletePropagationBackground); err != nil {
			return err
		}
		delete(d.live, key)
	}
	d.warn("DeletionStepWaived", "Group "+step+" of the deletion is left out")
	return nil
}

func (d *deletion) unfinishedJobs() (keys []render.Key) {
	for key, child := range d.live {
		if child.Mark.Farewell && !expr.JobSucceeded(d.public(child)) {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, func(a, b render.Key) int { return strings.Compare(a.String(), b.String()) })
	return keys
}

// runGroup deletes nothing until the whole group has rendered and its jobs have started.
func (d *deletion) runGroup(ctx context.Context, step string, entries spec.Block) (bool, error) {
	jobs, unwanted, err := d.plan(entries)
	if err != nil {
		return false, hold("DeletionHeld", step, err)
	}
	for _, job := range jobs {
		switch err := d.startJob(ctx, job); {
		case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) && job.Namespace == d.cached.Namespace:
			return false, errNamespaceEnds
		case apierrors.IsInvalid(err):
			return false, hold("DeletionHeld", step, err)
		case err != nil:
			return false, waivable(step, err)
		}
	}
	awaited, err := d.removeUnwanted(ctx, entries, unwanted)
	if err != nil {
		return false, waivable(step, err)
	}
	return len(awaited) == 0, d.await(step, awaited)
}

// plan returns the jobs that a group has yet to start, and the children that it deletes.
func (d *deletion) plan(entries spec.Block) (jobs []*render.Child, unwanted []render.Key, err error) {
	if d.unprepared != nil {
		return nil, nil, d.unprepared
	}
	if d.unread != nil && readsOthers(entries...) {
		return nil, nil, d.unread
	}
	for _, entry := range entries {
		more, keys, err := d.resource.Farewell(entry, d.describe)
		if err != nil && !errors.Is(err, kinds.ErrMissing) {
			return nil, nil, err
		}
		jobs, unwanted = append(jobs, more...), append(unwanted, keys...)
	}
	jobs = slices.DeleteFunc(jobs, func(job *render.Child) bool { return d.live[job.Key] != nil && d.live[job.Key].Mark.Farewell })
	if len(jobs) > 0 && d.denial != nil {
		return nil, nil, fmt.Errorf("%s cannot be started while the resource is not valid: %w", jobs[0], d.denial)
	}
	return jobs, slices.DeleteFunc(unwanted, func(key render.Key) bool { return d.live[key] == nil || d.cascade == metav1.DeletePropagationOrphan }), nil
}

// startJob replaces one of the resource's ordinary jobs, if that has the name.
func (d *deletion) startJob(ctx context.Context, job *render.Child) error {
	if have := d.live[job.Key]; have != nil && !have.Mark.Farewell {
		if d.cascade == metav1.DeletePropagationOrphan {
			return fmt.Errorf("%s is in the way, and is to be orphaned: delete it", job)
		}
		if err := d.remove(ctx, job.Key, have, metav1.DeletePropagationBackground); err != nil {
			return err
		}
	}
	return d.create(ctx, job)
}

// removeUnwanted returns what the group has to wait for. Data waits for the jobs beside it, even without an order.
func (d *deletion) removeUnwanted(ctx context.Context, entries spec.Block, unwanted []render.Key) (awaited []render.Key, err error) {
	ordered, running := d.Spec.Box.OnDelete.Ordered, d.unfinishedJobs()
	propagation := d.cascade
	if ordered {
		propagation = metav1.DeletePropagationForeground
	}
	for _, key := range unwanted {
		holdsData := render.HoldsData(key, d.live[key].Mark)
		if holdsData && len(running) > 0 {
			awaited = running
			continue
		}
		if err := d.remove(ctx, key, d.live[key], propagation); err != nil {
			return nil, err
		}
		if !ordered && holdsData {
			delete(d.live, key) // Or it would be reported as kept.
		}
	}
	if !ordered {
		return awaited, nil
	}
	awaited = slices.Concat(running, unwanted)
	// A condition that holds only while a child is well must not end the wait for it.
	for key, child := range d.live {
		ending := child.DeletionTimestamp != nil && slices.ContainsFunc(entries, func(e *spec.Entry) bool { return e.GVK == key.GVK })
		if len(awaited) == 0 && ending && hasFinalizer(child.Public(), metav1.FinalizerDeleteDependents) {
			awaited = append(awaited, key)
		}
	}
	return awaited, nil
}

// await says why a group is not done, once a job has failed or the time is up.
func (d *deletion) await(step string, awaited []render.Key) error {
	if len(awaited) == 0 {
		return nil
	}
	var states []string
	for _, key := range awaited {
		switch child := d.live[key]; {
		case !child.Mark.Farewell:
			states = append(states, key.String()+" is not gone")
		case expr.JobFailed(d.public(child)):
			return hold("DeletionJobFailed", step, fmt.Errorf("%s has failed: delete it to run it again", key))
		default:
			states = append(states, key.String()+" has not ended")
		}
	}
	timeout := d.Spec.Box.OnDelete.Timeout
	if left := d.cached.DeletionTimestamp.Add(timeout.Duration).Sub(d.now); left > 0 {
		d.result = d.result.OrAfter(left)
		return nil
	}
	return hold("DeletionTimeout", step, fmt.Errorf("after %s, %s", timeout, strings.Join(states, "; ")))
}
