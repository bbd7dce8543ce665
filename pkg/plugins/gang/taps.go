package gang

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	schedcache "k8s.io/kubernetes/pkg/scheduler/backend/cache"
	schedqueue "k8s.io/kubernetes/pkg/scheduler/backend/queue"
)

// The taps sit between the scheduler's event handlers and its queue and cache.
// Handlers of our own run on other goroutines, in no order with the scheduler's.
// A tap is for what must be known just before, or just after, the cache changes.

type queueTap struct {
	schedqueue.SchedulingQueue
	q *queue
}

// Add keeps members out of the pod queue. Their gangs know of them from the informer.
func (t queueTap) Add(ctx context.Context, pod *corev1.Pod) {
	if !t.q.isMember(pod) {
		t.SchedulingQueue.Add(ctx, pod)
	}
}

func (t queueTap) Update(ctx context.Context, old, pod *corev1.Pod) {
	if t.q.isMember(pod) {
		t.Delete(klog.FromContext(ctx), old) // it may just have joined
	} else {
		t.SchedulingQueue.Update(ctx, old, pod)
	}
}

// MoveAllToActiveOrBackoffQueue is called for each cluster event, once the cache has it.
func (t queueTap) MoveAllToActiveOrBackoffQueue(logger klog.Logger, event fwk.ClusterEvent, old, obj any, check schedqueue.PreEnqueueCheck) {
	t.SchedulingQueue.MoveAllToActiveOrBackoffQueue(logger, event, old, obj, check)
	t.q.inbox.post(func(n *news) {
		n.cluster = true
		n.classes = n.classes || event.Resource == fwk.DeviceClass
		n.devices = n.devices || event.Resource == fwk.ResourceClaim || event.Resource == fwk.ResourceSlice || event.Resource == fwk.DeviceClass
	})
}

type cacheTap struct {
	schedcache.Cache
	q *queue
}

// RemovePod lets a gang hear of its loss before anyone can see the room that it leaves.
func (t cacheTap) RemovePod(logger klog.Logger, pod *corev1.Pod) error {
	if key, ok := t.q.dir.gangOf(pod); ok {
		t.q.inbox.touch(key)
	}
	return t.Cache.RemovePod(logger, pod)
}
