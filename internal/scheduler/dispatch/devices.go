package dispatch

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"coppice.dev/coppice/internal/scheduler/devices"
	"coppice.dev/coppice/internal/scheduler/placement"
	"coppice.dev/coppice/internal/scheduler/view"
)

// shareTime bounds the writes for a plan's shared claims, during which nothing else is scheduled.
const shareTime = 5 * time.Second

func (d *Dispatcher) shareClaims(ctx context.Context, g *view.Gang, assignments []placement.Assignment) error {
	ctx, cancel := context.WithTimeout(ctx, shareTime)
	defer cancel()
	return d.view.Planner.ShareClaims(ctx, g.Roster, assignments)
}

// releases are the claims that an aborted plan, or an earlier leader, left allocated for pending pods.
// They would keep devices from others, and tie their gangs to nodes that those may no longer get.
type releases struct {
	found []*resourceapi.ResourceClaim
	// begun has the UIDs of those that are being released.
	begun sync.Map
}

// gateOnDevices keeps a pod back until its stale claims have been released.
func (d *Dispatcher) gateOnDevices(pod *corev1.Pod) (why string) {
	if !d.isUnplanned(pod) {
		return ""
	}
	inUse := func(c resourceapi.ResourceClaimConsumerReference) bool {
		consumer := d.view.Directory.Pod(pod.Namespace, c.Name)
		return c.Resource != "pods" || consumer != nil && consumer.UID == c.UID && !d.isUnplanned(consumer)
	}
	for _, claim := range d.view.Planner.ClaimsOf(pod) {
		if claim.Status.Allocation != nil && !slices.ContainsFunc(claim.Status.ReservedFor, inUse) {
			why, d.releasing.found = "its devices from an earlier plan are being released", append(d.releasing.found, claim)
		}
	}
	return why
}

func (d *Dispatcher) isUnplanned(pod *corev1.Pod) bool {
	return d.assignments[pod.UID] == nil && pod.Spec.NodeName == "" && d.view.IsOurs(pod)
}

func (d *Dispatcher) releaseDevices() {
	claims := slices.DeleteFunc(d.releasing.found, func(claim *resourceapi.ResourceClaim) bool {
		_, begun := d.releasing.begun.LoadOrStore(claim.UID, true)
		return begun
	})
	if d.releasing.found = nil; len(claims) == 0 {
		return
	}
	go func() {
		for _, claim := range claims {
			if err := devices.Release(d.lifetime, d.handle.ClientSet(), claim); err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
				utilruntime.HandleErrorWithContext(d.lifetime, err, "Could not release a claim's devices; will try again", "claim", claim.Name)
			}
		}
		// The informer usually brings their gangs back sooner.
		time.AfterFunc(time.Second, func() {
			for _, claim := range claims {
				d.releasing.begun.Delete(claim.UID)
			}
			d.inbox.post(func(n *news) { n.claims = true })
		})
	}()
}
