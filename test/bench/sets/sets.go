// Package sets measures what a PodCliqueSet costs the controller and the API
// server, and how that grows with the set. docs/performance.md describes the method.
package sets

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"time"

	"coppice.dev/coppice/test/bench/meter"
	"coppice.dev/coppice/test/harness"
)

// Options say what to measure.
type Options struct {
	// Replicas is the size of the small set. The large one has Factor times as many.
	Replicas, Factor int
	// UnrelatedPods is how many pods of no set are created beside the small one.
	UnrelatedPods int
	// Runs is how often everything is measured.
	Runs int
	// CPUProfile and HeapProfile, if not empty, name files for the controller's
	// profiles with the large set.
	CPUProfile, HeapProfile string
}

// DefaultOptions are the sizes that the targets are meant for.
func DefaultOptions() Options {
	return Options{Replicas: 500, Factor: 10, UnrelatedPods: 20_000, Runs: 3}
}

// Validate reports every option that is out of range.
func (o Options) Validate() error {
	var errs []error
	atLeast := func(what string, value, least int) {
		if value < least {
			errs = append(errs, fmt.Errorf("%s is %d: give %d or more", what, value, least))
		}
	}
	atLeast("the number of replicas", o.Replicas, 1)
	atLeast("the factor", o.Factor, 1)
	atLeast("the number of unrelated pods", o.UnrelatedPods, 0)
	atLeast("the number of runs", o.Runs, 1)
	return errors.Join(errs...)
}

// Run measures, prints the medians, and returns an error if one misses its target.
func Run(ctx context.Context, out io.Writer, options Options) error {
	if err := options.Validate(); err != nil {
		return err
	}
	fmt.Fprintf(out, "PodCliqueSets of %d and %d replicas of %d pods, each on a fresh sandbox with simulated kubelets.\n\n",
		options.Replicas, options.Replicas*options.Factor, podsPerReplica)
	if runtime.GOOS != "linux" {
		fmt.Fprint(out, "CPU and resident memory are measured on Linux only.\n\n")
	}
	r := report{Options: options}
	for range options.Runs {
		if err := r.addRun(ctx, out); err != nil {
			return err
		}
	}
	return errors.Join(r.print(out), r.missedTargets())
}

// addRun gives each set a controller of its own, since peak memory never falls.
func (r *report) addRun(ctx context.Context, out io.Writer) error {
	small := &trial{out: out, replicas: r.Replicas}
	err := small.run(ctx, func() error {
		beside, err := small.addUnrelatedPods(ctx, r.UnrelatedPods)
		r.unrelated = append(r.unrelated, beside)
		return err
	})
	if err != nil {
		return err
	}

	large := &trial{out: out, replicas: r.Replicas * r.Factor, cpuProfile: r.CPUProfile}
	// A profile's length is set beforehand, and it should end before the rush does.
	large.profileFor = small.result.elapsed * time.Duration(r.Factor) / 2
	if err := large.run(ctx, func() error { return large.saveProfile(ctx, r.HeapProfile, "heap?gc=1") }); err != nil {
		return err
	}
	r.small, r.large = append(r.small, small.result), append(r.large, large.result)
	return nil
}

// run measures the set on a fresh cluster, and calls last while that is still up.
func (t *trial) run(ctx context.Context, last func() error) error {
	t.say("starting a sandbox")
	return meter.OnFreshCluster(ctx, startSandbox, func(cluster *harness.Cluster) error {
		t.cluster = cluster
		if err := t.prepare(ctx); err != nil {
			return err
		}
		if err := t.deploy(ctx); err != nil {
			return err
		}
		if err := t.changePods(ctx); err != nil {
			return err
		}
		return last()
	})
}
