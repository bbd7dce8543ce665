package manager

import (
	"runtime/debug"
	"testing"
)

func TestGOGCOverridesOurDefault(t *testing.T) {
	const atStart = 123
	for variable, want := range map[string]int{"": gcPercent, "123": atStart} {
		t.Setenv("GOGC", variable)
		original := debug.SetGCPercent(atStart)
		tuneCollector()
		if got := debug.SetGCPercent(original); got != want {
			t.Errorf("with GOGC=%q the percentage is %d, want %d", variable, got, want)
		}
	}
}
