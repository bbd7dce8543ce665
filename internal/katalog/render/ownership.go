package render

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"coppice.dev/coppice/internal/katalog/shorthand"
	"coppice.dev/coppice/internal/katalog/spec"
	"coppice.dev/coppice/internal/yamlfile"
)

// dataKinds take stored data with them when they are deleted.
var dataKinds = []schema.GroupKind{
	{Kind: "Namespace"},
	{Kind: "PersistentVolume"},
	{Kind: "PersistentVolumeClaim"},
	{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"},
	{Group: "snapshot.storage.k8s.io", Kind: "VolumeSnapshot"},
	{Group: "snapshot.storage.k8s.io", Kind: "VolumeSnapshotContent"},
}

// HoldsData reports whether only an entry of onDelete may delete such a child.
func HoldsData(key Key, mark Mark) bool {
	return mark.Password || slices.Contains(dataKinds, key.GVK.GroupKind())
}

// isPassword reports whether an entry makes Secrets that could not be made again, in an operator that stores data.
func (r *Resource) isPassword(entry *spec.Entry) bool {
	return entry.GVK == shorthand.Secrets.GVK && entry.Random() && entry.RotateAfter.Duration == 0 &&
		slices.ContainsFunc(slices.Concat(r.operator.Box.OnCreate, r.operator.Box.OnReconcile), func(other *spec.Entry) bool {
			return slices.Contains(dataKinds, other.GVK.GroupKind()) || usesClaims(other.Keys.Node)
		})
}

func usesClaims(node *yamlfile.Node) bool {
	return node.Key == "volumeClaimTemplates" || node.Key == "persistentVolumeClaim" || slices.ContainsFunc(node.Children, usesClaims)
}

// HasDeletionSteps reports whether something has to happen before the children may go.
func (r *Resource) HasDeletionSteps() bool {
	return r.HasDeleteHook || len(r.operator.Box.OnDelete.Steps()) > 0
}

// Detached reports whether a child goes without an owner reference: because none can lead to it,
// or to keep it from the garbage collector, which in a foreground deletion waits for no finalizer.
func (r *Resource) Detached(key Key, mark Mark) bool {
	own := r.stored.GetNamespace()
	return own != "" && own != key.Namespace || HoldsData(key, mark) || r.HasDeletionSteps()
}

// Reference returns the one that leads to the resource.
func (r *Resource) Reference() metav1.OwnerReference {
	return *metav1.NewControllerRef(r.stored, r.stored.GroupVersionKind())
}

// Inherited returns the mark of an object that an earlier resource of the same name left behind, or nil.
func (c *Child) Inherited(object metav1.Object) *Mark {
	mark, ok := parseMark(object)
	if !ok || metav1.GetControllerOfNoCopy(object) != nil || mark.Operator != c.Mark.Operator || mark.Owner != c.Mark.Owner {
		return nil
	}
	return &mark
}
