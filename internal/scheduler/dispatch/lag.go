package dispatch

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
func (d *Dispatcher) awaitPredecessor(ctx context.Context) error {
	client, err := metadata.NewForConfig(d.handle.KubeConfig())
	if err != nil {
		return err
	}
	pods := client.Resource(corev1.SchemeGroupVersion.WithResource("pods"))
	if err := cachesync.Await(ctx, d.handle.SharedInformerFactory().Core().V1().Pods().Informer(), pods, metav1.ListOptions{FieldSelector: scheduledPods}); err != nil {
		return err
	}
	return d.awaitCached(ctx, d.view.Directory.Pods())
}

// lagTime is how long the cache is given to catch up with the informer, while nothing else is scheduled.
const lagTime = 2 * time.Second

// unseen returns the pods on a placement's nodes that the planner has missed. After an informer
// lists again, its store shows a gang at once, while the cache is told pod by pod.
func (d *Dispatcher) unseen(assignments []placement.Assignment) (pods []*corev1.Pod) {
	for i, a := range assignments {
		if i == 0 || a.Node != assignments[i-1].Node {
			pods = append(pods, d.view.Planner.Unseen(a.Node, d.view.Directory.PodsOn(a.Node))...)
		}
	}
	return pods
}

// awaitCached waits for the scheduler's handlers, which fill its cache a little after the informer's store.
func (d *Dispatcher) awaitCached(ctx context.Context, pods []*corev1.Pod) error {
	return wait.PollUntilContextCancel(ctx, 5*time.Millisecond, true, func(context.Context) (bool, error) {
		pods = slices.DeleteFunc(pods, func(pod *corev1.Pod) bool {
			_, err := d.cache.GetPod(pod)
			return err == nil || pod.Spec.NodeName == "" || !d.view.Directory.Exists(pod)
		})
		return len(pods) == 0, nil
	})
}
