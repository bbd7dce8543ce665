package gang

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/metadata"

	"coppice.dev/coppice/internal/catchup"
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
	if err := catchup.Await(ctx, q.dir.pods.informer, pods, metav1.ListOptions{FieldSelector: scheduledPods}); err != nil {
		return err
	}
	// The scheduler's handlers fill its cache a little after the informer's store.
	missing := q.dir.pods.all()
	return wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, func(context.Context) (bool, error) {
		missing = slices.DeleteFunc(missing, func(pod *corev1.Pod) bool {
			_, err := q.cache.GetPod(pod)
			return err == nil || pod.Spec.NodeName == "" || !q.dir.exists(pod)
		})
		return len(missing) == 0, nil
	})
}
