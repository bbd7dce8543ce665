package manager

import (
	"os"
	"runtime/debug"
)

// gcPercent is a third of Go's default. The heap is mostly caches, and a controller is idle
// most of the time: it holds its memory all day, and collects only in a rush.
const gcPercent = 33

// tuneCollector leaves the last word to whoever sets GOGC.
func tuneCollector() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
}
