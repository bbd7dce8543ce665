package gang

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/util/retry"
	"k8s.io/klog/v2"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"coppice.dev/coppice/pkg/podgang"
)

// How the DisruptionTarget condition of a pod that we evict begins. These are
// read back after a restart, also by later versions.
const (
	evictedAlone    = "coppice: evicted "
	evictedWithGang = "coppice: evicted, with all of its gang, "
)

// eviction is a set of pods to delete.
type eviction struct {
	pods        []*corev1.Pod
	entire      sets.Set[podgang.Key] // the gangs that lose every pod
	reason, why string
}

// evict counts pods as gone from now on, and deletes them in the background.
// All are marked before any is deleted, so that a restart can finish the job.
func (q *queue) evict(ctx context.Context, e eviction) {
	if len(e.pods) == 0 {
		return
	}
	messages := map[types.UID]string{}
	for _, pod := range e.pods {
		q.doomed[pod.UID], messages[pod.UID] = pod, evictedAlone+e.why
		if key, ok := q.dir.gangOf(pod); ok {
			q.inbox.touch(key)
			if e.entire.Has(key) {
				messages[pod.UID] = evictedWithGang + e.why
			}
		}
	}
	klog.FromContext(ctx).Info("Evicting pods", "reason", e.reason, "pods", klog.KObjSlice(e.pods))

	go func() {
		ctx := q.lifetime //nolint:contextcheck // This outlives the cycle that began it.
		err := q.forEach(ctx, e.pods, func(pod *corev1.Pod) error { return q.mark(ctx, pod, e.reason, messages[pod.UID]) })
		if err == nil {
			err = q.forEach(ctx, e.pods, func(pod *corev1.Pod) error { return q.delete(ctx, pod, e.reason, messages[pod.UID]) })
		}
		if err != nil && ctx.Err() == nil {
			utilruntime.HandleErrorWithContext(ctx, err, "Gave up evicting pods")
			q.inbox.post(func(n *news) { n.spared = append(n.spared, e.pods...) })
		}
	}()
}

// forEach does something to each pod, retrying for about a minute. A pod that has gone needs nothing.
func (q *queue) forEach(ctx context.Context, pods []*corev1.Pod, do func(*corev1.Pod) error) error {
	var group errgroup.Group
	group.SetLimit(16)
	for _, pod := range pods {
		group.Go(func() error {
			return retry.OnError(wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Steps: 10}, func(error) bool { return ctx.Err() == nil }, func() error {
				if err := do(pod); err != nil && !apierrors.IsNotFound(err) && q.dir.current(pod) != nil {
					return fmt.Errorf("pod %s: %w", klog.KObj(pod), err)
				}
				return nil
			})
		})
	}
	return group.Wait()
}

func (q *queue) mark(ctx context.Context, pod *corev1.Pod, reason, message string) error {
	patch, err := json.Marshal(corev1ac.Pod(pod.Name, pod.Namespace).WithUID(pod.UID).WithStatus(corev1ac.PodStatus().WithConditions(
		corev1ac.PodCondition().WithType(corev1.DisruptionTarget).WithStatus(corev1.ConditionTrue).
			WithReason(reason).WithMessage(message).WithLastTransitionTime(metav1.Now()))))
	if err != nil {
		return fmt.Errorf("encoding a condition: %w", err)
	}
	_, err = q.handle.ClientSet().CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status")
	return err
}

func (q *queue) delete(ctx context.Context, pod *corev1.Pod, reason, message string) error {
	err := q.handle.ClientSet().CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID))})
	if err == nil {
		if reason == corev1.PodReasonPreemptionByScheduler {
			reason = "Preempted" // as the default scheduler calls it
		}
		q.handle.EventRecorder().Eventf(pod, nil, corev1.EventTypeNormal, reason, "Evicting", "%s", message)
	}
	return err
}

// evictionMark returns the condition that evict put on a pod, or nil.
func evictionMark(pod *corev1.Pod) *corev1.PodCondition {
	_, c := podutil.GetPodCondition(&pod.Status, corev1.DisruptionTarget)
	if c == nil || c.Status != corev1.ConditionTrue || !strings.HasPrefix(c.Message, evictedAlone) && !strings.HasPrefix(c.Message, evictedWithGang) {
		return nil
	}
	return c
}

// finishEvictions completes what an earlier leader began, so that no gang stays half evicted.
func (q *queue) finishEvictions(ctx context.Context) {
	for _, pod := range q.dir.pods.all() {
		mark := evictionMark(pod)
		if mark == nil || pod.DeletionTimestamp != nil || q.doomed[pod.UID] != nil {
			continue
		}
		e := eviction{pods: []*corev1.Pod{pod}, reason: mark.Reason, why: strings.TrimPrefix(mark.Message, evictedAlone)}
		if key, ok := q.dir.gangOf(pod); ok && strings.HasPrefix(mark.Message, evictedWithGang) {
			e.entire, e.why = sets.New(key), strings.TrimPrefix(mark.Message, evictedWithGang)
			e.pods = slices.DeleteFunc(q.dir.podsOf(key), func(member *corev1.Pod) bool { return !isBound(member) })
		}
		q.evict(ctx, e)
	}
}

// pruneDoomed forgets the evicted pods that have gone.
func (q *queue) pruneDoomed() {
	for uid, pod := range q.doomed {
		if q.dir.current(pod) == nil {
			delete(q.doomed, uid)
		}
	}
}

func isBound(pod *corev1.Pod) bool {
	return pod.Spec.NodeName != "" && pod.DeletionTimestamp == nil && pod.Status.Phase != corev1.PodSucceeded
}
