package box

import (
	"testing"
	"time"
)

func TestTheBaselineReturnsAfterAWholeCooldown(t *testing.T) {
	var l latch
	var got []byte
	for second, tick := range "..T...T.T....T" {
		got = append(got, '-')
		if l.tick(time.Unix(int64(second), 0), tick == 'T', 2*time.Second) {
			got[second] = '#'
		}
	}
	if want := "--###-#####--#"; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAResourceThatNeverSettlesIsSlowedDown(t *testing.T) {
	var m memo
	now := time.Unix(0, 0)
	passes := 0
	for ; now.Before(time.Unix(600, 0)); passes++ {
		m.record(now, true, nil)
		now = now.Add(time.Millisecond + m.pause(now, 30*time.Second))
	}
	if passes < 40 || passes > 50 {
		t.Errorf("%d passes in ten minutes, want about twenty at once and then one a resync", passes)
	}
	if m.record(now, false, nil); m.pause(now, time.Minute) > 0 {
		t.Error("it is still slowed down after it has settled")
	}
}

func TestAWarningIsNewsOnlyWhenItBegins(t *testing.T) {
	var m memo
	a, b := warning{"A", "a"}, warning{"B", "b"}
	for i, step := range []struct {
		warnings []warning
		news     int
	}{{[]warning{a}, 1}, {[]warning{a, b}, 1}, {[]warning{b}, 0}, {[]warning{a, b}, 1}} {
		if got := m.record(time.Time{}, false, step.warnings); len(got) != step.news {
			t.Errorf("pass %d: got %v", i, got)
		}
	}
}
