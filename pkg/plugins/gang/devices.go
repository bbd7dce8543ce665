package gang

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"coppice.dev/coppice/internal/scheduler/devices"
	"coppice.dev/coppice/internal/scheduler/placement"
)

// shareTime bounds the writes for a plan's shared claims, during which nothing else is scheduled.
const shareTime = 5 * time.Second

func (q *queue) shareClaims(ctx context.Context, g *gang, assignments []placement.Assignment) {
	limited, cancel := context.WithTimeout(ctx, shareTime)
	defer cancel()
	if err := q.planner.ShareClaims(limited, g.roster, assignments); err != nil {
		q.abort(ctx, g.plan, err.Error())
		q.inbox.touch(g.key)
	}
}

// releaseDevices frees the claims that an aborted plan, or an earlier leader,
// left allocated for a gang's pending pods. They would keep devices from others,
// and tie the gang to nodes that it may no longer get. It returns the pods that
// must wait for that.
func (q *queue) releaseDevices(ctx context.Context, g *gang, pods []*corev1.Pod) (waiting []*corev1.Pod) {
	var stale []*resourceapi.ResourceClaim
	for _, pod := range pods {
		if !q.isUnplanned(pod) {
			continue
		}
		for _, claim := range q.planner.ClaimsOf(pod) {
			if claim.Status.Allocation == nil || slices.ContainsFunc(claim.Status.ReservedFor, func(c resourceapi.ResourceClaimConsumerReference) bool {
				consumer := q.dir.pods.get(claim.Namespace, c.Name)
				return c.Resource != "pods" || consumer != nil && consumer.UID == c.UID && !q.isUnplanned(consumer)
			}) {
				continue
			}
			if waiting = append(waiting, pod); !slices.Contains(stale, claim) {
				stale = append(stale, claim)
			}
		}
	}
	if len(stale) == 0 || !g.releasing.CompareAndSwap(false, true) {
		return waiting
	}
	go func() {
		for _, claim := range stale {
			if err := devices.Release(q.lifetime, q.handle.ClientSet(), claim); err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
				utilruntime.HandleErrorWithContext(ctx, err, "Could not release a gang's devices; will try again", "gang", g.key)
			}
		}
		// The informer usually brings the gang back sooner.
		time.AfterFunc(time.Second, func() {
			g.releasing.Store(false)
			q.inbox.touch(g.key)
		})
	}()
	return waiting
}

func (q *queue) isUnplanned(pod *corev1.Pod) bool {
	return q.tickets[pod.UID] == nil && q.isMember(pod)
}
