package startgate

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
)

const (
	// Name is the name of the init container and of its volume.
	Name = "coppice-startgate"
	// Dir is where the volume is mounted.
	Dir = "/var/run/coppice"
	// File is the annotation's name in the volume.
	File = "start-gate"
	// Path is the annotation's name in the container.
	Path = Dir + "/" + File
	// Open is the value that lets a pod start.
	Open = "open"
)

const (
	pollInterval = 100 * time.Millisecond
	// maxNamed keeps a pod with many parents from being rewritten for each of them.
	maxNamed = 5
)

// Value returns the annotation of a pod that still waits for these cliques.
func Value(awaited []string) string {
	if len(awaited) == 0 {
		return Open
	}
	value := "waiting for " + strings.Join(awaited[:min(len(awaited), maxNamed)], ", ")
	if len(awaited) > maxNamed {
		value += " and more"
	}
	return value
}

// Wait returns nil once the file says Open, and logs each new thing that it says.
// It polls, because the kubelet replaces the file's directory rather than the file.
func Wait(ctx context.Context, path string, log io.Writer) error {
	var said string
	for {
		content, err := os.ReadFile(path)
		value := strings.TrimSpace(string(content))
		if err != nil {
			// Exiting would cost the pod a restart's back-off.
			value = err.Error()
		}
		if value != said {
			fmt.Fprintln(log, value)
			said = value
		}
		if value == Open {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("stopped before the gate opened: %w", context.Cause(ctx))
		case <-time.After(pollInterval):
		}
	}
}
