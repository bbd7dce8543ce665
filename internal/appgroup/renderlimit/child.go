package renderlimit

import (
	"encoding/json"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	childVariable   = "COPPICE_CHART_CELL"
	exitOutOfMemory = 3
)

// The child never reaches main, so programs that embed the controller need no hook for it.
func init() {
	if os.Getenv(childVariable) == "" {
		return
	}
	debug.SetMemoryLimit(maxMemory * 3 / 4) // Garbage does not count.
	go watch(os.Getppid())
	for jobs, answers := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout); ; {
		var j job
		if jobs.Decode(&j) != nil || answers.Encode(j.run()) != nil {
			os.Exit(0)
		}
	}
}

// watch ends the process when it is over its memory or has lost its parent. It sees a
// huge allocation as soon as that is mapped, and so before much of it has been filled.
func watch(parent int) {
	held := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	for range time.Tick(2 * time.Millisecond) {
		if metrics.Read(held); held[0].Value.Uint64()-held[1].Value.Uint64() > maxMemory || os.Getppid() != parent {
			os.Exit(exitOutOfMemory)
		}
	}
}
