package adapter

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	schedcache "k8s.io/kubernetes/pkg/scheduler/backend/cache"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// SnapshotOf returns the snapshot that a profile's filters read, in a form that can be updated and tried out on.
func SnapshotOf(handle fwk.Handle) (*schedcache.Snapshot, error) {
	snapshot, ok := handle.SnapshotSharedLister().(*schedcache.Snapshot)
	if !ok {
		return nil, fmt.Errorf("the planner needs the scheduler's own snapshot, got %T", handle.SnapshotSharedLister())
	}
	return snapshot, nil
}

// Vacate takes a pod off its node in a snapshot. It returns a function that puts it back, or nil if it was not there.
// The node keeps its generation, by which the cache tells which nodes the snapshot lacks.
func Vacate(logger klog.Logger, snapshot *schedcache.Snapshot, pod *corev1.Pod) (restore func()) {
	found, _ := snapshot.Get(pod.Spec.NodeName)
	node, ok := found.(*framework.NodeInfo)
	if !ok {
		return nil
	}
	i := slices.IndexFunc(node.Pods, func(info fwk.PodInfo) bool { return info.GetPod().UID == pod.UID })
	if i < 0 {
		return nil
	}
	info, generation := node.Pods[i], node.Generation
	err := node.RemovePod(logger, info.GetPod())
	if node.Generation = generation; err != nil {
		return nil
	}
	return func() {
		generation := node.Generation
		node.AddPodInfo(info)
		node.Generation = generation
	}
}
