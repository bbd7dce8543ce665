// Package katalog measures what many operators with many resources cost the controller
// and the API server, while they settle and afterwards. docs/performance.md describes the method.
package katalog

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"

	"coppice.dev/coppice/test/bench/meter"
	"coppice.dev/coppice/test/harness"
)

// Options say what to measure.
type Options struct {
	// Resources are spread evenly over Kinds, each with a CRD and an operator.
	Kinds, Resources int
	// Runs is how often everything is measured.
	Runs int
	// HeapProfile, if not empty, names a file for the controller's profile at the end.
	HeapProfile string
}

// DefaultOptions are the sizes that the targets are meant for.
func DefaultOptions() Options { return Options{Kinds: 15, Resources: 1000, Runs: 1} }

// Validate reports options that are out of range.
func (o Options) Validate() error {
	if o.Kinds < 1 || o.Resources < o.Kinds || o.Runs < 1 {
		return fmt.Errorf("%d CRDs, %d resources and %d runs: give at least a CRD, a resource for each, and a run", o.Kinds, o.Resources, o.Runs)
	}
	return nil
}

// Run measures, prints the figures, and returns an error if one misses its target.
func Run(ctx context.Context, out io.Writer, options Options) error {
	if err := options.Validate(); err != nil {
		return err
	}
	fmt.Fprintf(out, "%d resources of %d CRDs, each with a Deployment, a Service and a ConfigMap, beside the built-in controllers.\n\n",
		options.Resources, options.Kinds)
	if runtime.GOOS != "linux" {
		fmt.Fprint(out, "CPU and resident memory are measured on Linux only.\n\n")
	}
	r := report{Options: options}
	for range options.Runs {
		t := &trial{Options: options, out: out}
		fmt.Fprintln(out, "starting a sandbox")
		if err := meter.OnFreshCluster(ctx, t.startSandbox, func(cluster *harness.Cluster) error { return t.run(ctx, cluster) }); err != nil {
			return err
		}
		r.results = append(r.results, t.result)
	}
	return errors.Join(r.print(out), r.missedTargets())
}
