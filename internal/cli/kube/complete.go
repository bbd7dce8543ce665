package kube

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericclioptions"
)

// completionTime keeps a cluster that is out of reach from hanging a shell.
const completionTime = 5 * time.Second

// Complete offers the types, and then the names in the cluster.
func (kinds Kinds) Complete(flags *genericclioptions.ConfigFlags) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		directive, offers := cobra.ShellCompDirectiveNoFileComp, []string(nil)
		switch word, _, slash := strings.Cut(typed, "/"); {
		case len(args) == 0 && slash:
			offers = kinds.names(command.Context(), flags, word, word+"/")
		case len(args) == 0:
			offers, directive = kinds.shortNames("/"), directive|cobra.ShellCompDirectiveNoSpace
		case len(args) == 1 && !strings.Contains(args[0], "/"):
			offers = kinds.names(command.Context(), flags, args[0], "")
		}
		return slices.DeleteFunc(offers, func(offer string) bool { return !strings.HasPrefix(offer, typed) }), directive
	}
}

func (kinds Kinds) names(ctx context.Context, flags *genericclioptions.ConfigFlags, word, prefix string) []string {
	target, err := kinds.Parse([]string{word})
	if err != nil || target.Name != "" {
		return nil
	}
	return target.Kind.Names(ctx, flags, prefix)
}

// Names returns those of the kind's objects, each after a prefix. Completion has no way to report an error.
func (k *Kind) Names(ctx context.Context, flags *genericclioptions.ConfigFlags, prefix string) (names []string) {
	ctx, cancel := context.WithTimeout(ctx, completionTime)
	defer cancel()
	c, err := Connect(flags)
	if err != nil {
		return nil
	}
	if k.ClusterWide {
		c.Namespace = metav1.NamespaceNone
	}
	list, err := c.Metadata.Resource(k.Resource).Namespace(c.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil
	}
	for _, item := range list.Items {
		names = append(names, prefix+item.Name)
	}
	return names
}
