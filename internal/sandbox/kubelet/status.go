package kubelet

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"coppice.dev/coppice/internal/sandbox/fleet"
)

const exitOnSIGTERM = 143

// stagedStatus is the status of an admitted pod, as its annotation has it.
func stagedStatus(pod *corev1.Pod, address string) *corev1.PodStatus {
	var status *corev1.PodStatus
	switch state := fleet.StateOf(pod); {
	case state == fleet.Failed:
		status = exitedStatus(pod, 1)
	case heldByGate(pod):
		status = gatedStatus(pod)
	case state == fleet.Succeeded:
		status = exitedStatus(pod, 0)
	default:
		status = runningStatus(pod, state != fleet.Unready)
	}
	status.PodIP, status.PodIPs = address, []corev1.PodIP{{IP: address}}
	return status
}

func runningStatus(pod *corev1.Pod, ready bool) *corev1.PodStatus {
	status := initializedStatus(pod)
	status.Phase = corev1.PodRunning
	setContainers(status, pod, corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: *status.StartTime}}, ready)
	setCondition(status, corev1.PodReadyToStartContainers, true, "")
	setCondition(status, corev1.ContainersReady, ready, "ContainersNotReady")
	if ready {
		setCondition(status, corev1.PodReady, readinessGatesOpen(pod), "ReadinessGatesNotReady")
	} else {
		setCondition(status, corev1.PodReady, false, "ContainersNotReady")
	}
	return status
}

func exitedStatus(pod *corev1.Pod, code int32) *corev1.PodStatus {
	status := initializedStatus(pod)
	reason := "PodCompleted"
	status.Phase = corev1.PodSucceeded
	if code != 0 {
		status.Phase, reason = corev1.PodFailed, "PodFailed"
	}
	setContainers(status, pod, exited(code, *status.StartTime, metav1.Now()), false)
	setCondition(status, corev1.PodReadyToStartContainers, false, "")
	setCondition(status, corev1.ContainersReady, false, reason)
	setCondition(status, corev1.PodReady, false, reason)
	return status
}

func rejectedStatus(pod *corev1.Pod, why *refusal) *corev1.PodStatus {
	status := pod.Status.DeepCopy()
	status.Phase, status.Reason, status.Message = corev1.PodFailed, why.reason, "Pod was rejected: "+why.message
	return status
}

// unreachableStatus is what the control plane makes of a pod on a silent node:
// not ready, and otherwise as last reported.
func unreachableStatus(pod *corev1.Pod) *corev1.PodStatus {
	status := pod.Status.DeepCopy()
	if podutil.IsPodReady(pod) {
		setCondition(status, corev1.PodReady, false, "NodeNotReady")
	}
	return status
}

// startedStatus is what all pods have in common once they are admitted.
func startedStatus(pod *corev1.Pod) *corev1.PodStatus {
	status := pod.Status.DeepCopy()
	status.ObservedGeneration = pod.Generation
	if status.StartTime == nil {
		status.StartTime = new(metav1.Now())
	}
	setCondition(status, corev1.PodScheduled, true, "")
	return status
}

func initializedStatus(pod *corev1.Pod) *corev1.PodStatus {
	status := startedStatus(pod)
	setCondition(status, corev1.PodInitialized, true, "")
	return status
}

// setContainers puts the containers and sidecars in the given state. Other init
// containers have completed.
func setContainers(status *corev1.PodStatus, pod *corev1.Pod, state corev1.ContainerState, ready bool) {
	status.InitContainerStatuses, status.ContainerStatuses = nil, nil
	for i := range pod.Spec.InitContainers {
		container := &pod.Spec.InitContainers[i]
		reported := containerStatus(container, exited(0, *status.StartTime, *status.StartTime), true)
		if podutil.IsRestartableInitContainer(container) {
			reported = containerStatus(container, state, ready)
		}
		status.InitContainerStatuses = append(status.InitContainerStatuses, reported)
	}
	for i := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, containerStatus(&pod.Spec.Containers[i], state, ready))
	}
}

func containerStatus(container *corev1.Container, state corev1.ContainerState, ready bool) corev1.ContainerStatus {
	return corev1.ContainerStatus{Name: container.Name, Image: container.Image, State: state, Ready: ready, Started: new(state.Running != nil)}
}

func exited(code int32, started, finished metav1.Time) corev1.ContainerState {
	reason := "Completed"
	if code != 0 {
		reason = "Error"
	}
	return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code, Reason: reason, StartedAt: started, FinishedAt: finished}}
}

func readinessGatesOpen(pod *corev1.Pod) bool {
	for _, gate := range pod.Spec.ReadinessGates {
		if _, condition := podutil.GetPodCondition(&pod.Status, gate.ConditionType); condition == nil || condition.Status != corev1.ConditionTrue {
			return false
		}
	}
	return true
}

func setCondition(status *corev1.PodStatus, conditionType corev1.PodConditionType, holds bool, whyNot string) {
	condition := corev1.PodCondition{Type: conditionType, Status: corev1.ConditionTrue}
	if !holds {
		condition.Status, condition.Reason = corev1.ConditionFalse, whyNot
	}
	podutil.UpdatePodCondition(status, &condition)
}
