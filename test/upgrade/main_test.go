// Package upgrade tests that what the last release stored is taken over whole, with nothing restarted.
//
// Run it with `make test-upgrade`. The last release has to accept all that is in testdata.
package upgrade

import (
	"context"
	"flag"
	"fmt"
	"os"
	"testing"

	"coppice.dev/coppice/test/harness"
)

var released = flag.String("released", "", "run these tests, with the last release's programs in this `directory`")

func TestMain(m *testing.M) {
	flag.Parse()
	if *released == "" {
		fmt.Println("Skipping the upgrade test: `make test-upgrade` runs it")
		return
	}
	if err := harness.Build(context.Background(), "sandbox", "scheduler", "controller", "kubectl-coppice"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	m.Run()
}
