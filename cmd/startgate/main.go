// Startgate is the init container that holds a pod until the cliques before it are Ready.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"coppice.dev/coppice/internal/version"
	"coppice.dev/coppice/internal/workload/startgate"
)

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
	err := startgate.Wait(ctx, *file, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "startgate:", err)
		os.Exit(1)
	}
}
