// Startgate is the init container that holds a pod until the cliques before it are Ready.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"coppice.dev/coppice/internal/version"
	"coppice.dev/coppice/internal/workload/startgate"
)

const pollInterval = 100 * time.Millisecond

func main() {
	file := flag.String("file", startgate.Path, "the downward-API `file` that says when to start")
	showVersion := flag.Bool("version", false, "print the version and exit")
	flag.Parse()
	if *showVersion {
		fmt.Println(version.String())
		return
	}

	// As a container's first process, this one has no default action for SIGTERM.
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	err := wait(ctx, *file, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "startgate:", err)
		os.Exit(1)
	}
}

// wait returns nil once the file says Open, and logs each new thing that it says.
// It polls, because the kubelet replaces the file's directory rather than the file.
func wait(ctx context.Context, path string, log io.Writer) error {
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
		if value == startgate.Open {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("stopped before the gate opened: %w", context.Cause(ctx))
		case <-time.After(pollInterval):
		}
	}
}
