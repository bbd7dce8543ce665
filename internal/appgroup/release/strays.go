package release

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"helm.sh/helm/v4/pkg/kube"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/resource"

	orkestrav1 "coppice.dev/coppice/pkg/apis/orkestra/v1alpha1"
)

// Helm marks a release's objects with these, but does not export them.
const (
	labelManagedBy             = "app.kubernetes.io/managed-by"
	annotationReleaseName      = "meta.helm.sh/release-name"
	annotationReleaseNamespace = "meta.helm.sh/release-namespace"
)

// removeStrays deletes the objects of earlier revisions that the latest does not have.
// Helm compares with one earlier revision only, which after a failure is too few.
func (r *Release) removeStrays(s *session, earlier History) error {
	if len(earlier) == 0 || len(earlier) == 1 && earlier.deployed() != nil {
		return nil
	}
	history, err := r.Settle()
	if err != nil || len(history) == 0 {
		return err
	}
	wanted, err := s.objectsOf(History{history.last()})
	if err != nil {
		return err
	}
	made, err := s.objectsOf(earlier)
	if err != nil {
		return err
	}
	_, err = r.remove(s, made.Difference(wanted))
	return err
}

// removeAll deletes what is left of the revisions, and waits until it is gone.
func (r *Release) removeAll(s *session, revisions History, timeout time.Duration) error {
	made, err := s.objectsOf(revisions)
	if err != nil {
		return err
	}
	if made, err = r.remove(s, made); err != nil {
		return err
	}
	return s.objects.awaitGone(made, timeout)
}

// remove gives up those of the objects that exist and are still the release's.
func (r *Release) remove(s *session, list kube.ResourceList) (going kube.ResourceList, err error) {
	for _, info := range list {
		live, err := metadataOf(info)
		if apierrors.IsNotFound(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		if marks := live.GetAnnotations(); releaseOf(marks) == r.ReleaseRef && (holdsData(info) || !chartKeeps(marks)) {
			going.Append(info)
		}
	}
	_, errs := s.objects.Delete(going, metav1.DeletePropagationBackground)
	return going, errors.Join(errs...)
}

// metadataOf reads that of the live object.
func metadataOf(info *resource.Info) (metav1.Object, error) {
	live, err := resource.NewHelper(info.Client, info.Mapping).Get(info.Namespace, info.Name)
	if err != nil {
		return nil, fmt.Errorf("look for %s: %w", info.ObjectName(), err)
	}
	return meta.Accessor(live)
}

// releaseOf returns the release that an object is marked for. Without one, it has no name.
func releaseOf(annotations map[string]string) orkestrav1.ReleaseRef {
	return orkestrav1.ReleaseRef{Namespace: annotations[annotationReleaseNamespace], Name: annotations[annotationReleaseName]}
}

func chartKeeps(annotations map[string]string) bool {
	return strings.EqualFold(strings.TrimSpace(annotations[kube.ResourcePolicyAnno]), kube.KeepPolicy)
}

// objectsOf returns each object in the revisions' manifests once.
func (s *session) objectsOf(revisions History) (all kube.ResourceList, err error) {
	for _, revision := range revisions {
		list, err := s.objects.Build(strings.NewReader(revision.Manifest), false)
		if err != nil {
			return nil, fmt.Errorf("read the manifest of revision %d: %w", revision.Version, err)
		}
		all = append(all, list.Difference(all)...)
	}
	return all, nil
}
