package status

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"coppice.dev/coppice/internal/scheduler/placement"
	"coppice.dev/coppice/pkg/podgang"
)

func TestNominationsDoNotQueueBehindExplanations(t *testing.T) {
	r, key := NewReporter(t.Context(), nil, nil), podgang.Key{Name: "g"}
	pods := []*corev1.Pod{{ObjectMeta: metav1.ObjectMeta{Name: "first"}}, {ObjectMeta: metav1.ObjectMeta{Name: "p"}}}
	hasPod := func(l lane) bool {
		var queued []subject
		for l.Len() > 0 {
			s, _ := l.Get()
			l.Done(s)
			queued = append(queued, s)
		}
		return slices.Contains(queued, subject{key, "p"})
	}
	for _, step := range []struct {
		name, reason, node string
		atOnce             bool
	}{
		{"a reason", "InsufficientCapacity", "", false},
		{"a nomination", "Preempting", "a", true},
		{"another node", "Preempting", "b", true},
		{"its withdrawal", "InsufficientCapacity", "", true},
		{"another reason", "Fragmented", "", false},
	} {
		next := Report{Lack: podgang.Lack{Reason: podgang.Reason(step.reason)}, Pods: pods}
		if step.node != "" {
			next.Nominations = []placement.Assignment{{Pod: "p", Node: step.node}}
		}
		r.Set(key, next)
		if fast, slow := hasPod(r.gangs), hasPod(r.pods); fast != step.atOnce || slow == step.atOnce {
			t.Errorf("%s: in the gangs' lane: %t, in the pods': %t", step.name, fast, slow)
		}
	}
}
