package meter

import (
	"context"
	"fmt"
	"os"

	"k8s.io/client-go/rest"

	"coppice.dev/coppice/internal/sandbox"
	"coppice.dev/coppice/internal/sandbox/process"
	"coppice.dev/coppice/test/harness"
)

// Profile returns a pprof page, such as "heap?gc=1", of [sandbox.Scheduler] or [sandbox.Controller].
func Profile(ctx context.Context, cluster *harness.Cluster, program, page string) ([]byte, error) {
	state, err := cluster.Dir.Load()
	if err != nil {
		return nil, err
	}
	client, err := rest.HTTPClientFor(rest.AnonymousClientConfig(cluster.Config))
	if err != nil {
		return nil, err
	}
	scheme, listener := "https", program
	if program == sandbox.Controller {
		scheme, listener = "http", sandbox.ControllerProfiling
	}
	data, err := process.Get(ctx, client, fmt.Sprintf("%s://127.0.0.1:%d/debug/pprof/%s", scheme, state.Ports[listener], page))
	if err != nil {
		return nil, fmt.Errorf("profiling the %s: %w", program, err)
	}
	return data, nil
}

// SaveProfile saves a [Profile] if a file is named, and says how to read it.
func SaveProfile(ctx context.Context, cluster *harness.Cluster, program, page, file string, say func(format string, args ...any)) error {
	if file == "" {
		return nil
	}
	data, err := Profile(ctx, cluster, program, page)
	if err != nil {
		return err
	}
	say("for the profile, run: go tool pprof bin/%s %s", program, file)
	return os.WriteFile(file, data, 0o600)
}
