package store

import (
	"cmp"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

	"coppice.dev/coppice/internal/workload/expand"
	"coppice.dev/coppice/internal/workload/roster"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
)

// A Query is one entry of a cache index.
type Query struct{ index, value string }

const (
	indexOwner   = "owner"
	indexReplica = "replica"
	indexSet     = "set"
	indexGang    = "gang"
	indexClique  = "clique"
	indexOrphan  = "orphan"
)

// anyIndex stands for all replicas of a parent, and for what is in none.
const anyIndex = -1

// orphansOf finds what an earlier set or group of this name left in one of its replicas.
func orphansOf(namespace, kind, name string, replica int) Query {
	return Query{indexOrphan, namespace + "/" + kind + "/" + name + "/" + strconv.Itoa(replica)}
}

// indexOrphans goes by the name as well as the labels, so that a user's copy of a child is not taken for it.
func indexOrphans(obj any) ([]string, error) {
	child := obj.(metav1.Object)
	if metav1.GetControllerOfNoCopy(child) != nil || child.GetDeletionTimestamp() != nil {
		return nil, nil
	}
	have, namespace := child.GetLabels(), child.GetNamespace()
	place, placed := expand.PlaceOf(child)
	all := orphansOf(namespace, setKind, place.Set, anyIndex).value
	switch component := have[grovev1.LabelComponent]; {
	case have[grovev1.LabelManagedBy] != grovev1.ManagedBy || !strings.HasPrefix(child.GetName(), place.Set+"-"):
	case component == grovev1.ComponentRevision:
		return []string{all}, nil
	case !placed || component == "" || cmp.Or(have[grovev1.LabelName], child.GetName()) != child.GetName() && component != grovev1.ComponentPodGang:
	case component == grovev1.ComponentMemberClique:
		return []string{orphansOf(namespace, groupKind, place.Group, place.Copy).value}, nil
	default:
		return []string{all, orphansOf(namespace, setKind, place.Set, place.Replica).value}, nil
	}
	return nil, nil
}

// ownedBy finds the members of a group or the revisions of a set.
func ownedBy(owner types.UID) Query { return Query{indexOwner, string(owner)} }

// InReplica finds what a set or scaling group owns directly in one of its replicas.
func InReplica(owner types.UID, replica int) Query {
	return Query{indexReplica, string(owner) + "/" + strconv.Itoa(replica)}
}

// InSet finds the cliques, groups or gangs labelled as part of a set.
func InSet(namespace, set string) Query { return Query{indexSet, namespace + "/" + set} }

// InGang finds the cliques or pods labelled as part of a gang. The pods of a base
// gang include those of its scaled gangs.
func InGang(namespace, gang string) Query { return Query{indexGang, namespace + "/" + gang} }

// inClique finds the pods of a clique, and of earlier ones of its name, orphans too.
func inClique(namespace, clique string) Query { return Query{indexClique, namespace + "/" + clique} }

var podIndexers = cache.Indexers{
	indexClique: func(obj any) ([]string, error) {
		pod := obj.(*roster.Pod)
		return []string{inClique(pod.Namespace, pod.Clique).value}, nil
	},
	indexGang: func(obj any) (values []string, _ error) {
		pod := obj.(*roster.Pod)
		for _, gang := range []string{pod.Gang, pod.BaseGang} {
			if gang != "" {
				values = append(values, InGang(pod.Namespace, gang).value)
			}
		}
		return values, nil
	},
}

var childIndexers = cache.Indexers{
	indexOrphan: indexOrphans,
	indexOwner: func(obj any) ([]string, error) {
		if owner := metav1.GetControllerOfNoCopy(obj.(metav1.Object)); owner != nil {
			return []string{ownedBy(owner.UID).value}, nil
		}
		return nil, nil
	},
	indexReplica: childIndex(func(child metav1.Object, place expand.Place) string {
		owner := metav1.GetControllerOfNoCopy(child)
		switch {
		case owner == nil:
			return ""
		case owner.Kind == groupKind:
			return InReplica(owner.UID, place.Copy).value
		}
		return InReplica(owner.UID, place.Replica).value
	}),
	indexSet: childIndex(func(child metav1.Object, place expand.Place) string {
		return InSet(child.GetNamespace(), place.Set).value
	}),
	indexGang: childIndex(func(child metav1.Object, _ expand.Place) string {
		if gang := child.GetLabels()[grovev1.LabelPodGang]; gang != "" {
			return InGang(child.GetNamespace(), gang).value
		}
		return ""
	}),
}

// only returns one index, and the one that all kinds of children need.
func only(index string) cache.Indexers {
	return cache.Indexers{index: childIndexers[index], indexOrphan: indexOrphans}
}

func childIndex(value func(metav1.Object, expand.Place) string) cache.IndexFunc {
	return func(obj any) ([]string, error) {
		child := obj.(metav1.Object)
		if place, ok := expand.PlaceOf(child); ok {
			if value := value(child, place); value != "" {
				return []string{value}, nil
			}
		}
		return nil, nil
	}
}
