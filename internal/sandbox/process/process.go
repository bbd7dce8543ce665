// Package process keeps a child process of the sandbox running.
//
// A child that exits before it was ever ready is misconfigured, and that is
// reported. One that exits later is started again, with back-off.
package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"k8s.io/klog/v2"

	"coppice.dev/coppice/internal/sandbox/statedir"
)

const (
	probeInterval = 25 * time.Millisecond
	stopGrace     = 5 * time.Second
	minBackoff    = 100 * time.Millisecond
	maxBackoff    = 5 * time.Second
	tailLines     = 12
)

// Spec says how to run a child.
type Spec struct {
	// Name names the child's log and pid file.
	Name string
	Path string
	Args []string
	// Env holds defaults, which the sandbox's own environment overrides.
	Env []string
	// ReadyURL answers 200 once the child is ready.
	ReadyURL string
	// Prober, unless nil, asks it in place of the client that WaitReady is given.
	Prober *http.Client
	// Inherit are files that stay open for as long as the child lives.
	Inherit []*os.File
}

// Process is a supervised child.
type Process struct {
	spec     Spec
	dir      statedir.Dir
	wasReady atomic.Bool
	stop     context.CancelFunc
	done     chan struct{}
	exit     error // why the child ended; read after done
}

// Start runs the child until Stop is called. Cancelling ctx does not end it,
// because children have to stop in order.
func Start(ctx context.Context, dir statedir.Dir, spec Spec) *Process {
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	p := &Process{spec: spec, dir: dir, stop: stop, done: make(chan struct{})}
	go p.supervise(ctx)
	return p
}

// Stop asks the child to end, kills it if it does not, and waits for it.
func (p *Process) Stop() {
	p.stop()
	<-p.done
}

// WaitReady returns once the child is ready, or with the end of its log if it
// exits first or ctx ends.
func (p *Process) WaitReady(ctx context.Context, client *http.Client) error {
	for {
		if _, err := Get(ctx, cmp.Or(p.spec.Prober, client), p.spec.ReadyURL); err == nil {
			p.wasReady.Store(true)
			return nil
		}
		select {
		case <-p.done:
			return fmt.Errorf("%s did not start: %w%s", p.spec.Name, p.exit, p.dir.LogTail(p.spec.Name, tailLines))
		case <-ctx.Done():
			return fmt.Errorf("%s is not ready: %w%s", p.spec.Name, context.Cause(ctx), p.dir.LogTail(p.spec.Name, tailLines))
		case <-time.After(probeInterval):
		}
	}
}

// Get fetches a page from a child. Any status but 200 is an error.
func Get(ctx context.Context, client *http.Client, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answers %s", url, response.Status)
	}
	return io.ReadAll(response.Body)
}

func (p *Process) supervise(ctx context.Context) {
	defer close(p.done)
	// Linux signals a child when the thread that started it ends, not the process.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	for backoff := minBackoff; ; backoff = min(2*backoff, maxBackoff) {
		started := time.Now()
		p.exit = p.run(ctx)
		if ctx.Err() != nil || !p.wasReady.Load() {
			return
		}
		if time.Since(started) > maxBackoff {
			backoff = minBackoff
		}
		klog.FromContext(ctx).Error(p.exit, "Restarting a child", "name", p.spec.Name, "after", backoff)
		select {
		case <-ctx.Done():
			return
		case <-time.After(backoff):
		}
	}
}

// run runs the child once and returns why it ended, which is never nil.
func (p *Process) run(ctx context.Context) error {
	log, err := p.dir.OpenLog(p.spec.Name)
	if err != nil {
		return err
	}
	defer log.Close()

	cmd := exec.CommandContext(ctx, p.spec.Path, p.spec.Args...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.Env = slices.Concat(p.spec.Env, os.Environ())
	cmd.ExtraFiles = p.spec.Inherit
	cmd.SysProcAttr = Tethered()
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = stopGrace
	if err := cmd.Start(); err != nil {
		return err
	}
	if err := p.dir.SetPID(p.spec.Name, cmd.Process.Pid); err != nil {
		return errors.Join(err, cmd.Process.Kill(), cmd.Wait())
	}
	defer os.Remove(p.dir.PIDFile(p.spec.Name))
	if err := cmd.Wait(); err != nil {
		return err
	}
	return errors.New(cmd.ProcessState.String())
}
