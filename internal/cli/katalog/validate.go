package katalog

import (
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"coppice.dev/coppice/internal/cli/output"
	"coppice.dev/coppice/internal/katalog/spec"
)

func newValidateCommand(streams genericiooptions.IOStreams) *cobra.Command {
	var strict bool
	command := withKatalogs(&cobra.Command{
		Use:   "validate [-f FILE]",
		Short: "Check a Katalog, without a cluster",
		Example: `  kubectl coppice katalog validate -f katalog.yaml

  # In CI, where a field that the CRD lacks should fail too
  kubectl coppice katalog validate -f katalogs/ --strict`,
	}, func(set *spec.Set) error {
		warnings, err := check(set)
		for _, warning := range warnings {
			fmt.Fprintln(streams.ErrOut, "warning:", output.Clean(warning))
		}
		if err != nil {
			return err
		}
		if strict && len(warnings) > 0 {
			return output.Exit(1)
		}
		for _, katalog := range set.Katalogs {
			fmt.Fprintf(streams.Out, "Katalog %s is valid: %s\n", output.Clean(katalog.Metadata.Name), output.Count(len(katalog.Spec.Operators), "operator"))
		}
		return nil
	})
	command.Flags().BoolVar(&strict, "strict", false, "fail on warnings too")
	return command
}
