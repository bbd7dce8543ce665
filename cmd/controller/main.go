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
	"coppice.dev/coppice/internal/version"
)

func main() {
	var options daemon.Options
	command := &cobra.Command{
		Use:               "controller",
		Short:             "Turn PodCliqueSets into pods and gangs, and ApplicationGroups into Helm releases",
		Version:           version.String(),
		Args:              cobra.NoArgs,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		SilenceUsage:      true,
		SilenceErrors:     true,
		RunE:              func(command *cobra.Command, _ []string) error { return daemon.Run(command.Context(), options) },
	}
	command.SetVersionTemplate("{{.Version}}\n")
	command.Flags().Bool("version", false, "print the version")
	command.Flags().StringVar(&options.ConfigFile, "config", "", "OperatorConfiguration `file`; without one, the defaults apply")
	command.PersistentFlags().StringVar(&options.Kubeconfig, "kubeconfig", "", "kubeconfig `file`; without one, the pod's service account is used")
	command.AddCommand(&cobra.Command{
		Use:   "cleanup",
		Short: "Take Coppice's finalizers off all objects, once it is uninstalled",
		Args:  cobra.NoArgs,
		RunE:  func(command *cobra.Command, _ []string) error { return daemon.CleanUp(command.Context(), options) },
	})

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := command.ExecuteContext(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "controller:", err)
		os.Exit(1)
	}
}
