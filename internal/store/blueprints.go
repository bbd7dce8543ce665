package store

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"coppice.dev/coppice/internal/expand"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
	"coppice.dev/coppice/pkg/operator"
)

type blueprintEntry struct {
	inputs    blueprintInputs
	blueprint *expand.Blueprint
}

// blueprintInputs changes whenever a set's blueprint would.
type blueprintInputs struct {
	set      setInputs
	topology *grovev1.ClusterTopology
}

type setInputs struct {
	uid              types.UID
	generation       int64
	hasRun, deleting bool
}

func inputsOf(set *grovev1.PodCliqueSet) setInputs {
	return setInputs{set.UID, set.Generation, set.Status.CurrentGenerationHash != nil, set.DeletionTimestamp != nil}
}

// Blueprint returns the named set, prepared for expansion, or nil if it is gone or
// being deleted. All replicas share one, so a set is validated and hashed once.
func (s *Store) Blueprint(namespace, name string) *expand.Blueprint {
	s.mu.Lock()
	defer s.mu.Unlock()
	key, set := types.NamespacedName{Namespace: namespace, Name: name}, s.Sets.Get(namespace, name)
	if set == nil || set.DeletionTimestamp != nil {
		delete(s.blueprints, key)
		return nil
	}
	inputs, levels := blueprintInputs{set: inputsOf(set)}, s.configured
	// While the object is missing it is being recreated from the configuration.
	if topology := s.Topologies.Get("", grovev1.ClusterTopologyName); topology != nil && s.TopologyEnabled() {
		inputs.topology, levels = topology, topology.Spec.Levels
	}
	if s.blueprints[key].inputs != inputs {
		s.blueprints[key] = blueprintEntry{inputs, expand.New(set, levels)}
	}
	return s.blueprints[key].blueprint
}

// TopologyEnabled reports whether the configuration has topology levels.
func (s *Store) TopologyEnabled() bool { return len(s.configured) > 0 }

// Owns reports whether a clique, group or gang descends from this very set, and
// not from an earlier one of the same name.
func (s *Store) Owns(set *grovev1.PodCliqueSet, child metav1.Object) bool {
	if metav1.IsControlledBy(child, set) {
		return true
	}
	group := s.Groups.Get(child.GetNamespace(), child.GetLabels()[grovev1.LabelScalingGroup])
	return group != nil && metav1.IsControlledBy(child, group) && metav1.IsControlledBy(group, set)
}

// WatchBlueprints has o call changed when a set's spec or the topology changes,
// and when a set comes or goes. Replicas is the most that the set wants, before or
// after. Status writes do not count, so they never fan out over a set's replicas.
func WatchBlueprints[K comparable](s *Store, o *operator.Operator[K], changed func(set types.NamespacedName, replicas int)) {
	notify := func(set *grovev1.PodCliqueSet, replicas int32) {
		changed(types.NamespacedName{Namespace: set.Namespace, Name: set.Name}, int(replicas))
	}
	operator.Watch(o, s.Sets.Informer, func(before, after *grovev1.PodCliqueSet) {
		switch {
		case after == nil:
			notify(before, before.Spec.Replicas)
		case before == nil:
			notify(after, after.Spec.Replicas)
		case SpecChanged(before, after):
			notify(after, max(before.Spec.Replicas, after.Spec.Replicas))
		}
	})
	operator.Watch(o, s.Topologies.Informer, func(_, _ *grovev1.ClusterTopology) {
		for _, item := range s.Sets.Informer.GetStore().List() {
			set := item.(*grovev1.PodCliqueSet)
			notify(set, set.Spec.Replicas)
		}
	})
}

// SpecChanged reports whether an event is more than a change of status or metadata.
func SpecChanged[T Object](before, after T) bool {
	var none T
	return before == none || after == none || before.GetUID() != after.GetUID() || before.GetGeneration() != after.GetGeneration()
}
