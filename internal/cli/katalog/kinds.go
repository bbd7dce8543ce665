package katalog

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"coppice.dev/coppice/internal/cli/manifest"
	"coppice.dev/coppice/internal/katalog/render"
	"coppice.dev/coppice/internal/katalog/shape"
	"coppice.dev/coppice/internal/katalog/spec"
)

// knownCRD looks among the Katalogs' own files and Coppice's CRDs, and returns nil for any other kind.
func knownCRD(set *spec.Set, kind schema.GroupKind) *apiextensionsv1.CustomResourceDefinition {
	for _, operator := range set.All() {
		if operator.CRD != nil && operator.APITypes.GVK().GroupKind() == kind {
			return operator.CRD
		}
	}
	return manifest.ShippedCRD(kind)
}

func shapeOf(set *spec.Set, gvk schema.GroupVersionKind) *shape.Shape {
	if crd := knownCRD(set, gvk.GroupKind()); crd != nil {
		return shape.OfCRD(crd, gvk.Version)
	}
	return shape.OfBuiltIn(gvk)
}

// offlineKinds stands in for the API server.
func offlineKinds(set *spec.Set) render.Kinds {
	known := map[*spec.Entry]render.Kind{}
	return func(entry *spec.Entry) (render.Kind, error) {
		kind, ok := known[entry]
		if ok {
			return kind, nil
		}
		kind = render.Kind{Namespaced: ptr.Deref(entry.Namespaced, true), Shape: shape.OfBuiltIn(entry.GVK)}
		if crd := knownCRD(set, entry.GVK.GroupKind()); crd != nil {
			kind = render.Kind{Namespaced: crd.Spec.Scope != apiextensionsv1.ClusterScoped, Shape: shape.OfCRD(crd, entry.GVK.Version)}
		}
		known[entry] = kind
		return kind, nil
	}
}
