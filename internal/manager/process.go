package manager

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"coppice.dev/coppice/internal/katalog/box"
	"coppice.dev/coppice/internal/manager/operator"
	"coppice.dev/coppice/internal/manager/registrar"
)

// A process is the parts of a controller, and how far it has got.
type process struct {
	election *election
	builtIn  operator.Runtime
	boxes    []*box.Box
	// builtInReady is nil without the built-in controllers.
	builtInReady func() error
	// webhooks is nil without them too, and so is certificate, unless one is configured.
	webhooks    http.Handler
	certificate registrar.Source

	// Every process runs caches and services, and the leader its duties too.
	caches           []func(context.Context)
	services, duties []func(context.Context) error

	booted, leading, stopping, failed atomic.Bool
}

// run runs the process until ctx ends or a part fails. The probes answer until all else has stopped.
func (p *process) run(ctx context.Context, probes endpoint) error {
	group, ctx := errgroup.WithContext(ctx)
	context.AfterFunc(ctx, func() { p.stopping.Store(true) })
	probing, stopProbes := context.WithCancel(context.WithoutCancel(ctx))
	for _, run := range p.caches {
		// Informers have nothing to finish, and can be slow to leave a back-off.
		go run(ctx)
	}
	for _, serve := range p.services {
		group.Go(func() error { return p.noting(serve(ctx)) })
	}
	group.Go(func() error { return probes.serve(probing) })
	group.Go(func() error {
		defer stopProbes()
		return p.election.lead(ctx, p.lead)
	})
	return group.Wait()
}

func (p *process) lead(ctx context.Context) error {
	p.leading.Store(true)
	defer p.leading.Store(false)
	group, ctx := errgroup.WithContext(ctx)
	for _, duty := range p.duties {
		group.Go(func() error { return p.noting(duty(ctx)) })
	}
	<-ctx.Done()
	return group.Wait()
}

func (p *process) noting(err error) error {
	if err != nil {
		p.failed.Store(true)
	}
	return err
}

// ready ignores the Katalogs' operators: one that waits for a CRD must not take the webhooks down.
func (p *process) ready() (err error) {
	switch {
	case p.stopping.Load():
		return errors.New("the process is stopping")
	case p.builtInReady != nil:
		err = p.builtInReady()
	case !p.leading.Load() && !p.election.standingBy():
		err = errors.New("no leader has been elected: check that the process may get, create and update its Lease")
	}
	if err == nil {
		p.booted.Store(true)
	}
	return err
}

// started is ready, until that has once been nil.
func (p *process) started() error {
	if p.booted.Load() {
		return nil
	}
	return p.ready()
}

func (p *process) healthy() error {
	if p.failed.Load() {
		return errors.New("the process is ending after an error")
	}
	return nil
}

// operators returns them all, for their metrics.
func (p *process) operators() operator.Runtime {
	all := append(operator.Runtime{}, p.builtIn...)
	for _, b := range p.boxes {
		all = append(all, b)
	}
	return all
}
