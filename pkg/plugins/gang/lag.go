package gang

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/metadata"

	"coppice.dev/coppice/internal/kube/cachesync"
	"coppice.dev/coppice/internal/scheduler/placement"
)

// scheduledPods is the selector of kube-scheduler's pod informer.
const scheduledPods = "status.phase!=" + string(corev1.PodSucceeded) + ",status.phase!=" + string(corev1.PodFailed)

// awaitPredecessor returns once the cache has every binding that an earlier leader made.
func (q *queue) awaitPredecessor(ctx context.Context) error {
	client, err := metadata.NewForConfig(q.handle.KubeConfig())
	if err != nil {
		return err
	}
	pods := client.Resource(corev1.SchemeGroupVersion.WithResource("pods"))
	if err := cachesync.Await(ctx, q.dir.pods.informer, pods, metav1.ListOptions{FieldSelector: scheduledPods}); err != nil {
		return err
	}
	return q.awaitCached(ctx, q.dir.pods.all())
}

// plannedBlind reports whether the planner missed pods on a placement's nodes, and if so returns once the cache has
// them. After an informer lists again, its store shows a gang at once, while the cache is told pod by pod.
func (q *queue) plannedBlind(ctx context.Context, assignments []placement.Assignment) bool {
	var unseen []*corev1.Pod
	for i, a := range assignments {
		if i == 0 || a.Node != assignments[i-1].Node {
			unseen = append(unseen, q.planner.Unseen(a.Node, q.dir.pods.lookup(byNode, a.Node))...)
		}
	}
	if len(unseen) == 0 {
		return false
	}
	_ = q.awaitCached(ctx, unseen) // If ctx ends first, the next try waits again.
	return true
}

// awaitCached waits for the scheduler's handlers, which fill its cache a little after the informer's store.
func (q *queue) awaitCached(ctx context.Context, pods []*corev1.Pod) error {
	return wait.PollUntilContextCancel(ctx, 5*time.Millisecond, true, func(context.Context) (bool, error) {
		pods = slices.DeleteFunc(pods, func(pod *corev1.Pod) bool {
			_, err := q.cache.GetPod(pod)
			return err == nil || pod.Spec.NodeName == "" || !q.dir.exists(pod)
		})
		return len(pods) == 0, nil
	})
}
