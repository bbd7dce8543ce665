package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"coppice.dev/coppice/internal/yamlfile"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
	orkestrav1 "coppice.dev/coppice/pkg/apis/orkestra/v1alpha1"
	schedulerv1 "coppice.dev/coppice/pkg/apis/scheduler/v1alpha1"
)

// Kind is a kind of object that an argument may name.
type Kind struct {
	Name     string
	Resource schema.GroupVersionResource
	// ShortNames are kubectl's. Help and completion use the first.
	ShortNames  []string
	ClusterWide bool
}

// The kinds.
var (
	PodCliqueSet = &Kind{Name: "PodCliqueSet", Resource: grovev1.SchemeGroupVersion.WithResource("podcliquesets"), ShortNames: []string{"pcs"}}
	PodGang      = &Kind{Name: "PodGang", Resource: schedulerv1.SchemeGroupVersion.WithResource("podgangs"), ShortNames: []string{"podgang", "pg"}}
	Job          = &Kind{Name: "Job", Resource: batchv1.SchemeGroupVersion.WithResource("jobs"), ShortNames: []string{"job"}}
	StatefulSet  = &Kind{Name: "StatefulSet", Resource: appsv1.SchemeGroupVersion.WithResource("statefulsets"), ShortNames: []string{"sts"}}
	Deployment   = &Kind{Name: "Deployment", Resource: appsv1.SchemeGroupVersion.WithResource("deployments"), ShortNames: []string{"deploy"}}
	Pod          = &Kind{Name: "Pod", Resource: corev1.SchemeGroupVersion.WithResource("pods"), ShortNames: []string{"pod", "po"}}

	ApplicationGroup = &Kind{
		Name: "ApplicationGroup", Resource: orkestrav1.SchemeGroupVersion.WithResource("applicationgroups"),
		ShortNames: []string{"appgroup", "ag"}, ClusterWide: true,
	}
)

// answersTo takes the spellings that kubectl does, such as pcs and podcliquesets.grove.io.
func (k *Kind) answersTo(word string) bool {
	name, group, qualified := strings.Cut(strings.ToLower(word), ".")
	if qualified && strings.TrimPrefix(group, k.Resource.Version+".") != k.Resource.Group {
		return false
	}
	return name == strings.ToLower(k.Name) || name == k.Resource.Resource || slices.Contains(k.ShortNames, name)
}

// Target is what a command's arguments name. Without a Name it is all of its kind.
type Target struct {
	Kind *Kind
	Name string
}

// Kinds are those that a command takes.
type Kinds []*Kind

// Parse reads TYPE/NAME, TYPE NAME or TYPE. With no arguments, the target has no kind.
func (kinds Kinds) Parse(args []string) (Target, error) {
	if len(args) == 0 {
		return Target{}, nil
	}
	word, name, slash := strings.Cut(args[0], "/")
	switch {
	case len(args) > 2 || slash && len(args) > 1:
		return Target{}, errors.New("name one object, as TYPE/NAME or TYPE NAME")
	case slash && name == "":
		return Target{}, fmt.Errorf("%q has no name: write %sNAME", args[0], args[0])
	case len(args) == 2:
		name = args[1]
	}
	if i := slices.IndexFunc(kinds, func(k *Kind) bool { return k.answersTo(word) }); i >= 0 {
		return Target{kinds[i], name}, nil
	}
	if name == "" {
		return Target{}, fmt.Errorf("%q is not a type: write TYPE/NAME, as in %s/%s", word, kinds[0].ShortNames[0], word)
	}
	return Target{}, fmt.Errorf("this command does not take the type %q: %s", word, yamlfile.Suggest(word, kinds.shortNames("")))
}

func (kinds Kinds) shortNames(suffix string) (names []string) {
	for _, kind := range kinds {
		names = append(names, kind.ShortNames[0]+suffix)
	}
	return names
}

// AddAllNamespaces gives a command -A.
func AddAllNamespaces(command *cobra.Command) *bool {
	return command.Flags().BoolP("all-namespaces", "A", false, "look in all namespaces")
}

// Scope returns the namespace to look for a target in, which is empty for all.
func (c *Client) Scope(target Target, all bool) (string, error) {
	switch {
	case !all:
		return c.Namespace, nil
	case target.Name != "" && !target.Kind.ClusterWide:
		return "", errors.New("an object cannot be found by name across all namespaces: use --namespace in place of -A")
	default:
		return metav1.NamespaceAll, nil
	}
}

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
	if err != nil {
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
