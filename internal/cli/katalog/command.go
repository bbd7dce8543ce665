// Package katalog is `kubectl coppice katalog`.
package katalog

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"coppice.dev/coppice/internal/cli/manifest"
	"coppice.dev/coppice/internal/katalog/rbac"
	"coppice.dev/coppice/internal/katalog/spec"
	"coppice.dev/coppice/internal/yamlfile"
	"coppice.dev/coppice/manifests"
)

// NewCommand returns the command.
func NewCommand(flags *genericclioptions.ConfigFlags, streams genericiooptions.IOStreams) *cobra.Command {
	command := &cobra.Command{
		Use:   "katalog",
		Short: "Check, expand and retire operators that are declared in YAML",
		Args:  cobra.NoArgs,
		RunE:  func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(newValidateCommand(streams), newTemplateCommand(streams), newRBACCommand(streams), newRetireCommand(flags, streams))
	return command
}

// withKatalogs gives a command -f, and has it run on what that names. Arguments are more files.
func withKatalogs(command *cobra.Command, run func(*spec.Set) error) *cobra.Command {
	var paths []string
	command.Flags().StringArrayVarP(&paths, "filename", "f", nil, "a Katalog `file`, a directory of them, or - for standard input; may be repeated (default katalog.yaml)")
	cobra.CheckErr(command.MarkFlagFilename("filename", "yaml", "yml", "json"))
	command.RunE = func(command *cobra.Command, args []string) error {
		if paths = append(paths, args...); len(paths) == 0 {
			paths = []string{"katalog.yaml"}
		}
		var all []*yamlfile.Node
		for _, path := range paths {
			documents, err := read(command.Context(), path, command.InOrStdin())
			if err != nil {
				return err
			}
			all = append(all, documents...)
		}
		set, err := spec.Decode(all)
		if err != nil {
			return err
		}
		return run(set)
	}
	return command
}

func read(ctx context.Context, path string, stdin io.Reader) ([]*yamlfile.Node, error) {
	if path != "-" {
		return spec.Find(path)
	}
	data, err := manifest.ReadStdin(ctx, stdin)
	if err != nil {
		return nil, err
	}
	return spec.Parse(manifest.Stdin, data)
}

func newRBACCommand(streams genericiooptions.IOStreams) *cobra.Command {
	const defaultAccount = manifests.Namespace + "/coppice-controller"
	var account, name string
	command := withKatalogs(&cobra.Command{
		Use:     "rbac [-f FILE]",
		Short:   "Print the rights that a controller needs to run a Katalog",
		Example: `  kubectl coppice katalog rbac -f katalog.yaml | kubectl apply -f -`,
	}, func(set *spec.Set) error {
		namespace, accountName, _ := strings.Cut(account, "/")
		if namespace == "" || accountName == "" {
			return fmt.Errorf("--service-account is %q: write NAMESPACE/NAME", account)
		}
		if name == "" && account == defaultAccount {
			name = rbac.Name(set)
		} else if name == "" {
			name = rbac.Name(set) + ":" + namespace + ":" + accountName
		}
		text, err := rbac.Manifest(set, name, types.NamespacedName{Namespace: namespace, Name: accountName})
		if err == nil {
			_, err = io.WriteString(streams.Out, text)
		}
		return err
	})
	command.Flags().StringVar(&account, "service-account", defaultAccount, "the controller's account, as `NAMESPACE/NAME`")
	command.Flags().StringVar(&name, "name", "", "of the ClusterRole and its binding (default: after the first Katalog)")
	return command
}
