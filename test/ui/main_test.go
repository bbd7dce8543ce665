// Package ui tests the Control Center's page in headless Chromium, on real sandboxes.
//
// Run it with `make test-ui`. The browser is $CHROMIUM, or else the first on PATH.
package ui

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"coppice.dev/coppice/test/harness"
)

var (
	asked = flag.Bool("browser", false, "run these tests, which need Chromium")
	shots = flag.String("shots", "", "leave screenshots in this `directory`")

	browserPath string
)

func TestMain(m *testing.M) {
	flag.Parse()
	if !*asked {
		fmt.Println("Skipping the browser tests: `make test-ui` runs them")
		return
	}
	var err error
	if browserPath, err = findBrowser(); err == nil {
		err = harness.Build(context.Background(), "sandbox", "scheduler", "controller", "kubectl-coppice")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	m.Run()
}

func findBrowser() (string, error) {
	if path := os.Getenv("CHROMIUM"); path != "" {
		return exec.LookPath(path)
	}
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("there is no Chromium on PATH: install it, or set CHROMIUM to the browser's path")
}
