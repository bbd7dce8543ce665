package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"coppice.dev/coppice/internal/workload/expand"
	"coppice.dev/coppice/internal/workload/roster"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
)

// AdoptionPoll is how often whatever waits for an adoption is looked at again.
const AdoptionPoll = 500 * time.Millisecond

const (
	setKind    = "PodCliqueSet"
	groupKind  = "PodCliqueScalingGroup"
	cliqueKind = "PodClique"
)

// An adopter is a Kind of any type.
type adopter interface {
	has(Query) bool
	adopt(context.Context, Query, metav1.OwnerReference) error
}

// replicaKinds are what a set owns directly in a replica.
func (s *Store) replicaKinds() []adopter {
	kinds := []adopter{s.Services, s.Autoscalers, s.Gangs, s.Claims, s.Groups, s.Cliques}
	if s.HasComputeDomains() {
		kinds = append(kinds, s.Domains)
	}
	return kinds
}

// Adopting reports whether a set has yet to adopt some of its revisions, or of a replica's
// children. Until then it sees half a replica, and must not act on that.
func (s *Store) Adopting(set *grovev1.PodCliqueSet, replica int) bool {
	query := orphansOf(set.Namespace, setKind, set.Name, replica)
	return s.Revisions.has(orphansOf(set.Namespace, setKind, set.Name, anyIndex)) ||
		slices.ContainsFunc(s.replicaKinds(), func(kind adopter) bool { return kind.has(query) })
}

// AdoptReplica gives a set the children that an earlier one of its name left in a replica.
func (s *Store) AdoptReplica(ctx context.Context, set *grovev1.PodCliqueSet, replica int) error {
	return adoptAll(ctx, set, setKind, s.grove.GroveV1alpha1().PodCliqueSets(set.Namespace).Get, replica, s.replicaKinds()...)
}

// AdoptMembers does that for one copy of a group, and reports whether there were any.
func (s *Store) AdoptMembers(ctx context.Context, group *grovev1.PodCliqueScalingGroup, index int) (bool, error) {
	return s.Cliques.has(orphansOf(group.Namespace, groupKind, group.Name, index)),
		adoptAll(ctx, group, groupKind, s.grove.GroveV1alpha1().PodCliqueScalingGroups(group.Namespace).Get, index, s.Cliques)
}

// AdoptPods does that for a clique, and reports whether there were any.
func (s *Store) AdoptPods(ctx context.Context, clique *grovev1.PodClique) (bool, error) {
	orphans := slices.DeleteFunc(s.Pods.Find(inClique(clique.Namespace, clique.Name)), func(pod *roster.Pod) bool {
		return pod.CliqueUID != "" || pod.DeletionTimestamp != nil
	})
	if len(orphans) == 0 {
		return false, nil
	}
	owner, err := liveOwner(ctx, clique, cliqueKind, s.grove.GroveV1alpha1().PodCliques(clique.Namespace).Get)
	if owner == nil {
		return true, err
	}
	for _, pod := range orphans {
		if err := s.Pods.patch(ctx, "set the owner", pod, ownersPatch(pod, *owner)); err != nil {
			return true, err
		}
	}
	return true, nil
}

// orphanedReplicas returns the set replicas that have children to adopt.
func (s *Store) orphanedReplicas(set types.NamespacedName) sets.Set[int] {
	query, replicas := orphansOf(set.Namespace, setKind, set.Name, anyIndex), sets.New[int]()
	note := func(child metav1.Object) {
		place, _ := expand.PlaceOf(child)
		replicas.Insert(place.Replica)
	}
	for _, clique := range s.Cliques.Find(query) {
		note(clique)
	}
	for _, group := range s.Groups.Find(query) {
		note(group)
	}
	return replicas
}

func (s *Store) adoptRevisions(ctx context.Context, set *grovev1.PodCliqueSet, orphans []*appsv1.ControllerRevision) error {
	owner, err := liveOwner(ctx, set, setKind, s.grove.GroveV1alpha1().PodCliqueSets(set.Namespace).Get)
	if owner == nil {
		return err
	}
	return s.editOwners(ctx, orphans, func(owners []metav1.OwnerReference) []metav1.OwnerReference { return append(owners, *owner) })
}

