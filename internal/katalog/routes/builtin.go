package routes

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"

	"coppice.dev/coppice/internal/katalog/oncop"
	"coppice.dev/coppice/internal/katalog/spec"
	"coppice.dev/coppice/internal/manager/operator"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
	schedulerv1 "coppice.dev/coppice/pkg/apis/scheduler/v1alpha1"
)

const builtInThreshold = 5

var (
	cliques = grovev1.SchemeGroupVersion.WithResource("podcliques")
	pods    = corev1.SchemeGroupVersion.WithResource("pods")
	// families says, for each namespaced kind, which label its children carry its name in.
	families = map[string]struct {
		label    string
		children []schema.GroupVersionResource
	}{
		"PodCliqueSet": {grovev1.LabelPartOf, []schema.GroupVersionResource{
			cliques, grovev1.SchemeGroupVersion.WithResource("podcliquescalinggroups"), schedulerv1.SchemeGroupVersion.WithResource("podgangs"),
		}},
		"PodCliqueScalingGroup": {grovev1.LabelScalingGroup, []schema.GroupVersionResource{cliques}},
		"PodClique":             {grovev1.LabelPodClique, []schema.GroupVersionResource{pods}},
		"PodGang":               {grovev1.LabelPodGang, []schema.GroupVersionResource{pods}},
	}
)

// BuiltIn presents one of Coppice's own controllers. Their caches hold only what they need,
// so its resources are read from the API server.
type BuiltIn struct {
	operator.Runner
	Client dynamic.Interface
	// Configured means that its number of workers is not the default.
	Configured bool
}

// Describe implements Operator.
func (b BuiltIn) Describe() oncop.Operator {
	o := oncop.Describe(b.Health(), oncop.Queue{DegradeThreshold: builtInThreshold}, "")
	if o.Resync, o.Workers.Source = "0s", "default"; b.Configured {
		o.Workers.Source = "configured"
	}
	if subject := b.Subject(); subject.Store != nil {
		o.GVK, o.ResourceCount = subject.Kind.String(), len(subject.Store.ListKeys())
	}
	return o
}

func (b BuiltIn) resource() schema.GroupVersionResource {
	plural, _ := meta.UnsafeGuessKindToResource(b.Subject().Kind)
	return plural
}

// Resource implements Operator.
func (b BuiltIn) Resource() (resource schema.GroupResource, namespaced bool) {
	_, namespaced = families[b.Subject().Kind.Kind]
	return b.resource().GroupResource(), namespaced
}

// each pages through a list, which may be far larger than the controller is allowed to grow.
func each(ctx context.Context, client dynamic.ResourceInterface, options metav1.ListOptions, visit func(*unstructured.Unstructured)) error {
	for options.Limit = 100; ; {
		page, err := client.List(ctx, options)
		if err != nil {
			return err
		}
		for _, item := range page.Items {
			visit(&item)
		}
		if options.Continue = page.GetContinue(); options.Continue == "" {
			return nil
		}
	}
}

// List implements Operator.
func (b BuiltIn) List(ctx context.Context, visit func(*unstructured.Unstructured)) error {
	if b.resource().Empty() {
		return nil
	}
	return each(ctx, b.Client.Resource(b.resource()), metav1.ListOptions{}, visit)
}

// Get implements Operator. It lists, as the controllers have no right to get.
func (b BuiltIn) Get(ctx context.Context, name cache.ObjectName) (*Family, error) {
	if b.resource().Empty() {
		return nil, nil
	}
	// A spec can hold Helm values and variables, which a token for these routes is not meant to open.
	family := &Family{HideSpec: true, Children: map[string][]*unstructured.Unstructured{}}
	named := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector(metav1.ObjectNameField, name.Name).String()}
	err := each(ctx, b.Client.Resource(b.resource()).Namespace(name.Namespace), named, func(object *unstructured.Unstructured) { family.Resource = object })
	if err != nil || family.Resource == nil {
		return nil, err
	}
	kin := families[b.Subject().Kind.Kind]
	for _, resource := range kin.children {
		labelled := metav1.ListOptions{LabelSelector: labels.Set{kin.label: name.Name}.String()}
		if err := each(ctx, b.Client.Resource(resource).Namespace(name.Namespace), labelled, func(child *unstructured.Unstructured) {
			child.SetManagedFields(nil)
			delete(child.Object, "spec")
			family.Children[resource.Resource] = append(family.Children[resource.Resource], child)
		}); err != nil {
			return nil, err
		}
	}
	return family, nil
}

// Declaration implements Operator.
func (b BuiltIn) Declaration() (raw, enriched any) {
	kind := b.Subject().Kind
	entry := struct {
		BuiltIn  bool          `json:"builtIn"`
		APITypes spec.APITypes `json:"apiTypes,omitzero"`
		Workers  int           `json:"workers"`
	}{true, spec.APITypes{Group: kind.Group, Version: kind.Version, Kind: kind.Kind, Plural: b.resource().Resource}, b.Health().Workers}
	return entry, entry
}
