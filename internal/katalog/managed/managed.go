// Package managed is what an operator writes on the resources that it serves. Later versions
// must go on reading it.
package managed

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"coppice.dev/coppice/internal/katalog/spec"
)

// Label is on every resource that an operator serves.
const Label = "orkestra.orkspace.io/managed"

// AnnotationWaive is a user's list of the steps of a deletion to leave out.
const AnnotationWaive = "coppice.dev/waive"

// Orkestra's names, and ours.
const (
	finalizer    = "orkestra.orkspace.io/finalizer"
	managedBy    = "orkestra.orkspace.io/managed-by"
	managedSince = "orkestra.orkspace.io/managed-since"

	// operatorName tells which of a kind's operators is to see a resource off.
	operatorName = "coppice.dev/operator"
	// furtherFinalizers lists those from the Katalog, which may name others by the time they are due.
	furtherFinalizers = "coppice.dev/finalizers"
	// deletedGroups is UID/COUNT, so that a copy of the manifest does not inherit the progress.
	deletedGroups = "coppice.dev/deleted-groups"
	// neverValid has the UID of a resource that has been refused since it was first taken.
	neverValid = "coppice.dev/never-valid"
)

// Take gives a resource the operator's finalizers, label and annotations.
func Take(resource metav1.Object, operator *spec.Operator, now time.Time) {
	wanted := append([]string{finalizer}, operator.Box.Finalizers...)
	finalizers := slices.DeleteFunc(resource.GetFinalizers(), func(name string) bool {
		return slices.Contains(ours(resource), name) && !slices.Contains(wanted, name)
	})
	for _, name := range wanted {
		if !slices.Contains(finalizers, name) {
			finalizers = append(finalizers, name)
		}
	}
	resource.SetFinalizers(finalizers)
	resource.SetLabels(labels.Merge(resource.GetLabels(), labels.Set{Label: "true"}))

	annotations := labels.Merge(labels.Set{managedSince: now.UTC().Format(time.RFC3339)}, resource.GetAnnotations())
	annotations[managedBy], annotations[operatorName] = operator.Katalog.Metadata.Name, operator.Name
	if annotations[furtherFinalizers] = strings.Join(operator.Box.Finalizers, ","); len(operator.Box.Finalizers) == 0 {
		delete(annotations, furtherFinalizers)
	}
	resource.SetAnnotations(annotations)
}

func ours(resource metav1.Object) []string {
	return append(strings.Split(resource.GetAnnotations()[furtherFinalizers], ","), finalizer)
}

// Held reports whether a resource has any operator's finalizer.
func Held(resource metav1.Object) bool {
	return slices.ContainsFunc(resource.GetFinalizers(), func(name string) bool { return slices.Contains(ours(resource), name) })
}

// Holds reports whether it is for the named operator to release a resource: because it serves
// it, or did when it last took it.
func Holds(resource metav1.Object, operator string, serves bool) bool {
	return Held(resource) && (serves || resource.GetAnnotations()[operatorName] == operator)
}

// Release takes the operator's finalizers off a resource.
func Release(resource metav1.Object) {
	resource.SetFinalizers(slices.DeleteFunc(resource.GetFinalizers(), func(name string) bool { return slices.Contains(ours(resource), name) }))
}

// DeletedGroups returns how many groups of an ordered deletion are done.
func DeletedGroups(resource metav1.Object) int {
	count, ours := strings.CutPrefix(resource.GetAnnotations()[deletedGroups], string(resource.GetUID())+"/")
	if done, err := strconv.Atoi(count); ours && err == nil {
		return max(done, 0)
	}
	return 0
}

// SetDeletedGroups records what DeletedGroups returns.
func SetDeletedGroups(resource metav1.Object, done int) {
	resource.SetAnnotations(labels.Merge(resource.GetAnnotations(), labels.Set{deletedGroups: fmt.Sprintf("%s/%d", resource.GetUID(), done)}))
}

// Waived reports whether a user has given up a step of the deletion.
func Waived(resource metav1.Object, step string) bool {
	return slices.Contains(strings.Fields(strings.ReplaceAll(resource.GetAnnotations()[AnnotationWaive], ",", " ")), step)
}

// NeverValid reports whether nothing has been done for a resource, so that there is nothing to undo.
func NeverValid(resource metav1.Object) bool {
	return resource.GetAnnotations()[neverValid] == string(resource.GetUID())
}

// SetNeverValid records what NeverValid returns.
func SetNeverValid(resource metav1.Object, never bool) {
	annotations := labels.Merge(resource.GetAnnotations(), labels.Set{neverValid: string(resource.GetUID())})
	if !never {
		delete(annotations, neverValid)
	}
	resource.SetAnnotations(annotations)
}
