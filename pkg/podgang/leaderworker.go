package podgang

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// What LeaderWorkerSet puts on its pods.
const (
	lwsName        = "leaderworkerset.sigs.k8s.io/name"
	lwsGroupIndex  = "leaderworkerset.sigs.k8s.io/group-index"
	lwsGroupKey    = "leaderworkerset.sigs.k8s.io/group-key"
	lwsWorkerIndex = "leaderworkerset.sigs.k8s.io/worker-index"
	lwsRevision    = "leaderworkerset.sigs.k8s.io/template-revision-hash"
	lwsSize        = "leaderworkerset.sigs.k8s.io/size"
	lwsExclusive   = "leaderworkerset.sigs.k8s.io/exclusive-topology"
)

// LeaderWorkerSetOf returns the name of the LeaderWorkerSet that made a pod, or "".
func LeaderWorkerSetOf(pod *corev1.Pod) string { return pod.Labels[lwsName] }

// FromLeaderWorkerSet reads one group of a LeaderWorkerSet from its pods.
//
// With the start-up policy LeaderReady, which leaderFirst stands for, or with an
// exclusive topology, the workers are not made until the leader is placed. The
// leader then goes alone, and the workers follow it all together.
func FromLeaderWorkerSet(key Key, members []*corev1.Pod, leaderFirst bool, levels Levels) (*Gang, error) {
	gang, err := oneRole(key, nil, members, levels)
	if err != nil {
		return nil, err
	}
	size, _, err := annotation(lwsSize, nil, members)
	if err != nil {
		return nil, err
	}
	for _, pod := range members {
		size = cmp.Or(size, pod.Labels[lwsSize])
		leaderFirst = leaderFirst || metav1.HasAnnotation(pod.ObjectMeta, lwsExclusive)
	}
	if gang.Root.Min, err = count(lwsSize, size); err != nil {
		return nil, err
	}
	if leaderFirst && !slices.ContainsFunc(members, func(pod *corev1.Pod) bool { return pod.Labels[lwsWorkerIndex] != "0" }) {
		gang.Root.Min = 1
	}
	return gang, nil
}
