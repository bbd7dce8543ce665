package renderlimit

import (
	"encoding/json"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// Subcommand is the child's only argument. A program that has a Guard must answer it with Serve.
	Subcommand = "check-charts"
	// greeting ends whatever the program has printed on its way to Serve.
	greeting        = "ready to check charts\n"
	exitOutOfMemory = 3
)

// Serve runs a Guard's jobs until its input ends. It exits the process if one takes too much memory.
func Serve() error {
	debug.SetMemoryLimit(maxMemory * 3 / 4) // Garbage does not count.
	go watch(os.Getppid())
	_, err := os.Stdout.WriteString(greeting)
	for jobs, answers := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout); err == nil && jobs.More(); {
		var j job
		if err = jobs.Decode(&j); err == nil {
			err = answers.Encode(j.run())
		}
	}
	return err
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
