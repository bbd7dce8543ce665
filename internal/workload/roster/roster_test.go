package roster

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
)

func TestState(t *testing.T) {
	holds := func(conditionType corev1.PodConditionType) []corev1.PodCondition {
		return []corev1.PodCondition{{Type: conditionType, Status: corev1.ConditionTrue}}
	}
	exited := func(code int32) corev1.ContainerState {
		return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code}}
	}
	type containers = []corev1.ContainerStatus
	for name, c := range map[string]struct {
		policy corev1.RestartPolicy
		status corev1.PodStatus
		want   State
	}{
		"pulling its image":     {"Always", corev1.PodStatus{ContainerStatuses: containers{{}}}, Starting},
		"init passed on retry":  {"Always", corev1.PodStatus{InitContainerStatuses: containers{{State: exited(0), LastTerminationState: exited(1)}}}, Starting},
		"crashing":              {"Always", corev1.PodStatus{ContainerStatuses: containers{{LastTerminationState: exited(1)}}}, Unhealthy},
		"started, not ready":    {"Always", corev1.PodStatus{ContainerStatuses: containers{{Started: new(true)}}}, Unhealthy},
		"ready after a crash":   {"Always", corev1.PodStatus{Conditions: holds("Ready"), ContainerStatuses: containers{{LastTerminationState: exited(1)}}}, Ready},
		"a server that failed":  {"Always", corev1.PodStatus{Phase: "Failed"}, Lost},
		"a server that exits 0": {"Always", corev1.PodStatus{Phase: "Succeeded"}, Lost},
		"0 at a node shutdown":  {"OnFailure", corev1.PodStatus{Phase: "Succeeded", Reason: "Terminated", Conditions: holds("DisruptionTarget")}, Lost},
		"a job that failed":     {"Never", corev1.PodStatus{Phase: "Failed"}, Failed},
		"a job out of time":     {"Never", corev1.PodStatus{Phase: "Failed", Reason: "DeadlineExceeded"}, Failed},
		"a job that finished":   {"OnFailure", corev1.PodStatus{Phase: "Succeeded"}, Succeeded},
		"a job the node denied": {"Never", corev1.PodStatus{Phase: "Failed", Reason: "OutOfcpu"}, Lost},
		"a disrupted job":       {"Never", corev1.PodStatus{Phase: "Failed", Conditions: holds("DisruptionTarget")}, Lost},
	} {
		if got := Condense(&corev1.Pod{Spec: corev1.PodSpec{RestartPolicy: c.policy}, Status: c.status}).State; got != c.want {
			t.Errorf("%s: state %d, want %d", name, got, c.want)
		}
	}
}

// From any mess, members and vacancies make up 0..n-1 exactly, every live pod is
// accounted for, and no index gives up its only Ready pod.
func TestTakeRestoresIndices(t *testing.T) {
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		size := random.IntN(6)
		var pods, live []*Pod
		for i := range random.IntN(10) {
			pod := &Pod{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(i)}, Index: random.IntN(8) - 1, State: State(random.IntN(int(Lost) + 1))}
			if pods = append(pods, pod); random.IntN(5) == 0 {
				pod.DeletionTimestamp = &metav1.Time{}
			} else {
				live = append(live, pod)
			}
		}

		r := Take(&grovev1.PodClique{Spec: grovev1.PodCliqueSpec{Replicas: int32(size)}}, pods)
		holders := make([]int, size)
		for index := range r.Vacant() {
			holders[index]++
		}
		for _, pod := range r.Members {
			holders[pod.Index]++
		}
		if slices.ContainsFunc(holders, func(n int) bool { return n != 1 }) || len(r.Members)+len(r.Lost)+len(r.Surplus) != len(live) {
			t.Fatalf("seed %d: %d live pods became %+v, and indices have %v holders", seed, len(live), r, holders)
		}
		for _, pod := range live {
			kept := slices.ContainsFunc(r.Members, func(m *Pod) bool { return m.Index == pod.Index && m.State == Ready })
			if pod.State == Ready && pod.Index >= 0 && pod.Index < size && !kept {
				t.Fatalf("seed %d: index %d lost its Ready pod", seed, pod.Index)
			}
		}
	}
}
