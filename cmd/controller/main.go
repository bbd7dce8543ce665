// Command controller runs Coppice's workload controllers and admission webhooks.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"coppice.dev/coppice/internal/daemon"
)

func main() {
	var options daemon.Options
	command := &cobra.Command{
		Use:           "controller",
		Short:         "Turn PodCliqueSets into pods and gangs",
		Args:          cobra.NoArgs,
		SilenceUsage:  true,
		SilenceErrors: true,
		RunE:          func(command *cobra.Command, _ []string) error { return daemon.Run(command.Context(), options) },
	}
	command.Flags().StringVar(&options.ConfigFile, "config", "", "OperatorConfiguration `file`; without one, the defaults apply")
	command.Flags().StringVar(&options.Kubeconfig, "kubeconfig", "", "kubeconfig `file`; without one, the pod's service account is used")

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := command.ExecuteContext(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "controller:", err)
		os.Exit(1)
	}
}
