package renderlimit

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"k8s.io/utils/lru"

	orkestrav1 "coppice.dev/coppice/pkg/apis/orkestra/v1alpha1"
)

const (
	maxMemory = 512 << 20
	// maxOutput is far more than Helm could compress into a release's record.
	maxOutput = 32 << 20
	maxTime   = 30 * time.Second
)

// ErrLimit is in the error of a chart that would take too much memory or time, or render too much.
var ErrLimit = errors.New("pass a limit")

// children bounds the memory of all guards together.
var children = semaphore.NewWeighted(4)

// harmless holds the plans that have passed, so that a settled group starts no child at each interval.
var harmless = lru.New(1024)

// A Guard tries charts one at a time, in a child that it starts for the first. The zero value is ready to use.
type Guard struct {
	// Patience replaces the limit on time, unless it is zero.
	Patience time.Duration

	mu      sync.Mutex
	child   *exec.Cmd
	jobs    io.Writer
	answers *bufio.Reader
	greeted bool
	// spent keeps one owner's many bad charts from taking the limit's time each.
	spent bool
}

// TryPlan works out an application's steps, and throws them away.
func (g *Guard) TryPlan(ctx context.Context, application *orkestrav1.Application, archive []byte) error {
	spec, err := json.Marshal(application)
	if err != nil {
		return err
	}
	key := [...][sha256.Size]byte{sha256.Sum256(spec), sha256.Sum256(archive)}
	if _, known := harmless.Get(key); known {
		return nil
	}
	switch err = g.try(ctx, job{Plan: &planning{application, archive}}); {
	case err == nil:
		harmless.Add(key, nil)
	case errors.Is(err, ErrLimit):
		return fmt.Errorf("the chart's files and values %w: look for a huge values.yaml or CRD, for many aliases, or for references that multiply in values.schema.json", err)
	}
	return err
}

// TryRender renders a chart whose dependencies are yet to be processed, and throws the result away.
func (g *Guard) TryRender(ctx context.Context, loaded *chart.Chart, values map[string]any, identity common.ReleaseOptions, capabilities *common.Capabilities) error {
	err := g.try(ctx, job{Render: &rendering{treeOf(loaded), values, identity, capabilities}})
	if errors.Is(err, ErrLimit) {
		return fmt.Errorf("the chart's templates %w: look for a loop or a count that is far too large, in the chart or in its values", err)
	}
	return err
}

func (g *Guard) try(ctx context.Context, j job) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.spent {
		return errors.New("it is checked once the other charts are within their limits")
	}
	if g.child == nil {
		if err := g.start(ctx); err != nil {
			return fmt.Errorf("start a process to check the chart in: %w", err)
		}
	}
	err := g.ask(ctx, j)
	g.spent = errors.Is(err, ErrLimit)
	return err
}

func (g *Guard) ask(ctx context.Context, j job) error {
	patience := cmp.Or(g.Patience, maxTime)
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	process := g.child.Process
	disarm := context.AfterFunc(limited, func() { _ = process.Kill() }) // It may have ended by itself.

	output, err := g.exchange(j)
	if inTime := disarm(); inTime && err == nil {
		if output > maxOutput {
			return fmt.Errorf("%w of %d MiB of output", ErrLimit, maxOutput>>20)
		}
		return nil
	}
	switch state := g.stop(); {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case limited.Err() != nil:
		return fmt.Errorf("%w of %v", ErrLimit, patience)
	case !g.greeted:
		return fmt.Errorf("the program ended (%v) before it could check the chart: run with the argument %s and no environment, its main must reach katalog.Run", state, Subcommand)
	case state.ExitCode() == exitOutOfMemory:
		return fmt.Errorf("%w of %d MiB of memory", ErrLimit, maxMemory>>20)
	default:
		// The kernel may have killed it for its memory, or the runtime for its stack.
		return fmt.Errorf("%w, and the process that tried them ended (%v)", ErrLimit, state)
	}
}

// exchange sends the child a job, and returns the number of bytes that it rendered.
func (g *Guard) exchange(j job) (output int, err error) {
	for !g.greeted {
		line, err := g.answers.ReadString('\n')
		if err != nil {
			return 0, err
		}
		g.greeted = strings.HasSuffix(line, greeting)
	}
	if err = json.NewEncoder(g.jobs).Encode(j); err == nil {
		_, err = fmt.Fscanln(g.answers, &output)
	}
	return output, err
}

func (g *Guard) start(ctx context.Context) error {
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	if err := children.Acquire(ctx, 1); err != nil {
		return err
	}
	child := exec.Command(executable, Subcommand)
	child.Env = []string{} // Nil would pass ours on.
	jobs, jobsErr := child.StdinPipe()
	answers, answersErr := child.StdoutPipe()
	if err = errors.Join(jobsErr, answersErr); err == nil {
		err = child.Start()
	}
	if err != nil {
		children.Release(1)
		return err
	}
	g.child, g.jobs, g.answers, g.greeted = child, jobs, bufio.NewReader(answers), false
	return nil
}

func (g *Guard) stop() *os.ProcessState {
	child := g.child
	g.child = nil
	_, _ = child.Process.Kill(), child.Wait() // Its state says how it ended.
	children.Release(1)
	return child.ProcessState
}

// Close ends the child, if there is one.
func (g *Guard) Close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.child != nil {
		g.stop()
	}
}
