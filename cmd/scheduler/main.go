// Command scheduler is kube-scheduler with Coppice's gang and topologypack plugins.
package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"k8s.io/component-base/cli"
	_ "k8s.io/component-base/logs/json/register"
	_ "k8s.io/component-base/metrics/prometheus/clientgo"
	_ "k8s.io/component-base/metrics/prometheus/version"
	"k8s.io/component-base/version/verflag"

	"coppice.dev/coppice/internal/scheduler"
	"coppice.dev/coppice/internal/version"
)

func main() {
	os.Exit(cli.Run(withOwnVersion(scheduler.NewCommand())))
}

// withOwnVersion answers --version before kube-scheduler can, since that would
// name only Kubernetes. It leaves --version=raw to kube-scheduler.
func withOwnVersion(command *cobra.Command) *cobra.Command {
	run := command.RunE
	command.RunE = func(command *cobra.Command, args []string) error {
		if command.Flag("version").Value.String() != string(verflag.VersionTrue) {
			return run(command, args)
		}
		_, err := fmt.Fprintln(command.OutOrStdout(), version.String())
		return err
	}
	return command
}
