// Package cli is `kubectl coppice`.
package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"coppice.dev/coppice/internal/cli/ui"
	"coppice.dev/coppice/internal/version"
)

// subcommands are the plugin's commands.
var subcommands = []func(*genericclioptions.ConfigFlags, genericiooptions.IOStreams) *cobra.Command{
	// One line each.
	ui.NewCommand,
}

// Run runs the command line in args, whose first item is the program, and returns the exit code.
func Run(ctx context.Context, args []string, streams genericiooptions.IOStreams) int {
	root := newRootCommand(streams)
	root.SetArgs(args[1:])
	if err := root.ExecuteContext(ctx); err != nil {
		fmt.Fprintln(streams.ErrOut, "error:", err)
		return 1
	}
	return 0
}

func newRootCommand(streams genericiooptions.IOStreams) *cobra.Command {
	root := &cobra.Command{
		Use:           "kubectl-coppice",
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl coppice"},
		Short:         "See what Coppice is doing, and why",
		Version:       version.String(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.ErrOut)
	root.SetVersionTemplate("{{.Version}}\n")
	// Cobra would otherwise find Kubernetes' global flag of this name, and fail on its type.
	root.Flags().Bool("version", false, "print the version")

	flags := genericclioptions.NewConfigFlags(true)
	flags.AddFlags(root.PersistentFlags())
	for _, newCommand := range subcommands {
		root.AddCommand(newCommand(flags, streams))
	}
	return root
}
