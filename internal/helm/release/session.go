package release

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"slices"
	"time"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/kube"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/cli-runtime/pkg/resource"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/kubectl/pkg/validation"

	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
	orkestrav1 "coppice.dev/coppice/pkg/apis/orkestra/v1alpha1"
)

// statusWorkers is what Helm's command line uses. The SDK's default is to read statuses in line.
const statusWorkers = 8

// A session is Helm's view of the cluster for one action. Actions modify their
// configuration, and must see the kinds that an earlier release has just defined.
type session struct {
	config      *action.Configuration
	objects     *objects
	waitOptions []kube.WaitOption
}

func (r *Release) newSession(ctx context.Context) (*session, error) {
	client, err := discovery.NewDiscoveryClientForConfig(r.client.server)
	if err != nil {
		return nil, err
	}
	cached := memory.NewMemCacheClient(client)
	cluster := &cluster{server: r.client.server, discovery: cached, mapper: restmapper.NewDeferredDiscoveryRESTMapper(cached)}

	s := &session{config: action.NewConfiguration(action.ConfigurationSetLogger(slog.DiscardHandler)), objects: &objects{Client: kube.New(cluster), release: r.ReleaseRef}}
	s.objects.Namespace, s.objects.Factory = r.Namespace, withoutSchemas{s.objects.Factory}
	s.objects.awaitGone = func(list kube.ResourceList, timeout time.Duration) error { return awaitGone(ctx, list, timeout) }
	s.objects.SetLogger(slog.DiscardHandler)
	s.config.RESTClientGetter, s.config.KubeClient, s.config.Releases = cluster, s.objects, r.records
	s.config.SetHookOutputFunc(func(_, _, _ string) io.Writer { return io.Discard })
	s.waitOptions = []kube.WaitOption{
		kube.WithWaitContext(ctx), kube.WithStatusComputeWorkers(statusWorkers), kube.WithKStatusReaders(newSetReader(cluster.mapper)),
	}
	return s, nil
}

// cluster is a genericclioptions.RESTClientGetter that reads no kubeconfig and no disk cache.
type cluster struct {
	server    *rest.Config
	discovery discovery.CachedDiscoveryInterface
	mapper    meta.RESTMapper
}

func (c *cluster) ToRESTConfig() (*rest.Config, error)    { return rest.CopyConfig(c.server), nil }
func (c *cluster) ToRESTMapper() (meta.RESTMapper, error) { return c.mapper, nil }

func (c *cluster) ToDiscoveryClient() (discovery.CachedDiscoveryInterface, error) {
	return c.discovery, nil
}

func (*cluster) ToRawKubeConfigLoader() clientcmd.ClientConfig {
	return clientcmd.NewDefaultClientConfig(clientcmdapi.Config{}, &clientcmd.ConfigOverrides{})
}

// withoutSchemas leaves validation to the API server. Helm would download the OpenAPI
// document for each manifest, only to learn that the server validates.
type withoutSchemas struct{ kube.Factory }

func (withoutSchemas) Validator(string) (validation.Schema, error) {
	return validation.NullSchema{}, nil
}

// objects is Helm's client, with the changes that its options do not offer.
type objects struct {
	*kube.Client
	release orkestrav1.ReleaseRef
	// lenient has the API server drop unknown fields.
	lenient bool
	// updated, if set, runs between an update and the wait for it.
	updated func(kube.ResourceList) error
	// awaitGone has the action's context, which Helm does not pass on.
	awaitGone func(kube.ResourceList, time.Duration) error
	// deleteErr is what Helm's uninstall knows and does not say.
	deleteErr error
}

// Build leaves out of an old manifest the kinds that the cluster no longer serves: their
// objects went with them. Helm asks to validate only the manifests that it is about to apply.
func (o *objects) Build(manifest io.Reader, validate bool) (kube.ResourceList, error) {
	list, err := o.Client.Build(manifest, validate)
	if !validate {
		err = utilerrors.FilterOut(err, meta.IsNoMatchError)
	}
	return list, err
}

// Update does not delete an object that has since passed to another release.
func (o *objects) Update(original, target kube.ResourceList, options ...kube.ClientUpdateOption) (*kube.Result, error) {
	passedOn := original.Difference(target).Filter(func(info *resource.Info) bool {
		marks, err := annotationsOf(info)
		return err == nil && marks[annotationReleaseName] != "" && !marksFor(marks, o.release)
	})
	original = original.Difference(passedOn)
	if o.lenient {
		options = append(options, kube.ClientUpdateOptionFieldValidationDirective(kube.FieldValidationDirectiveIgnore))
	}
	result, err := o.Client.Update(original, target, options...)
	if err == nil && o.updated != nil {
		err = o.updated(target)
	}
	return result, err
}

// Delete makes a workload outlast its pods, so that a wait for it is a wait for them.
// Other kinds go at once: the garbage collector takes half a minute to learn of a new one.
func (o *objects) Delete(list kube.ResourceList, _ metav1.DeletionPropagation) (*kube.Result, []error) {
	result := &kube.Result{}
	var errs []error
	for _, info := range list {
		policy := metav1.DeletePropagationBackground
		if runsPods(info) {
			policy = metav1.DeletePropagationForeground
		}
		if _, failed := o.Client.Delete(kube.ResourceList{info}, policy); len(failed) > 0 {
			errs = append(errs, failed...)
		} else {
			result.Deleted.Append(info)
		}
	}
	o.deleteErr = errors.Join(errs...)
	return result, errs
}

func runsPods(info *resource.Info) bool {
	return slices.Contains([]string{"apps", "batch", grovev1.SchemeGroupVersion.Group}, info.Mapping.GroupVersionKind.Group)
}
