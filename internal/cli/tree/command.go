// Package tree is `kubectl coppice tree`: a PodCliqueSet or an ApplicationGroup with all its parts.
package tree

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"coppice.dev/coppice/internal/cli/kube"
	"coppice.dev/coppice/internal/cli/output"
)

var kinds = kube.Kinds{kube.PodCliqueSet, kube.ApplicationGroup}

// NewCommand returns the command.
func NewCommand(flags *genericclioptions.ConfigFlags, streams genericiooptions.IOStreams) *cobra.Command {
	command := &cobra.Command{
		Use:   "tree [TYPE/NAME]",
		Short: "Show a PodCliqueSet or an ApplicationGroup with all its parts",
		Long: `Show a PodCliqueSet or an ApplicationGroup with all its parts.

TYPE is pcs or appgroup. Without a name it shows all of the type, and without a type
all sets. Racks and blocks are named if you may list nodes.`,
		Example: `  # A set's replicas, groups, cliques and pods, with their state and place
  kubectl coppice tree pcs/llm

  # The replicas of every set in the cluster
  kubectl coppice tree -A --depth 1

  # How far an ApplicationGroup has come
  kubectl coppice tree appgroup/stack`,
		ValidArgsFunction: kinds.Complete(flags),
	}
	all, format := kube.AddAllNamespaces(command), output.AddFlag(command)
	depth := command.Flags().Int("depth", 0, "show only this many `levels` under each object; 0 shows all")
	command.RunE = func(command *cobra.Command, args []string) error {
		if *depth < 0 {
			return errors.New("--depth is negative: use 1 or more, or 0 for all levels")
		}
		search, err := kinds.Search(flags, args, *all)
		if err != nil {
			return err
		}
		report := &Report{Items: []*Node{}, qualify: *all}
		if search.Target.Kind == kube.ApplicationGroup {
			err = report.addGroups(command.Context(), search.Client, search.Target.Name)
		} else {
			err = report.addSets(command.Context(), search.Client, search.Scope, search.Target.Name)
		}
		if err != nil {
			return err
		}
		if *depth > 0 {
			prune(report.Items, *depth)
		}
		return format.Print(streams.Out, report)
	}
	return command
}

func (r *Report) addSets(ctx context.Context, client *kube.Client, namespace, name string) error {
	families, err := client.Families(ctx, namespace, name)
	if err != nil || len(families) == 0 {
		r.none = "There is no PodCliqueSet in " + cmp.Or(namespace, "any namespace") + "."
		return err
	}
	labels, err := client.NodeLabels(ctx, "")
	if err != nil && !kube.Hidden(err) {
		return err
	}
	atlases := map[string]kube.Atlas{}
	for _, family := range families {
		topology := family.Set.Spec.Template.TopologyName()
		if _, read := atlases[topology]; !read {
			levels, err := client.Levels(ctx, topology)
			if err != nil && !kube.Hidden(err) {
				return err
			}
			atlases[topology] = kube.Atlas{Levels: levels, Labels: labels}
		}
		r.Items = append(r.Items, ofSet(family, atlases[topology]))
	}
	return nil
}

func (r *Report) addGroups(ctx context.Context, client *kube.Client, name string) error {
	groups := client.Coppice.OrkestraV1alpha1().ApplicationGroups()
	if name != "" {
		group, err := groups.Get(ctx, name, metav1.GetOptions{})
		r.Items = append(r.Items, ofGroup(group))
		return err
	}
	list, err := groups.List(ctx, metav1.ListOptions{})
	for i := range list.Items {
		r.Items = append(r.Items, ofGroup(&list.Items[i]))
	}
	r.none = "There is no ApplicationGroup."
	return kube.Installed(err)
}
