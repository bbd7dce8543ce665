// Package kinds caches the kinds that Katalogs mention, whether or not they are installed yet.
//
// Operators share one informer for each kind. A kind that is missing, or that may not be
// watched, says so and goes on trying, so nothing else has to wait for it.
package kinds

import (
	"context"
	"fmt"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"coppice.dev/coppice/internal/katalog/render"
)

// Use says which objects of a kind a cache holds, and in which form.
type Use int

// Values of Use.
const (
	// Resources are all, as *Object with labels.
	Resources Use = iota
	// Children are those with an owner's label, as *Object.
	Children
	// Plain are all, as *unstructured.Unstructured, for users' code.
	Plain
)

type request struct {
	gvk schema.GroupVersionKind
	use Use
}

// A Registry has the caches of one process.
type Registry struct {
	// Client is the one that all operators share.
	Client dynamic.Interface

	discovery discovery.ServerResourcesInterfaceWithContext
	crds      apiextensionsclient.CustomResourceDefinitionInterface
	// definitions reads CRDs without their schemas.
	definitions metadata.ResourceInterface
	// changes watches the metadata of CRDs.
	changes cache.SharedIndexInformer
	kinds   map[request]*Kind
}

// New returns a registry with no kinds yet.
func New(server *rest.Config) (*Registry, error) {
	r := &Registry{kinds: map[request]*Kind{}}
	var err error
	if r.Client, err = dynamic.NewForConfig(server); err != nil {
		return nil, err
	}
	if r.discovery, err = discovery.NewDiscoveryClientForConfig(server); err != nil {
		return nil, err
	}
	extensions, err := apiextensionsclient.NewForConfig(server)
	if err != nil {
		return nil, err
	}
	r.crds = extensions.CustomResourceDefinitions()
	return r, r.watchCRDs(server)
}

func (r *Registry) watchCRDs(server *rest.Config) error {
	client, err := metadata.NewForConfig(server)
	if err != nil {
		return err
	}
	crds := client.Resource(apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions"))
	r.definitions = crds
	r.changes = cache.NewSharedIndexInformer(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return crds.List(ctx, options)
		},
		WatchFuncWithContext: crds.Watch,
	}, &metav1.PartialObjectMetadata{}, 0, nil)
	if err := r.changes.SetTransform(func(item any) (any, error) {
		// kubectl's annotation is the whole CRD again.
		if crd, ok := item.(*metav1.PartialObjectMetadata); ok {
			crd.Annotations, crd.ManagedFields = nil, nil
		}
		return item, nil
	}); err != nil {
		return err
	}
	changed := func(item any) {
		name, _ := cache.DeletionHandlingMetaNamespaceKeyFunc(item) // It has metadata.
		_, group, _ := strings.Cut(name, ".")
		for _, kind := range r.kinds {
			if kind.GVK.Group == group {
				kind.poke(name)
			}
		}
	}
	_, err = r.changes.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: changed, DeleteFunc: changed, UpdateFunc: func(_, item any) { changed(item) }})
	return err
}

// Kind returns a cache, which it makes if need be. Call it before Run.
func (r *Registry) Kind(gvk schema.GroupVersionKind, use Use) (*Kind, error) {
	if kind, ok := r.kinds[request{gvk, use}]; ok {
		return kind, nil
	}
	kind := newKind(r, gvk, use)
	r.kinds[request{gvk, use}] = kind
	if err := kind.Informer.SetTransform(func(item any) (any, error) { return transform(item, use) }); err != nil {
		return nil, fmt.Errorf("cache %s: %w", gvk.Kind, err)
	}
	return kind, nil
}

func transform(item any, use Use) (any, error) {
	object, ok := item.(*unstructured.Unstructured)
	if !ok || use == Plain {
		return item, nil
	}
	compact, err := Compact(object)
	if use == Resources {
		compact.Labels, compact.Owner, compact.Mark = object.GetLabels(), "", render.Mark{}
	}
	return compact, err
}

// Run keeps the caches current until ctx ends. It only reads, so a standby runs it too.
func (r *Registry) Run(ctx context.Context) {
	for _, kind := range r.kinds {
		go kind.run(ctx)
	}
	r.changes.RunWithContext(ctx)
}
