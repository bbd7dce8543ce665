package podgang

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	schedulerv1 "coppice.dev/coppice/pkg/apis/scheduler/v1alpha1"
)

// A Listing is the pods that a PodGang lists.
type Listing struct {
	Gang    Key
	Created time.Time
	Pods    []string
}

// ListingOf keeps nothing else of the PodGang.
func ListingOf(gang *schedulerv1.PodGang) *Listing {
	return &Listing{Key{Source: SourcePodGang, Namespace: gang.Namespace, Name: gang.Name}, gang.CreationTimestamp.Time, Listed(gang)}
}

// Listings has, for each pod, the oldest listing of it. That is the one which the scheduler goes by.
type Listings map[types.NamespacedName]*Listing

func (l *Listing) before(other *Listing) bool {
	return cmp.Or(l.Created.Compare(other.Created), cmp.Compare(l.Gang.Name, other.Gang.Name)) < 0
}

// Lister returns the one that counts among the PodGangs that list a pod.
func Lister(gangs []*schedulerv1.PodGang) Key {
	var oldest *Listing
	for _, gang := range gangs {
		listing := &Listing{Gang: Key{Source: SourcePodGang, Namespace: gang.Namespace, Name: gang.Name}, Created: gang.CreationTimestamp.Time}
		if oldest == nil || listing.before(oldest) {
			oldest = listing
		}
	}
	return oldest.Gang
}

// ListingsOf returns those of some PodGangs.
func ListingsOf(gangs []*schedulerv1.PodGang) Listings {
	all := Listings{}
	for _, gang := range gangs {
		all.Add(ListingOf(gang))
	}
	return all
}

// Add may be called in any order.
func (all Listings) Add(listing *Listing) {
	for _, name := range listing.Pods {
		pod := types.NamespacedName{Namespace: listing.Gang.Namespace, Name: name}
		if other := all[pod]; other == nil || listing.before(other) {
			all[pod] = listing
		}
	}
}

// Lister returns the gang that has listed a pod. It counts only for a pod that names none.
func (all Listings) Lister(namespace, pod string) (_ Key, listed bool) {
	if listing := all[types.NamespacedName{Namespace: namespace, Name: pod}]; listing != nil {
		return listing.Gang, true
	}
	return Key{}, false
}

// GangOf returns the gang that a pod names, or else the one that has listed it.
func (all Listings) GangOf(pod *corev1.Pod) (_ Key, inGang bool) {
	if key, named := NamedBy(pod); named {
		return key, true
	}
	return all.Lister(pod.Namespace, pod.Name)
}
