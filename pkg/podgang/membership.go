package podgang

import (
	"cmp"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	coscheduling "sigs.k8s.io/scheduler-plugins/apis/scheduling/v1alpha1"

	grove "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
)

// The sources, in the order in which they decide a pod's gang.
const (
	// SourcePodGang is the PodGang of scheduler.grove.io.
	SourcePodGang Source = "PodGang"
	// SourceNativePodGroup is Kubernetes' own PodGroup.
	SourceNativePodGroup Source = "PodGroup.scheduling.k8s.io"
	// SourcePodGroup is the PodGroup of scheduler-plugins.
	SourcePodGroup Source = "PodGroup.scheduling.x-k8s.io"
	// SourceLabel is the pods of one value of [LabelGang].
	SourceLabel Source = "gang"
	// SourceLeaderWorkerSet is one group of a LeaderWorkerSet.
	SourceLeaderWorkerSet Source = "LeaderWorkerSet group"
	// SourceOwner is the annotated pods of one owner, or a bare annotated pod.
	SourceOwner Source = "owner"
	// SourcePod is a pod that is in no other gang, and so is a gang of one.
	SourcePod Source = "pod"
)

// NamedBy returns the gang that a pod says it is in. A pod that names none may
// still be listed by a PodGang.
func NamedBy(pod *corev1.Pod) (Key, bool) {
	key := Key{Namespace: pod.Namespace}
	var native string
	if pod.Spec.SchedulingGroup != nil {
		native = ptr.Deref(pod.Spec.SchedulingGroup.PodGroupName, "")
	}
	switch labels := pod.Labels; {
	case labels[grove.LabelPodGang] != "":
		key.Source, key.Name = SourcePodGang, labels[grove.LabelPodGang]
	case native != "":
		key.Source, key.Name = SourceNativePodGroup, native
	case labels[coscheduling.PodGroupLabel] != "":
		key.Source, key.Name = SourcePodGroup, labels[coscheduling.PodGroupLabel]
	case labels[LabelGang] != "":
		key.Source, key.Name = SourceLabel, labels[LabelGang]
	case labels[lwsName] != "":
		// While a group is replaced, its old pods must not count for the new.
		key.Source, key.Instance = SourceLeaderWorkerSet, labels[lwsRevision]
		key.Name = labels[lwsName] + "-" + cmp.Or(labels[lwsGroupIndex], labels[lwsGroupKey])
	case isAnnotated(pod):
		key.Source = SourceOwner
		key.Name, key.Instance = ownerOf(pod)
	}
	return key, key.Source != ""
}

// ownerOf names a pod's owner, and tells it from an earlier one of that name.
// A Deployment's pods are one gang across its ReplicaSets: a rolling update
// brings new pods a few at a time, and they could never make a gang of their own.
func ownerOf(pod *corev1.Pod) (name, instance string) {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return pod.Name, string(pod.UID)
	}
	if deployment, ok := strings.CutSuffix(owner.Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]); ok && owner.Kind == "ReplicaSet" {
		return deployment, "Deployment"
	}
	return owner.Name, string(owner.UID)
}
