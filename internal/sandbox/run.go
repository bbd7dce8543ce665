package sandbox

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"coppice.dev/coppice/internal/cli/controlcenter"
)

// Run starts a sandbox, says how to reach it, and stops it when ctx ends.
func Run(ctx context.Context, options Options, out io.Writer) error {
	began := time.Now()
	s, err := Start(ctx, options, out)
	if err != nil {
		if ctx.Err() != nil {
			fmt.Fprintln(out, "Interrupted before the sandbox was ready")
			return nil
		}
		return err
	}
	defer s.Stop()

	fmt.Fprintf(out, `
The sandbox is ready after %.1fs, at %s.
Its kubelets are simulated: pods are scheduled and turn Ready, but no container runs.

In another terminal, with your own kubectl or the one built in:

  export KUBECONFIG=%s
  %s kubectl get nodes
`, time.Since(began).Seconds(), s.Config.Host, shellWord(s.Dir.Kubeconfig()), shellWord(os.Args[0]))
	if options.runs(Controller) {
		fmt.Fprintf(out, `
To install a stand-in driver, monitoring, a gateway and a model from the sandbox's Helm charts:

  %s kubectl apply -f %s
`, shellWord(os.Args[0]), shellWord(s.Dir.Path(StackFile)))
	}
	if signpost, found := controlcenter.SignpostBeside(s.Dir.Kubeconfig(), s.Config.Host); found {
		fmt.Fprintf(out, "\nTo watch it in a browser, open the Control Center:\n\n  %s\n", signpost.Address)
	}
	fmt.Fprintf(out, "\nLogs are in %s. Ctrl-C stops the cluster, and starting again resumes it.\n", s.Dir)

	<-ctx.Done()
	fmt.Fprintln(out, "Stopping")
	return nil
}

// shellWord quotes a path for pasting into a shell, if it needs that.
func shellWord(path string) string {
	if !strings.ContainsAny(path, " \t'\"\\$`&;|<>()*?[]{}#!~") {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
