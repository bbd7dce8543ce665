// Command sandbox runs a local Kubernetes cluster with Coppice in it.
package main

import (
	"context"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"coppice.dev/coppice/internal/sandbox"
	"coppice.dev/coppice/internal/sandbox/demo"
	"coppice.dev/coppice/internal/sandbox/statedir"
	"coppice.dev/coppice/internal/sandbox/upstream"
	"coppice.dev/coppice/internal/version"
)

const defaultDir = ".sandbox"

func main() {
	if len(os.Args) > 1 {
		if server, ok := upstream.Servers[os.Args[1]]; ok {
			os.Args = os.Args[1:]
			os.Exit(server())
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := newRootCommand().ExecuteContext(ctx)
	stop()
	if err != nil {
		os.Exit(1)
	}
}

func newRootCommand() *cobra.Command {
	var options sandbox.Options
	var nodes int
	cmd := &cobra.Command{
		Use:   "sandbox",
		Short: "Run a local Kubernetes cluster with Coppice",
		Long: `Run a local Kubernetes cluster with Coppice, until interrupted.

etcd, the control plane and Coppice are the real programs. The kubelets are
simulated: pods are scheduled and turn Ready, but no container runs.`,
		Version:           version.String(),
		Args:              cobra.NoArgs,
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("nodes") {
				options.Nodes = &nodes
			}
			return sandbox.Run(cmd.Context(), options, cmd.OutOrStdout())
		},
	}
	cmd.SetVersionTemplate("{{.Version}}\n")
	flags := cmd.Flags()
	flags.StringVar(&options.Dir, "dir", defaultDir, "`directory` for state, logs and the kubeconfig; an existing cluster there is resumed")
	flags.IntVar(&nodes, "nodes", sandbox.DefaultNodes, "simulated nodes, with 8 GPUs each, 8 to a rack and 2 racks to a block")
	flags.StringVar(&options.Config, "config", "", "the controller's OperatorConfiguration `file`")
	flags.StringArrayVar(&options.Katalogs, "katalog", nil, "`path` of a Katalog for the controller to run, with its CRDs and resources applied; may be repeated")
	flags.BoolVar(&options.Bare, "bare", false, "leave Coppice out")
	flags.StringSliceVar(&options.Without, "without", nil, "`parts` to leave out: "+strings.Join(sandbox.Optional, ", "))
	flags.StringArrayVar(&options.Args, "arg", nil, "a further flag for a process, as `NAME=FLAG`; may be repeated")
	flags.StringVar(&options.ControlPlane, "control-plane", "", "`directory` with a kube-apiserver, kube-controller-manager and kube-scheduler to run in place of the built-in ones")
	// Cobra would otherwise find Kubernetes' global flag of this name, and fail on its type.
	flags.Bool("version", false, "print the version and exit")

	cmd.AddCommand(newDemoCommand(), newKubectlCommand())
	return cmd
}

func newDemoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Place example workloads on a throwaway cluster, and draw the result",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return demo.Run(cmd.Context(), cmd.OutOrStdout()) },
	}
}

func newKubectlCommand() *cobra.Command {
	return &cobra.Command{
		Use:                "kubectl",
		Short:              "Run kubectl against the sandbox in " + defaultDir + ", or the one that --kubeconfig or $KUBECONFIG names",
		DisableFlagParsing: true,
		Run: func(_ *cobra.Command, args []string) {
			signal.Reset() // Ctrl-C has to end a watch.
			upstream.Kubectl(args, statedir.Dir(defaultDir).Kubeconfig())
		},
	}
}
