package podgang_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"coppice.dev/coppice/pkg/podgang"
)

func TestRecordOf(t *testing.T) {
	noon := time.Date(2026, time.January, 1, 12, 0, 0, 1, time.UTC)
	full := podgang.Record{
		Reason: podgang.Fragmented, Hint: podgang.RefusedNodes, Claim: "c", Sentence: `"a" <b>`, Since: noon, Repair: true, BarredUntil: noon.Add(time.Hour),
		Position: podgang.Position{Place: 1, ExpectedStart: noon.Add(time.Minute)}, Nodes: []string{"n"},
	}
	stored := func(message string) corev1.PodCondition {
		return corev1.PodCondition{Type: "coppice.dev/Queued", Reason: "Reserved", Message: message}
	}
	for name, test := range map[string]struct {
		condition corev1.PodCondition
		node      string
		want      podgang.Record
	}{
		"all of it comes back":      {condition: full.Condition(), want: full},
		"a later version's fields":  {condition: stored(`{"place":3,"new":true}`), want: podgang.Record{Reason: podgang.Reserved, Position: podgang.Position{Place: 3}}},
		"a bound pod has none":      {condition: full.Condition(), node: "n"},
		"one that is damaged":       {condition: stored(`{"place":3,"since":1}`)},
		"another condition is none": {condition: corev1.PodCondition{Type: corev1.PodScheduled, Message: "{}"}},
	} {
		got, found := podgang.RecordOf(&corev1.Pod{Spec: corev1.PodSpec{NodeName: test.node}, Status: corev1.PodStatus{Conditions: []corev1.PodCondition{test.condition}}})
		if diff := cmp.Diff(test.want, got); diff != "" || found != (test.want.Reason != "") {
			t.Errorf("%s: found %t (-want +got):\n%s", name, found, diff)
		}
	}
}

func TestPositionMessage(t *testing.T) {
	start := time.Date(2026, time.January, 1, 13, 0, 0, 0, time.FixedZone("", 3600))
	for position, want := range map[podgang.Position]string{
		{}:                               "",
		{Place: 1, ExpectedStart: start}: "it is first in line, and is expected to start by 2026-01-01T12:00:00Z",
		{Place: podgang.ExactPlaces}:     "it is number 10 in line",
		{Place: 20}:                      "it is among the first 20 in line",
	} {
		if got := position.Message(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
