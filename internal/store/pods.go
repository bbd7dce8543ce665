package store

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"coppice.dev/coppice/internal/roster"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
	"coppice.dev/coppice/pkg/operator"
)

// Pods reads pods in their condensed form, and writes them.
type Pods struct {
	Cache[*roster.Pod]
	client corev1client.PodsGetter
}

// Roster sorts the pods of a clique.
func (p Pods) Roster(clique *grovev1.PodClique) roster.Roster {
	return roster.Take(clique, p.Find(OwnedBy(clique.UID)))
}

// Create creates a pod that the caller has named. If an earlier attempt took effect
// although it seemed to fail, as after a time-out, repeating it makes no second pod.
func (p Pods) Create(ctx context.Context, pod *corev1.Pod) error {
	api := p.client.Pods(pod.Namespace)
	created, err := api.Create(ctx, pod, metav1.CreateOptions{FieldManager: FieldManager})
	if apierrors.IsAlreadyExists(err) {
		existing, getErr := api.Get(ctx, pod.Name, metav1.GetOptions{})
		if getErr != nil {
			return fmt.Errorf("get pod %s: %w", pod.Name, getErr)
		}
		if sameController(existing, pod) {
			created, err = existing, nil
		}
	}
	if err == nil {
		operator.ExpectWrite(ctx, p.Informer.GetStore(), created)
	} else if unlessNamespaceEnds(err) != nil {
		return fmt.Errorf("create pod: %w", err)
	}
	return nil
}

// Delete deletes exactly this pod, gracefully.
func (p Pods) Delete(ctx context.Context, pod *roster.Pod) error {
	return remove(ctx, p.Cache, "pod", pod, p.client.Pods(pod.Namespace).Delete)
}

// Ungate lifts our scheduling gate and leaves any other.
func (p Pods) Ungate(ctx context.Context, pod *roster.Pod) error {
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q},"spec":{"schedulingGates":[{"$patch":"delete","name":%q}]}}`, pod.UID, grovev1.SchedulingGate)
	patched, err := p.client.Pods(pod.Namespace).Patch(ctx, pod.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{FieldManager: FieldManager})
	if err == nil {
		operator.ExpectWrite(ctx, p.Informer.GetStore(), patched)
	} else if unlessGone(err) != nil {
		return fmt.Errorf("lift the scheduling gate of pod %s: %w", pod.Name, err)
	}
	return nil
}
