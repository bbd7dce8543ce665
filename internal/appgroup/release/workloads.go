package release

import (
	"context"
	"fmt"

	"github.com/fluxcd/cli-utils/pkg/kstatus/polling/engine"
	"github.com/fluxcd/cli-utils/pkg/kstatus/polling/statusreaders"
	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"helm.sh/helm/v4/pkg/kube"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
)

// setReader tells Helm's watcher when a PodCliqueSet is ready. By the general rules, one
// would be ready as soon as it exists.
type setReader struct{ engine.StatusReader }

func newSetReader(mapper meta.RESTMapper) engine.StatusReader {
	return setReader{statusreaders.NewGenericStatusReader(mapper, func(object *unstructured.Unstructured) (*status.Result, error) {
		var set grovev1.PodCliqueSet
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &set); err != nil {
			return nil, err
		}
		return setStatus(&set), nil
	})}
}

func (setReader) Supports(kind schema.GroupKind) bool {
	return kind == grovev1.SchemeGroupVersion.WithKind("PodCliqueSet").GroupKind()
}

func setStatus(set *grovev1.PodCliqueSet) *status.Result {
	s := &set.Status
	accepted, available := meta.FindStatusCondition(s.Conditions, grovev1.ConditionAccepted), meta.FindStatusCondition(s.Conditions, grovev1.ConditionAvailable)
	switch {
	case set.DeletionTimestamp != nil:
		return &status.Result{Status: status.TerminatingStatus, Message: "being deleted"}
	case ptr.Deref(s.ObservedGeneration, 0) != set.Generation || accepted == nil || available == nil:
		return &status.Result{Status: status.InProgressStatus, Message: "its controller has not seen this generation"}
	case accepted.Status == metav1.ConditionFalse:
		return &status.Result{Status: status.FailedStatus, Message: accepted.Message}
	case available.Status != metav1.ConditionTrue:
		return &status.Result{Status: status.InProgressStatus, Message: available.Message}
	case s.UpdatedReplicas < set.Spec.Replicas:
		return &status.Result{Status: status.InProgressStatus, Message: fmt.Sprintf("%d of %d replicas are updated", s.UpdatedReplicas, set.Spec.Replicas)}
	default:
		return &status.Result{Status: status.CurrentStatus, Message: available.Message}
	}
}

// deletePods restarts the pods of the built-in workloads among the objects.
func (c *Client) deletePods(ctx context.Context, list kube.ResourceList) error {
	for _, info := range list {
		var pods *metav1.LabelSelector
		switch workload := kube.AsVersioned(info).(type) {
		case *appsv1.Deployment:
			pods = workload.Spec.Selector
		case *appsv1.StatefulSet:
			pods = workload.Spec.Selector
		case *appsv1.DaemonSet:
			pods = workload.Spec.Selector
		case *appsv1.ReplicaSet:
			pods = workload.Spec.Selector
		}
		selector, err := metav1.LabelSelectorAsSelector(pods)
		if err == nil && pods != nil && !selector.Empty() {
			err = c.kube.CoreV1().Pods(info.Namespace).DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: selector.String()})
		}
		if err != nil {
			return fmt.Errorf("recreate the pods of %s: %w", info.ObjectName(), err)
		}
	}
	return nil
}
