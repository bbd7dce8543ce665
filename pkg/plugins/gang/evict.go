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
// None is touched until a dry run shows that all can be deleted, and all are
// marked before any is, so that a restart can finish the job.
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
		ctx := q.lifetime // This outlives the cycle that began it.
		for _, step := range []func(*corev1.Pod) error{
			func(pod *corev1.Pod) error { return q.delete(ctx, pod, metav1.DryRunAll) },
			func(pod *corev1.Pod) error {
				return q.mark(ctx, pod, corev1.ConditionTrue, e.reason, messages[pod.UID])
			},
			func(pod *corev1.Pod) error { return q.deleteAndTell(ctx, pod, e.reason, messages[pod.UID]) },
		} {
			if err := q.forEach(ctx, e.pods, step); err != nil {
				q.giveUp(ctx, e.pods, err)
				return
			}
		}
		if e.reason == corev1.PodReasonPreemptionByScheduler {
			q.metrics.preemptedGangs.Add(float64(len(e.entire)))
		}
	}()
}

func (q *queue) giveUp(ctx context.Context, pods []*corev1.Pod, err error) {
	if ctx.Err() == nil {
		utilruntime.HandleErrorWithContext(ctx, err, "Gave up evicting pods")
		q.unmark(ctx, pods)
		q.inbox.post(func(n *news) { n.spared = append(n.spared, pods...) })
	}
}

// unmark withdraws the marks of pods that are staying after all.
func (q *queue) unmark(ctx context.Context, pods []*corev1.Pod) {
	if err := q.forEach(ctx, pods, func(pod *corev1.Pod) error {
		if pod = q.dir.current(pod); pod == nil || pod.DeletionTimestamp != nil || evictionMark(pod) == nil {
			return nil
		}
		return q.mark(ctx, pod, corev1.ConditionFalse, "EvictionAbandoned", "")
	}); err != nil {
		utilruntime.HandleErrorWithContext(ctx, err, "Could not withdraw an eviction")
	}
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

func (q *queue) mark(ctx context.Context, pod *corev1.Pod, status corev1.ConditionStatus, reason, message string) error {
	patch, err := json.Marshal(corev1ac.Pod(pod.Name, pod.Namespace).WithUID(pod.UID).WithStatus(corev1ac.PodStatus().WithConditions(
		corev1ac.PodCondition().WithType(corev1.DisruptionTarget).WithStatus(status).
			WithReason(reason).WithMessage(message).WithLastTransitionTime(metav1.Now()))))
	if err != nil {
		return fmt.Errorf("encoding a condition: %w", err)
	}
	_, err = q.handle.ClientSet().CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status")
	return err
}

func (q *queue) delete(ctx context.Context, pod *corev1.Pod, dryRun ...string) error {
	return q.handle.ClientSet().CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name,
		metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID)), DryRun: dryRun})
}

func (q *queue) deleteAndTell(ctx context.Context, pod *corev1.Pod, reason, message string) error {
	err := q.delete(ctx, pod)
	if err == nil {
		if reason == corev1.PodReasonPreemptionByScheduler {
			reason = "Preempted" // as the default scheduler calls it
			q.metrics.preemptedPods.Inc()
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
			// One that was marked on its way to a node has none.
			e.pods = slices.DeleteFunc(q.dir.podsOf(key), func(member *corev1.Pod) bool {
				return !isBound(member) && (evictionMark(member) == nil || member.DeletionTimestamp != nil)
			})
		}
		// A member that was made since then, and is bound, shows that the gang was repaired.
		if slices.ContainsFunc(e.pods, func(member *corev1.Pod) bool { return member.CreationTimestamp.After(mark.LastTransitionTime.Time) }) {
			go q.unmark(ctx, []*corev1.Pod{pod})
			continue
		}
		q.evict(ctx, e)
	}
}

// undoomed drops the pods that are being evicted, and reports whether any has yet to be deleted.
// Until then the eviction can fail, and a gang that had gone elsewhere meanwhile would be split.
func (q *queue) undoomed(pods []*corev1.Pod) (rest []*corev1.Pod, evicting bool) {
	evicting = slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return q.doomed[pod.UID] != nil && pod.DeletionTimestamp == nil })
	return slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return q.doomed[pod.UID] != nil }), evicting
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
