package gang

import (
	"container/heap"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"coppice.dev/coppice/pkg/podgang"
)

// queued is a gang that has been due, or up for a retry, for some time.
type queued struct {
	name     string
	priority int32
	round    int
	age      time.Duration
}

func (c queued) gang() *gang {
	return &gang{key: podgang.Key{Name: c.name}, place: place{priority: c.priority, need: needMinimum}, round: c.round, since: time.Now().Add(-c.age)}
}

func nameOrNone(g *gang) string {
	if g == nil {
		return ""
	}
	return g.key.Name
}

func TestWhenARetryGoesWithoutItsRest(t *testing.T) {
	for name, tc := range map[string]struct {
		retry, due queued
		lonerAge   time.Duration
		failures   int // the loner's
		want       string
	}{
		"before a lesser gang that came after the room": {
			retry: queued{name: "retry", priority: 1, age: time.Minute}, due: queued{name: "due", age: time.Second}, want: "retry",
		},
		"before one that came as the room was being noticed": {
			retry: queued{name: "retry", priority: 1}, due: queued{name: "due", age: noticeTime / 2}, want: "retry",
		},
		"not before one that came before the room": {
			retry: queued{name: "retry", priority: 1, age: time.Second}, due: queued{name: "due", age: time.Minute}, want: "due",
		},
		"not before its equal": {
			retry: queued{name: "retry", age: time.Minute}, due: queued{name: "due", age: time.Second}, want: "due",
		},
		"before a lesser pod that came after the room": {
			retry: queued{name: "retry", priority: 1, age: time.Minute}, lonerAge: time.Second, want: "retry",
		},
		"not before one that came before it": {
			retry: queued{name: "retry", priority: 1, age: time.Second}, lonerAge: time.Minute,
		},
		"unless that had failed, and the room woke it": {
			retry: queued{name: "retry", priority: 1, age: time.Second}, lonerAge: time.Minute, failures: 1, want: "retry",
		},
	} {
		t.Run(name, func(t *testing.T) {
			q := &queue{restUntil: time.Now().Add(time.Hour), alarm: time.NewTimer(time.Hour)}
			if tc.lonerAge > 0 {
				loner := &framework.QueuedPodInfo{PodInfo: &framework.PodInfo{Pod: &corev1.Pod{}}}
				loner.Timestamp, loner.Attempts = time.Now().Add(-tc.lonerAge), tc.failures+1
				q.admit(t.Context(), loner)
			}
			retry := tc.retry.gang()
			heap.Push(&q.retries, retry)
			if tc.due.name != "" {
				due := tc.due.gang()
				due.since = retry.since.Add(tc.retry.age - tc.due.age) // however long this test has taken
				heap.Push(&q.due, due)
			}
			if got := nameOrNone(q.mostPressing()); got != tc.want {
				t.Errorf("%q goes next, want %q", got, tc.want)
			}
		})
	}
}

func TestWhenALesserRetryGetsATurn(t *testing.T) {
	const long = time.Hour
	high, low := queued{name: "high", priority: 1, round: 2}, queued{name: "low", round: 1, age: long}
	for name, tc := range map[string]struct {
		retries []queued
		passing time.Duration
		want    string
	}{
		"once it has been passed for long":            {[]queued{high, low}, long, "low"},
		"not when it is first passed":                 {[]queued{high, low}, 0, ""},
		"not if it was others that were passed":       {[]queued{high, {name: "low", round: 1}}, long, ""},
		"not before greater ones have had their turn": {[]queued{{name: "high", priority: 1, round: 1, age: long}, low}, long, ""},
	} {
		t.Run(name, func(t *testing.T) {
			q := &queue{lines: map[string]*line{}}
			if tc.passing > 0 {
				q.passingSince = time.Now().Add(-tc.passing)
			}
			for _, c := range tc.retries {
				g := c.gang()
				g.line = &line{gangs: []*gang{g}}
				heap.Push(&q.retries, g)
			}
			q.shareTurn(high.gang())
			if got := nameOrNone(q.due.first()); got != tc.want {
				t.Errorf("%q is due, want %q", got, tc.want)
			}
		})
	}
}

func TestAGangPlannedForItsReasonDoesNotPassItsLine(t *testing.T) {
	for name, tc := range map[string]struct {
		refreshed, holds bool
		wish             string
		want             string // the gang that gets the room
	}{
		"behind a like gang":           {refreshed: true, wish: "like", want: "first"},
		"planned for another cause":    {wish: "like", want: "second"},
		"with room held for it":        {refreshed: true, holds: true, wish: "like", want: "second"},
		"now that it asks for another": {refreshed: true, wish: "unlike", want: "second"},
	} {
		t.Run(name, func(t *testing.T) {
			q := &queue{lines: map[string]*line{}, asleep: sets.New[*line](), reporter: idleReporter(t)}
			first, second := queued{name: "first", priority: 1}.gang(), queued{name: "second"}.gang()
			for _, g := range []*gang{first, second} {
				q.wait(g, "like", verdict{})
			}
			if tc.refreshed {
				second.refreshAt = time.Now()
			}
			if tc.holds {
				second.hold = &hold{}
			}
			next := second
			if q.keepsItsPlace(second, func() string { return tc.wish }) {
				next = q.retries.first()
			}
			if got := nameOrNone(next); got != tc.want || second.line != first.line {
				t.Errorf("%q gets the room, want %q; they share a line: %t", got, tc.want, second.line == first.line)
			}
		})
	}
}

func TestWhoIsRetriedWhenMoreRoomComesInARound(t *testing.T) {
	for name, tc := range map[string]struct {
		roundAge time.Duration
		want     string
	}{
		"the oldest again, if the round has just begun": {-time.Hour, "older"}, // however long this test takes
		"the next, if it has waited for its turn":       {time.Hour, "younger"},
	} {
		t.Run(name, func(t *testing.T) {
			q := &queue{lines: map[string]*line{}, asleep: sets.New[*line](), reporter: idleReporter(t)}
			older, younger := queued{name: "older"}.gang(), queued{name: "younger"}.gang()
			younger.arrival = 1
			q.wait(older, "", verdict{})
			q.wait(younger, "", verdict{})
			q.untried = roomFreed
			q.wake()

			q.retries.remove(older)
			q.wait(older, "", verdict{})
			q.untried, q.roundBegan = roomFreed, time.Now().Add(-tc.roundAge)
			q.wake()
			if got := nameOrNone(q.retries.first()); got != tc.want {
				t.Errorf("%q is next, want %q", got, tc.want)
			}
		})
	}
}
