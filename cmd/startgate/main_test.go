package main

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"coppice.dev/coppice/internal/workload/startgate"
)

type lineWriter chan string

func (w lineWriter) Write(line []byte) (int, error) {
	w <- strings.TrimSpace(string(line))
	return len(line), nil
}

func TestWaitSaysWhomItWaitsForUntilOpen(t *testing.T) {
	path, log, ended := filepath.Join(t.TempDir(), startgate.File), make(lineWriter), make(chan error)
	go func() { ended <- wait(t.Context(), path, log) }()
	if line := <-log; !strings.Contains(line, "no such file") {
		t.Errorf("with no file it says %q", line)
	}
	for _, step := range []struct {
		awaited []string
		want    string
	}{
		{strings.Fields("a b c d e f"), "waiting for a, b, c, d, e and more"},
		{[]string{startgate.Open}, "waiting for open"},
		{nil, "open"},
	} {
		// The kubelet, too, swaps the content in one step.
		if err := errors.Join(os.WriteFile(path+".new", []byte(startgate.Value(step.awaited)), 0o600), os.Rename(path+".new", path)); err != nil {
			t.Fatal(err)
		}
		select {
		case line := <-log:
			if line != step.want {
				t.Errorf("it says %q, want %q", line, step.want)
			}
		case err := <-ended:
			t.Fatalf("it ended with %v before %q", err, step.want)
		}
	}
	if err := <-ended; err != nil {
		t.Error(err)
	}
}

func TestWaitFailsIfStoppedEarly(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := wait(ctx, os.DevNull, io.Discard); !errors.Is(err, context.Canceled) {
		t.Errorf("an empty file ended the wait with %v", err)
	}
}
