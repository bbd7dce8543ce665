package katalog

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"coppice.dev/coppice/internal/cli/output"
	"coppice.dev/coppice/internal/katalog/expr"
	"coppice.dev/coppice/internal/katalog/shape"
	"coppice.dev/coppice/internal/katalog/shorthand"
	"coppice.dev/coppice/internal/katalog/spec"
	"coppice.dev/coppice/internal/yamlfile"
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

// check does what needs schemas. The controller finds the errors when it renders, and never what the warnings tell of.
func check(set *spec.Set) (warnings []string, err error) {
	var errs []error
	kinds := offlineKinds(set)
	for _, operator := range set.All() {
		c := checker{operator: operator, shape: shapeOf(set, operator.APITypes.GVK())}
		c.walk(operator.Node)
		for _, entry := range operator.Entries() {
			if c.walk(entry.Node); entry.Kind == shorthand.Custom {
				kind, err := kinds(entry)
				errs = append(errs, err, entry.Keys.Check(kind.Shape))
			}
			if entry.Random() && !entry.Once && entry.RotateAfter.Duration == 0 && (entry.Reconcile || slices.Contains(operator.Box.OnReconcile, entry)) {
				c.warn(entry.Node, "has a random value, so it is written once and never repaired")
			}
		}
		for _, field := range operator.Box.Status.Fields {
			c.walk(field.Node)
			c.checkPath(field.Node.Get("path"), append(expr.Path{"status"}, field.Path.Path...), "so it is not written")
		}
		warnings = append(warnings, c.warnings...)
	}
	return warnings, errors.Join(errs...)
}

// A checker looks for fields that no resource can have, since those render as nothing without a word.
type checker struct {
	operator *spec.Operator
	shape    *shape.Shape
	warnings []string
}

func (c *checker) warn(node *yamlfile.Node, format string, args ...any) {
	if warning := node.Errorf(format, args...).Error(); !slices.Contains(c.warnings, warning) {
		c.warnings = append(c.warnings, warning)
	}
}

var (
	action    = regexp.MustCompile(`\{\{.*?\}\}`)
	quoted    = regexp.MustCompile("\"[^\"]*\"|`[^`]*`")
	reference = regexp.MustCompile(`[{\s(|$]\.([A-Za-z_][\w.]*)`)
	roots     = []string{"metadata", "spec", "status", "children", "cross", "metrics", "health", "inputs"}
)

func (c *checker) walk(node *yamlfile.Node) {
	for _, child := range node.Children {
		c.walk(child)
	}
	var paths []string
	if node.Key == "field" && node.Kind == yamlfile.Scalar && !strings.Contains(node.Text, "{{") {
		paths = append(paths, node.Text)
	}
	for _, text := range action.FindAllString(node.Text, -1) {
		for _, match := range reference.FindAllStringSubmatch(quoted.ReplaceAllString(text, ""), -1) {
			paths = append(paths, match[1])
		}
	}
	for _, dotted := range paths {
		if path, err := expr.ParsePath(dotted); err == nil {
			c.checkReference(node, path)
		}
	}
}

func (c *checker) checkReference(node *yamlfile.Node, path expr.Path) {
	normalized := c.operator.Normalize.Spec != nil && slices.ContainsFunc(c.operator.Normalize.Spec.Children, func(rule *expr.Tree) bool {
		first, _, _ := strings.Cut(strings.TrimPrefix(rule.Node.Key, "spec."), ".")
		return len(path) > 1 && path[1] == first
	})
	switch meant, slip := yamlfile.Closest(path[0], roots); {
	case path[0] == "metadata", path[0] == "status", path[0] == "spec" && !normalized:
		c.checkPath(node, path, "so it is always empty")
	case slip && meant != path[0]:
		c.warn(node, "there is no .%s: did you mean .%s?", path[0], meant)
	}
}

func (c *checker) checkPath(node *yamlfile.Node, path expr.Path, consequence string) {
	s := c.shape
	for i, key := range path {
		if s == nil || s.Type != shape.Object {
			return
		}
		inner, known := s.At(key)
		if !known {
			c.warn(node, "a %s has no %s, %s: %s", c.operator.APITypes.Kind, path[:i+1], consequence, yamlfile.Suggest(key, s.Keys()))
			return
		}
		s = inner
	}
}
