package katalog

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"coppice.dev/coppice/internal/cli/manifest"
	"coppice.dev/coppice/internal/cli/output"
	"coppice.dev/coppice/internal/katalog/condition"
	"coppice.dev/coppice/internal/katalog/render"
	"coppice.dev/coppice/internal/katalog/spec"
)

func newTemplateCommand(streams genericiooptions.IOStreams) *cobra.Command {
	var graph bool
	var resources []string
	var format *output.Format
	command := withKatalogs(&cobra.Command{
		Use:   "template [-f FILE]",
		Short: "Print a Katalog expanded, its start order, or the children that a resource would get",
		Example: `  # With defaults, profiles and Motifs filled in
  kubectl coppice katalog template -f katalog.yaml

  # What would this resource become?
  kubectl coppice katalog template -f katalog.yaml --resource llama.yaml`,
	}, func(set *spec.Set) error {
		switch {
		case graph:
			return format.Print(streams.Out, orderOf(set))
		case len(resources) == 0:
			return output.Documents(streams.Out, *format, set.Katalogs)
		}
		children, err := childrenOf(set, resources, func(message string) { fmt.Fprintln(streams.ErrOut, "warning:", output.Clean(message)) })
		if err != nil {
			return err
		}
		return output.Documents(streams.Out, *format, children)
	})
	format = output.AddFlag(command)
	command.Flags().BoolVar(&graph, "graph", false, "print the order in which the operators start")
	command.Flags().StringArrayVar(&resources, "resource", nil, "print the children of the resources in this `file`, as in a first pass that finds no other operator")
	command.MarkFlagsMutuallyExclusive("graph", "resource")
	return command
}

// startOrder is the result of --graph.
type startOrder []startStep

type startStep struct {
	Name      string            `json:"name"`
	Kind      string            `json:"kind"`
	DependsOn spec.Dependencies `json:"dependsOn,omitempty"`
}

func orderOf(set *spec.Set) (order startOrder) {
	for _, operator := range set.Operators {
		order = append(order, startStep{operator.Name, operator.APITypes.GVK().GroupKind().String(), operator.DependsOn})
	}
	return order
}

func (order startOrder) Draw(page *output.Page) {
	var rows [][]output.Span
	for _, step := range order {
		var needs []string
		for _, name := range step.DependsOn.Names() {
			needs = append(needs, fmt.Sprintf("%s (%s)", name, step.DependsOn[name]))
		}
		rows = append(rows, []output.Span{output.Plain(step.Name), output.Plain(step.Kind), output.Plain(strings.Join(needs, ", "))})
	}
	page.Table("", []string{"OPERATOR", "KIND", "WAITS FOR"}, rows)
}

func childrenOf(set *spec.Set, files []string, warn func(string)) (children []map[string]any, err error) {
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		documents, err := manifest.Parse(file, data)
		if err != nil {
			return nil, err
		}
		for _, document := range documents {
			more, err := firstPass(set, document, warn)
			if err != nil {
				return nil, document.Errorf("%w", err)
			}
			children = append(children, more...)
		}
	}
	return children, nil
}

func firstPass(set *spec.Set, document manifest.Document, warn func(string)) (objects []map[string]any, err error) {
	fields, _ := document.KubectlValue().(map[string]any)
	stored := &unstructured.Unstructured{Object: fields}
	i := slices.IndexFunc(set.Operators, func(o *spec.Operator) bool {
		return o.APITypes.GVK() == document.Type && (o.LabelSelector == nil || o.LabelSelector.Matches(labels.Set(stored.GetLabels())))
	})
	if i < 0 || stored.GetName() == "" {
		return nil, errors.New("no operator serves this: check its apiVersion, kind, name and labels")
	}
	operator := set.Operators[i]
	if *operator.Namespaced && stored.GetNamespace() == "" {
		stored.SetNamespace(metav1.NamespaceDefault)
	}
	if err := applyDefaults(operator, stored); err != nil {
		return nil, err
	}
	resource := render.New(operator, stored, shapeOf(set, document.Type), condition.Facts{Now: time.Now()})
	if _, err := resource.Prepare(); err != nil {
		return nil, err
	}
	denials, warnings, err := resource.Validate()
	if err != nil {
		return nil, err
	}
	if len(denials) > 0 {
		return nil, fmt.Errorf("denied: %s", strings.Join(denials, "; "))
	}
	others := map[string]any{}
	for _, cross := range operator.Box.Cross {
		others[cross.As] = map[string]any{"found": "false"}
	}
	resource.Scope()["cross"] = others
	children, err := resource.Children(offlineKinds(set))
	for _, child := range children {
		if objects = append(objects, child.Preview().Object); child.Source != nil {
			warnings = append(warnings, fmt.Sprintf("%s is shown without what it copies from %s", child.Key, child.Source))
		}
	}
	for _, message := range warnings {
		warn(message)
	}
	return objects, err
}

// applyDefaults does for a resource what the API server would, if the CRD is at hand.
func applyDefaults(operator *spec.Operator, resource *unstructured.Unstructured) error {
	if operator.CRD == nil {
		return nil
	}
	validation, err := apihelpers.GetSchemaForVersion(operator.CRD, operator.APITypes.Version)
	if err != nil || validation == nil || validation.OpenAPIV3Schema == nil {
		return err
	}
	_, structure, err := manifest.ServerSchema(validation.OpenAPIV3Schema)
	if err != nil {
		return err
	}
	if unknown := pruning.PruneWithOptions(resource.Object, structure, true, structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}); len(unknown) > 0 {
		return fmt.Errorf("the CRD has no %s", strings.Join(unknown, ", "))
	}
	defaulting.Default(resource.Object, structure)
	return nil
}
