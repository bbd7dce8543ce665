package release

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/kube"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/resource"

	orkestrav1 "coppice.dev/coppice/pkg/apis/orkestra/v1alpha1"
)

// StillKept reports whether an object that the release gave up is there, and not in other hands.
func (r *Release) StillKept(ctx context.Context, object orkestrav1.KeptObject) (bool, error) {
	live, err := r.labelled(ctx, object)
	if live == nil {
		return false, err
	}
	free, err := r.isFree(live, cmp.Or(releaseOf(live.Annotations), r.ReleaseRef))
	if err == nil && !free {
		err = r.patchKept(ctx, object, notKept)
	}
	return free, err
}

// labelled returns the object if it has the owner's label and is not being deleted, or else nil.
func (r *Release) labelled(ctx context.Context, object orkestrav1.KeptObject) (*metav1.PartialObjectMetadata, error) {
	live, err := r.resourceOf(object).Get(ctx, object.Name, metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("look for %s: %w", object, err)
	}
	if apierrors.IsNotFound(err) || live.DeletionTimestamp != nil || live.Labels[orkestrav1.LabelKeptBy] != r.owner.Name {
		return nil, nil
	}
	return live, nil
}

// TakeBack makes those of the kept objects that the deployed revision uses the release's, and returns the others.
func (r *Release) TakeBack(ctx context.Context, kept []orkestrav1.KeptObject) (others []orkestrav1.KeptObject, err error) {
	history, err := r.Settle()
	if err != nil || !r.Owns(history) || !history.Installed() {
		return kept, err
	}
	s, err := r.newSession(ctx)
	if err != nil {
		return nil, err
	}
	own, err := s.objectsOf(history.sinceDeployed()[:1])
	if err != nil {
		return nil, err
	}
	hooks, err := s.lastingHooksOf(history.sinceDeployed()[0])
	if err != nil {
		return nil, err
	}
	for _, object := range kept {
		switch listed := own.Filter(is(object)); {
		case len(listed) > 0:
			if err := patchMetadata(listed[0], r.marks()); err != nil {
				return nil, err
			}
		case !slices.ContainsFunc(hooks, is(object)) && !slices.ContainsFunc(own, mounts(object)):
			others = append(others, object)
			continue
		}
		if err := r.patchKept(ctx, object, notKept); err != nil {
			return nil, err
		}
	}
	return others, nil
}

// lastingHooksOf returns the objects of the hooks that stay once they have run.
func (s *session) lastingHooksOf(revision *releasev1.Release) (kube.ResourceList, error) {
	var manifests []string
	for _, hook := range revision.Hooks {
		if !slices.Contains(hook.DeletePolicies, releasev1.HookSucceeded) {
			manifests = append(manifests, hook.Manifest)
		}
	}
	return s.objects.Build(strings.NewReader(strings.Join(manifests, "\n---\n")), false)
}

func is(object orkestrav1.KeptObject) func(*resource.Info) bool {
	return func(info *resource.Info) bool {
		return mayBeKept(info) && info.Mapping.GroupVersionKind.Kind == object.Kind && info.Name == object.Name &&
			(!info.Namespaced() || info.Namespace == object.Namespace)
	}
}

// mounts matches the StatefulSet that a claim is for.
func mounts(object orkestrav1.KeptObject) func(*resource.Info) bool {
	return func(info *resource.Info) bool {
		set := statefulSetOf(info)
		return set != nil && object.Kind == kindClaim && info.Namespace == object.Namespace && ordinalOf(set, object.Name) >= 0 && !scalesAway(set, object.Name)
	}
}

// DeleteKept deletes a kept claim, volume or Secret, unless it is in use or its chart keeps it.
// It deletes no other kind: a namespace or a CRD may hold what is someone else's.
func (r *Release) DeleteKept(ctx context.Context, object orkestrav1.KeptObject) (deleted bool, err error) {
	inUse := map[string]func(context.Context, orkestrav1.KeptObject) (bool, error){
		kindClaim: r.client.isMounted, kindVolume: r.client.isClaimed, kindSecret: r.isBesideKeptClaim,
	}[object.Kind]
	if inUse == nil {
		return false, nil
	}
	live, err := r.labelled(ctx, object)
	if live == nil || chartKeeps(live.Annotations) {
		return false, err
	}
	used, err := inUse(ctx, object)
	if err == nil && !used {
		err = r.resourceOf(object).Delete(ctx, object.Name, *metav1.NewPreconditionDeleteOptions(string(live.UID)))
	}
	if err != nil {
		return false, fmt.Errorf("delete %s: %w", object, err)
	}
	return !used, nil
}

func (c *Client) isMounted(ctx context.Context, claim orkestrav1.KeptObject) (bool, error) {
	pods, err := c.kube.CoreV1().Pods(claim.Namespace).List(ctx, metav1.ListOptions{FieldSelector: "status.phase!=Succeeded,status.phase!=Failed"})
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool {
		return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool {
			return volume.PersistentVolumeClaim != nil && volume.PersistentVolumeClaim.ClaimName == claim.Name
		})
	}), nil
}

func (c *Client) isClaimed(ctx context.Context, object orkestrav1.KeptObject) (bool, error) {
	volume, err := c.kube.CoreV1().PersistentVolumes().Get(ctx, object.Name, metav1.GetOptions{})
	if err != nil || volume.Spec.ClaimRef == nil {
		return false, err
	}
	claim, err := c.kube.CoreV1().PersistentVolumeClaims(volume.Spec.ClaimRef.Namespace).Get(ctx, volume.Spec.ClaimRef.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	return err == nil && claim.DeletionTimestamp == nil, err
}
