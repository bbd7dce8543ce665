package operator

import (
	"context"
	"errors"
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"
)

// Runner is an Operator of any key type.
type Runner interface {
	Run(ctx context.Context) error
	Health() Health
	Subject() Subject
	Collect(metrics chan<- prometheus.Metric)
}

// A Runtime is the operators of one process, each with a name of its own. It is a
// prometheus.Collector.
type Runtime []Runner

var _ prometheus.Collector = Runtime(nil)

// Run runs every operator until ctx ends or one cannot start.
func (r Runtime) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, runner := range r {
		group.Go(func() error { return runner.Run(ctx) })
	}
	return group.Wait()
}

// Ready returns an error that names each operator that is not running.
func (r Runtime) Ready() error {
	var errs []error
	for _, runner := range r {
		if health := runner.Health(); health.State != StateRunning {
			errs = append(errs, fmt.Errorf("operator %s is %s", health.Name, health.State))
		}
	}
	return errors.Join(errs...)
}

// Describe implements prometheus.Collector.
func (r Runtime) Describe(descriptions chan<- *prometheus.Desc) {
	prometheus.DescribeByCollect(r, descriptions)
}

// Collect implements prometheus.Collector.
func (r Runtime) Collect(metrics chan<- prometheus.Metric) {
	for _, runner := range r {
		runner.Collect(metrics)
	}
}
