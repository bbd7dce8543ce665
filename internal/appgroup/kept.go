package appgroup

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	orkestrav1 "coppice.dev/coppice/pkg/apis/orkestra/v1alpha1"
)

// recordKept stores the objects in the status, since nothing else will remember them.
func (p *pass) recordKept(objects []orkestrav1.KeptObject) error {
	p.status.edit(func(s *status) {
		for _, object := range objects {
			i, known := slices.BinarySearchFunc(s.Kept, object, claimsFirst)
			if known {
				s.Kept[i] = object
				continue
			}
			s.Kept = slices.Insert(s.Kept, i, object)
			p.events.Eventf(p.group, corev1.EventTypeNormal, "Kept", "%s of release %s is kept", object, object.Release)
		}
	})
	return p.status.flush()
}

// claimsFirst is the order of deletion: a claim goes before the volume and the Secrets that it needs.
func claimsFirst(a, b orkestrav1.KeptObject) int {
	first := []string{"PersistentVolumeClaim"}
	return cmp.Or(slices.Index(first, b.Kind)-slices.Index(first, a.Kind), strings.Compare(a.String(), b.String()))
}

// applyClaimPolicy ends a rollout that has succeeded, or a removal. Only then is it certain
// that no rollback will need a claim.
func (p *pass) applyClaimPolicy(ctx context.Context) error {
	if p.group.Spec.VolumeClaimPolicy != orkestrav1.VolumeClaimsDelete {
		p.reviewKept(ctx)
		return nil
	}
	if err := p.refreshKept(ctx); err != nil {
		return err
	}
	for _, object := range p.status.snapshot().Kept {
		r, err := p.release(object.Release)
		if err != nil {
			return err
		}
		if deleted, err := r.DeleteKept(ctx, object); err != nil {
			return err
		} else if deleted {
			p.events.Eventf(p.group, corev1.EventTypeNormal, "Deleted", "%s is deleted, as volumeClaimPolicy asks", object)
			p.strikeKept(object)
		}
	}
	return nil
}

// reviewKept is refreshKept where a failure costs only a list that is out of date.
func (p *pass) reviewKept(ctx context.Context) {
	if err := p.refreshKept(ctx); err != nil && ctx.Err() == nil {
		p.warn("KeptNotChecked", err)
	}
}

// refreshKept strikes out the kept objects that are gone or have a use again.
func (p *pass) refreshKept(ctx context.Context) error {
	for _, object := range p.status.snapshot().Kept {
		r, err := p.release(object.Release)
		if err != nil {
			return err
		}
		kept, err := r.StillKept(ctx, object)
		// A tenant's account, and so the right to look, goes with its namespace.
		if err != nil && !p.accounts.namespaceGone(ctx, object.Release.Namespace) {
			return err
		}
		if !kept {
			p.strikeKept(object)
		}
	}
	current := p.status.snapshot()
	for _, record := range current.Releases {
		if len(current.Kept) == 0 {
			break
		}
		r, err := p.release(record.ReleaseRef)
		if err != nil {
			return err
		}
		if current.Kept, err = r.TakeBack(ctx, current.Kept); err != nil {
			return err
		}
		p.status.edit(func(s *status) { s.Kept = slices.Clone(current.Kept) })
	}
	return nil
}

func (p *pass) strikeKept(object orkestrav1.KeptObject) {
	p.status.edit(func(s *status) {
		s.Kept = slices.DeleteFunc(s.Kept, func(other orkestrav1.KeptObject) bool { return other == object })
	})
}
