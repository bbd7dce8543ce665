// Package e2e tests Coppice's binaries and manifests on a real API server.
package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"coppice.dev/coppice/test/harness"
)

// cluster is shared by all tests. It has no nodes but those of their pools.
var cluster *harness.Cluster

var without = flag.String("without", "", "leave `scheduler,controller` (either or both) unbuilt and out of the shared cluster")

func TestMain(m *testing.M) {
	flag.Parse()
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) error {
	ctx := context.Background()
	commands := slices.DeleteFunc([]string{"sandbox", "scheduler", "controller", "kubectl-coppice"}, func(name string) bool {
		return slices.Contains(strings.Split(*without, ","), name)
	})
	if err := harness.Build(ctx, commands...); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "coppice-e2e-")
	if err != nil {
		return err
	}
	if cluster, err = harness.Start(ctx, dir, "--without="+*without); err != nil {
		return err
	}
	if m.Run() != 0 {
		return errors.Join(fmt.Errorf("the shared cluster's logs are in %s", dir), cluster.Stop())
	}
	return errors.Join(cluster.Stop(), os.RemoveAll(dir))
}
