package controlcenter

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	resourcev1client "k8s.io/client-go/kubernetes/typed/resource/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"coppice.dev/coppice/internal/cli/controlcenter/view"
	"coppice.dev/coppice/pkg/client/clientset/versioned"
)

// cluster is where the mirrors read from.
type cluster struct {
	core, resource, grove, scheduler, orkestra cache.Getter
	// namespace is empty for all.
	namespace string
}

func connect(config *rest.Config, namespace string) (*cluster, error) {
	config = rest.CopyConfig(config)
	// A timeout would cut every watch short.
	config.Timeout, config.QPS, config.WarningHandlerWithContext = 0, -1, rest.NoWarnings{}
	coppice, err := versioned.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	config.ContentType = runtime.ContentTypeProtobuf
	core, coreErr := corev1client.NewForConfig(config)
	resource, resourceErr := resourcev1client.NewForConfig(config)
	if err := errors.Join(coreErr, resourceErr); err != nil {
		return nil, err
	}
	return &cluster{
		core: core.RESTClient(), resource: resource.RESTClient(), namespace: namespace,
		grove: coppice.GroveV1alpha1().RESTClient(), scheduler: coppice.SchedulerV1alpha1().RESTClient(), orkestra: coppice.OrkestraV1alpha1().RESTClient(),
	}, nil
}

// watch mirrors the cluster until ctx ends. The function that it returns reads
// the mirrors, and says how each resource is faring.
func (c *cluster) watch(ctx context.Context, changed func()) func() (view.Snapshot, map[string]access) {
	all := func(client cache.Getter, resource, namespace string) *cache.ListWatch {
		return cache.NewListWatchFromClient(client, resource, namespace, fields.Everything())
	}
	notEnded := fields.AndSelectors(
		fields.OneTermNotEqualSelector("status.phase", string(corev1.PodSucceeded)),
		fields.OneTermNotEqualSelector("status.phase", string(corev1.PodFailed)))

	nodes := startMirror(ctx, all(c.core, "nodes", ""), view.SummarizeNode, changed)
	pods := startMirror(ctx, cache.NewListWatchFromClient(c.core, "pods", c.namespace, notEnded), view.SummarizePod, changed)
	devices := startMirror(ctx, all(c.resource, "resourceslices", ""), view.SummarizeSlice, changed)
	claims := startMirror(ctx, all(c.resource, "resourceclaims", c.namespace), view.SummarizeClaim, changed)
	podGangs := startMirror(ctx, all(c.scheduler, "podgangs", c.namespace), view.SummarizePodGang, changed)
	topologies := startMirror(ctx, all(c.grove, "clustertopologies", ""), view.SummarizeTopology, changed)
	bindings := startMirror(ctx, all(c.grove, "clustertopologybindings", ""), view.SummarizeBinding, changed)
	groups := startMirror(ctx, all(c.orkestra, "applicationgroups", ""), view.SummarizeGroup, changed)

	return func() (s view.Snapshot, byKind map[string]access) {
		byKind = map[string]access{}
		var configured, bound []view.Topology
		s.Nodes, byKind["Nodes"] = nodes.read()
		s.Pods, byKind["Pods"] = pods.read()
		s.Slices, byKind["ResourceSlices"] = devices.read()
		s.Claims, byKind["ResourceClaims"] = claims.read()
		s.PodGangs, byKind["PodGangs"] = podGangs.read()
		configured, byKind["ClusterTopologies"] = topologies.read()
		bound, byKind["ClusterTopologyBindings"] = bindings.read()
		s.Groups, byKind["ApplicationGroups"] = groups.read()
		s.Topologies = slices.Concat(configured, bound)
		return s, byKind
	}
}
