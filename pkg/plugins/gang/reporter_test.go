package gang

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"coppice.dev/coppice/pkg/podgang"
)

// idleReporter queues what it is told, and writes nothing.
func idleReporter(t *testing.T) *reporter {
	r := newReporter(nil, nil, nil)
	for _, l := range []lane{r.gangs, r.pods, r.rewordings} {
		t.Cleanup(l.ShutDown)
	}
	return r
}

func TestNominationsDoNotQueueBehindExplanations(t *testing.T) {
	r, key := idleReporter(t), podgang.Key{Name: "g"}
	pods := []*corev1.Pod{{ObjectMeta: metav1.ObjectMeta{Name: "p"}}}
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
		{"a nomination", reasonPreempting, "a", true},
		{"another node", reasonPreempting, "b", true},
		{"its withdrawal", "InsufficientCapacity", "", true},
		{"another reason", "Fragmented", "", false},
	} {
		next := report{verdict: verdict{reason: step.reason}, pods: pods}
		if step.node != "" {
			next.nominations = map[string]string{"p": step.node}
		}
		r.set(key, next)
		if fast, slow := hasPod(r.gangs), hasPod(r.pods); fast != step.atOnce || slow == step.atOnce {
			t.Errorf("%s: in the gangs' lane: %t, in the pods': %t", step.name, fast, slow)
		}
	}
}
