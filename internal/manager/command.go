package manager

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"coppice.dev/coppice/internal/appgroup/renderlimit"
	"coppice.dev/coppice/internal/katalog/typed"
	"coppice.dev/coppice/internal/manager/cleanup"
	"coppice.dev/coppice/internal/version"
)

// options are the command line.
type options struct {
	configFile, kubeconfig string
	katalogs               []string
	katalogOnly            bool
}

// Main is Execute for a whole process.
func Main(code typed.Registry) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := Execute(ctx, os.Args[1:], code)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "controller:", err)
		os.Exit(1)
	}
}

// Execute does what the arguments ask for, until ctx ends. Code is for Katalogs to call.
func Execute(ctx context.Context, args []string, code typed.Registry) error {
	var o options
	command := &cobra.Command{
		Use:               "controller",
		Short:             "Turn PodCliqueSets into pods and gangs, ApplicationGroups into Helm releases, and Katalogs into operators",
		Version:           version.String(),
		Args:              cobra.NoArgs,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		SilenceUsage:      true,
		SilenceErrors:     true,
		RunE:              func(command *cobra.Command, _ []string) error { return run(command.Context(), o, code) },
	}
	command.SetVersionTemplate("{{.Version}}\n")
	flags := command.Flags()
	flags.Bool("version", false, "print the version")
	flags.StringVar(&o.configFile, "config", "", "OperatorConfiguration `file`; without one, the defaults apply")
	flags.StringArrayVar(&o.katalogs, "katalog", nil, "`path` of a Katalog, or of a directory of them; may be repeated")
	flags.BoolVar(&o.katalogOnly, "katalog-only", false, "run the Katalogs without the built-in controllers and webhooks")
	command.PersistentFlags().StringVar(&o.kubeconfig, "kubeconfig", "", "kubeconfig `file`; without one, the pod's service account is used")
	command.AddCommand(&cobra.Command{
		Use:   "cleanup",
		Short: "Take Coppice's finalizers off all objects, once it is uninstalled",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			server, err := loadServer(o.kubeconfig)
			if err != nil {
				return err
			}
			return cleanup.Run(command.Context(), server, ownNamespace(o))
		},
	}, &cobra.Command{
		Use:    renderlimit.Subcommand,
		Hidden: true,
		RunE:   func(*cobra.Command, []string) error { return renderlimit.Serve() },
	})
	// A main of its own may pass any arguments, and must not start a second controller in the child.
	if slices.Equal(os.Args[1:], []string{renderlimit.Subcommand}) {
		args = os.Args[1:]
	}
	// Given nil, cobra would read the process's.
	command.SetArgs(append([]string{}, args...))
	return command.ExecuteContext(ctx)
}
