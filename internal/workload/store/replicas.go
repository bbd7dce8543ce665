package store

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"coppice.dev/coppice/internal/manager/operator"
	"coppice.dev/coppice/internal/workload/expand"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
)

// ReplicaKey is an operator's key for one replica of a set.
type ReplicaKey struct {
	Set     types.NamespacedName
	Replica int
}

// Tenant implements operator.Namespaced.
func (k ReplicaKey) Namespace() string { return k.Set.Namespace }

// ReplicaOf returns the set replica that a child is labelled as part of, if any.
func ReplicaOf(child metav1.Object) (ReplicaKey, bool) {
	place, ok := expand.PlaceOf(child)
	return ReplicaKey{types.NamespacedName{Namespace: child.GetNamespace(), Name: place.Set}, place.Replica}, ok
}

// WatchReplicas has o look at each replica of a set whose blueprint changes.
func WatchReplicas(s *Store, o *operator.Operator[ReplicaKey]) {
	WatchBlueprints(s, o, func(set types.NamespacedName, replicas int) {
		for replica := range replicas {
			o.Enqueue(ReplicaKey{set, replica})
		}
		for replica := range s.orphanedReplicas(set) {
			o.Enqueue(ReplicaKey{set, replica})
		}
	})
}

// CliquesOf returns all cliques of a set replica, those of its scaling groups too.
func (s *Store) CliquesOf(set *grovev1.PodCliqueSet, replica int) []*grovev1.PodClique {
	cliques := s.CliquesIn(set, replica)
	for _, group := range s.GroupsIn(set, replica) {
		cliques = append(cliques, s.Members(group)...)
	}
	return cliques
}
