// Package apply puts YAML manifests into a cluster with server-side apply.
package apply

import (
	"context"
	"io/fs"
	"os"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"

	"coppice.dev/coppice/internal/yamlfile"
)

// FieldManager owns the fields that this package applies.
const FieldManager = "coppice"

// Files applies the files that match each pattern, one pattern after the other.
// An object that names no namespace goes to the default one. CRDs are
// established by the time the next pattern starts.
func Files(ctx context.Context, config *rest.Config, files fs.FS, patterns ...string) error {
	a, err := newApplier(config)
	if err != nil {
		return err
	}
	for _, pattern := range patterns {
		paths, err := fs.Glob(files, pattern)
		if err != nil {
			return err
		}
		group, ctx := errgroup.WithContext(ctx)
		for _, path := range paths {
			group.Go(func() error {
				data, err := fs.ReadFile(files, path)
				if err != nil {
					return err
				}
				return a.documents(ctx, path, data)
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
	return nil
}

// File applies the documents of a file in order.
func File(ctx context.Context, config *rest.Config, path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return text(ctx, config, path, data)
}

// YAML applies the documents in order.
func YAML(ctx context.Context, config *rest.Config, documents string) error {
	return text(ctx, config, "", []byte(documents))
}

func text(ctx context.Context, config *rest.Config, file string, data []byte) error {
	a, err := newApplier(config)
	if err != nil {
		return err
	}
	return a.documents(ctx, file, data)
}

type applier struct {
	client dynamic.Interface
	mapper meta.ResettableRESTMapper
	// defined has the GroupKinds of the CRDs applied so far.
	defined *sync.Map
}

func newApplier(config *rest.Config) (applier, error) {
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return applier{}, err
	}
	kinds, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return applier{}, err
	}
	return applier{client: client, mapper: restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(kinds)), defined: &sync.Map{}}, nil
}

func (a applier) documents(ctx context.Context, file string, data []byte) error {
	documents, err := yamlfile.Read(file, data)
	if err != nil {
		return err
	}
	for _, document := range documents {
		if err := document.Expect(yamlfile.Map); err != nil {
			return err
		}
		object := &unstructured.Unstructured{Object: document.KubectlValue().(map[string]any)}
		if len(object.Object) == 0 {
			continue
		}
		if object.GetAPIVersion() == "" || object.GetKind() == "" || object.GetName() == "" {
			return document.Errorf("needs apiVersion, kind and metadata.name")
		}
		if err := a.object(ctx, object); err != nil {
			return document.Errorf("%s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	return nil
}

func (a applier) object(ctx context.Context, object *unstructured.Unstructured) error {
	kind := object.GroupVersionKind()
	mapping, err := a.mapping(ctx, kind)
	if err != nil {
		return err
	}
	if mapping.Scope.Name() == meta.RESTScopeNameNamespace && object.GetNamespace() == "" {
		object.SetNamespace(metav1.NamespaceDefault)
	}
	resource := a.client.Resource(mapping.Resource).Namespace(object.GetNamespace())
	if _, err := resource.Apply(ctx, object.GetName(), object, metav1.ApplyOptions{FieldManager: FieldManager, Force: true}); err != nil {
		return err
	}
	if kind.GroupKind() == apiextensionsv1.Kind("CustomResourceDefinition") {
		return a.waitEstablished(ctx, resource, object.GetName())
	}
	return nil
}

// mapping waits for discovery to show a kind that has just been defined.
func (a applier) mapping(ctx context.Context, kind schema.GroupVersionKind) (mapping *meta.RESTMapping, err error) {
	_, defined := a.defined.Load(kind.GroupKind())
	_ = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 10*time.Second, true, func(context.Context) (bool, error) { // The last answer stands.
		if mapping, err = a.mapper.RESTMapping(kind.GroupKind(), kind.Version); !defined || !meta.IsNoMatchError(err) {
			return true, nil
		}
		a.mapper.Reset()
		return false, nil
	})
	return mapping, err
}

func (a applier) waitEstablished(ctx context.Context, crds dynamic.ResourceInterface, name string) error {
	return wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		object, err := crds.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return false, err
		}
		var crd apiextensionsv1.CustomResourceDefinition
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &crd); err != nil {
			return false, err
		}
		a.defined.Store(schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}, true)
		return apihelpers.IsCRDConditionTrue(&crd, apiextensionsv1.Established), nil
	})
}
