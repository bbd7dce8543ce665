package kubelet

import (
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/fieldpath"

	"coppice.dev/coppice/internal/workload/startgate"
)

func gateIndex(pod *corev1.Pod) int {
	return slices.IndexFunc(pod.Spec.InitContainers, func(c corev1.Container) bool { return c.Name == startgate.Name })
}

// heldByGate reports whether cmd/startgate would still be running in a pod.
func heldByGate(pod *corev1.Pod) bool {
	i := gateIndex(pod)
	return i >= 0 && pod.Status.Phase == corev1.PodPending && readFile(pod, &pod.Spec.InitContainers[i], startgate.Path) != startgate.Open
}

// readFile follows a container's mounts to a downward-API file, so that a gate that is
// wired wrongly stays shut here as it would on a real node.
func readFile(pod *corev1.Pod, container *corev1.Container, file string) string {
	for _, mount := range container.VolumeMounts {
		i := slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name && v.DownwardAPI != nil })
		if i < 0 {
			continue
		}
		for _, item := range pod.Spec.Volumes[i].DownwardAPI.Items {
			if item.FieldRef == nil || path.Join(mount.MountPath, item.Path) != file {
				continue
			}
			if content, err := fieldpath.ExtractFieldPathAsString(pod, item.FieldRef.FieldPath); err == nil {
				return content
			}
		}
	}
	return ""
}

// gatedStatus is the status of a pod whose start gate is running.
func gatedStatus(pod *corev1.Pod) *corev1.PodStatus {
	status, gate := startedStatus(pod), gateIndex(pod)
	running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: *status.StartTime}}
	waiting := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "PodInitializing"}}
	setContainers(status, pod, running, true)
	status.InitContainerStatuses[gate] = containerStatus(&pod.Spec.InitContainers[gate], running, false)
	for i := gate + 1; i < len(pod.Spec.InitContainers); i++ {
		status.InitContainerStatuses[i] = containerStatus(&pod.Spec.InitContainers[i], waiting, false)
	}
	for i := range pod.Spec.Containers {
		status.ContainerStatuses[i] = containerStatus(&pod.Spec.Containers[i], waiting, false)
	}
	setCondition(status, corev1.PodReadyToStartContainers, true, "")
	setCondition(status, corev1.PodInitialized, false, "ContainersNotInitialized")
	setCondition(status, corev1.ContainersReady, false, "ContainersNotReady")
	setCondition(status, corev1.PodReady, false, "ContainersNotReady")
	return status
}