// OrphanRevisions lets go of the revisions of a set, which may be nil, if it is being deleted
// without its children. The garbage collector cannot do that for those in an older encoding.
func (s *Store) OrphanRevisions(ctx context.Context, set *grovev1.PodCliqueSet) error {
	if set == nil || set.DeletionTimestamp == nil || !slices.Contains(set.Finalizers, metav1.FinalizerOrphanDependents) {
		return nil
	}
	return s.editOwners(ctx, s.Revisions.Find(ownedBy(set.UID)), func(owners []metav1.OwnerReference) []metav1.OwnerReference {
		return slices.DeleteFunc(owners, func(owner metav1.OwnerReference) bool { return owner.UID == set.UID })
	})
}

// editOwners sends whole revisions. A patch would encode their data anew, which counts as changing it.
func (s *Store) editOwners(ctx context.Context, revisions []*appsv1.ControllerRevision, edit func([]metav1.OwnerReference) []metav1.OwnerReference) error {
	var errs []error
	for _, revision := range revisions {
		revision = revision.DeepCopy()
		revision.OwnerReferences = edit(revision.OwnerReferences)
		errs = append(errs, s.Revisions.update(ctx, revision))
	}
	return errors.Join(errs...)
}

type getter[T Object] func(context.Context, string, metav1.GetOptions) (T, error)

func adoptAll[T Object](ctx context.Context, parent T, parentKind string, get getter[T], index int, kinds ...adopter) error {
	query := orphansOf(parent.GetNamespace(), parentKind, parent.GetName(), index)
	if !slices.ContainsFunc(kinds, func(kind adopter) bool { return kind.has(query) }) {
		return nil
	}
	owner, err := liveOwner(ctx, parent, parentKind, get)
	if owner == nil {
		return err
	}
	var errs []error
	for _, kind := range kinds {
		errs = append(errs, kind.adopt(ctx, query, *owner))
	}
	return errors.Join(errs...)
}

// liveOwner returns a reference to parent, or nil if the server says that it is going. A cache
// may not know that yet, and the garbage collector would delete whatever it took back.
func liveOwner[T Object](ctx context.Context, parent T, kind string, get getter[T]) (*metav1.OwnerReference, error) {
	live, err := get(ctx, parent.GetName(), metav1.GetOptions{})
	if unlessGone(err) != nil {
		return nil, fmt.Errorf("get %s %s: %w", kind, parent.GetName(), err)
	}
	if apierrors.IsNotFound(err) || live.GetUID() != parent.GetUID() || live.GetDeletionTimestamp() != nil {
		return nil, nil
	}
	return metav1.NewControllerRef(parent, grovev1.SchemeGroupVersion.WithKind(kind)), nil
}

func (k Kind[T]) has(query Query) bool { return len(k.Find(query)) > 0 }

func (k Kind[T]) adopt(ctx context.Context, query Query, owner metav1.OwnerReference) error {
	var errs []error
	for _, orphan := range k.Find(query) {
		patched, err := k.client(orphan.GetNamespace()).Patch(ctx, orphan.GetName(), types.MergePatchType, ownersPatch(orphan, owner), metav1.PatchOptions{FieldManager: FieldManager})
		errs = append(errs, k.wrote(ctx, "adopt", orphan, patched, unlessGone(err)))
	}
	return errors.Join(errs...)
}

// ownersPatch adds an owner to exactly this version of an object.
func ownersPatch(orphan metav1.Object, owner metav1.OwnerReference) []byte {
	patch, _ := json.Marshal(map[string]any{"metadata": map[string]any{ // These types always encode.
		"resourceVersion": orphan.GetResourceVersion(),
		"ownerReferences": append(slices.Clone(orphan.GetOwnerReferences()), owner),
	}})
	return patch
}
