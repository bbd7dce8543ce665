package katalog

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/retry"

	"coppice.dev/coppice/internal/cli/kube"
	"coppice.dev/coppice/internal/cli/output"
	"coppice.dev/coppice/internal/katalog/managed"
	"coppice.dev/coppice/internal/kube/finalizers"
)

type retirement struct {
	resources metadata.Getter
	namespace string
	selector  string
	dryRun    bool
	// orphan means that the resources go with their CRD, which is no request to delete their children.
	orphan bool
	out    io.Writer
}

func newRetireCommand(flags *genericclioptions.ConfigFlags, streams genericiooptions.IOStreams) *cobra.Command {
	r := retirement{out: streams.Out}
	command := &cobra.Command{
		Use:   "retire RESOURCE",
		Short: "Take a stopped operator's finalizers off its resources",
		Long: `Take a stopped operator's finalizers off its resources, in all namespaces unless -n names one.

Stop the operator first, or it will put them back. Its onDelete will not run. Nothing is
deleted, but for resources whose deletion was waiting for those finalizers. If their CRD is
being deleted, their children stay.`,
		Example: `  kubectl coppice katalog retire models.example.com --dry-run`,
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			client, err := kube.Connect(flags)
			if err != nil {
				return err
			}
			mapper, err := flags.ToRESTMapper()
			if err != nil {
				return err
			}
			resource, err := mapper.ResourceFor(schema.ParseGroupResource(args[0]).WithVersion(""))
			if err != nil {
				return fmt.Errorf("%w: name the kind as `kubectl get crd` does, as in models.example.com", err)
			}
			if r.resources = client.Metadata.Resource(resource); client.Explicit {
				r.namespace = client.Namespace
			}
			if r.orphan, err = beingRemoved(command.Context(), client.Metadata, resource.GroupResource()); err != nil {
				return err
			}
			return r.run(command.Context())
		},
	}
	command.Flags().StringVarP(&r.selector, "selector", "l", "", "only the resources with these `labels`")
	command.Flags().BoolVar(&r.dryRun, "dry-run", false, "list the resources, and change nothing")
	return command
}

func beingRemoved(ctx context.Context, client metadata.Interface, resource schema.GroupResource) (bool, error) {
	crd, err := client.Resource(apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")).Get(ctx, resource.String(), metav1.GetOptions{})
	if kube.Hidden(err) {
		return false, nil
	}
	return err == nil && crd.DeletionTimestamp != nil, err
}

func (r retirement) run(ctx context.Context) error {
	held, err := r.held(ctx)
	if err != nil {
		return err
	}
	if len(held) == 0 {
		fmt.Fprintln(r.out, "No resource has an operator's finalizer.")
	}
	var errs []error
	for _, name := range held {
		if r.dryRun {
			fmt.Fprintln(r.out, output.Clean(name.String()), "would be released")
		} else if err := retry.RetryOnConflict(retry.DefaultRetry, func() error { return r.release(ctx, name) }); err != nil && !apierrors.IsNotFound(err) {
			errs = append(errs, fmt.Errorf("%s: %w", name, err))
		} else {
			fmt.Fprintln(r.out, output.Clean(name.String()), "released")
		}
	}
	if r.dryRun || len(errs) > 0 {
		return errors.Join(errs...)
	}
	if held, err = r.held(ctx); len(held) > 0 {
		return fmt.Errorf("%s has the finalizer again, so its operator still runs: stop that, and retire it again", held[0])
	}
	return err
}

func (r retirement) held(ctx context.Context) (names []cache.ObjectName, err error) {
	list, err := r.resources.Namespace(r.namespace).List(ctx, metav1.ListOptions{LabelSelector: r.selector})
	if err != nil {
		return nil, err
	}
	for _, resource := range list.Items {
		if managed.Held(&resource) {
			names = append(names, cache.MetaObjectToName(&resource))
		}
	}
	return names, nil
}

func (r retirement) release(ctx context.Context, name cache.ObjectName) error {
	client := r.resources.Namespace(name.Namespace)
	if r.orphan {
		if err := client.Delete(ctx, name.Name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationOrphan)}); err != nil {
			return err
		}
	}
	resource, err := client.Get(ctx, name.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	managed.Release(resource)
	_, err = client.Patch(ctx, name.Name, types.MergePatchType, finalizers.Patch(resource, resource.Finalizers, managed.Label), metav1.PatchOptions{})
	return err
}
