package manifest

import (
	"fmt"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"coppice.dev/coppice/manifests"
)

// ShippedCRD returns the CRD of one of Coppice's kinds, and nil for any other.
func ShippedCRD(kind schema.GroupKind) *apiextensionsv1.CustomResourceDefinition {
	resource, _ := meta.UnsafeGuessKindToResource(kind.WithVersion(""))
	data, err := manifests.FS.ReadFile(fmt.Sprintf("chart/definitions/%s_%s.yaml", kind.Group, resource.Resource))
	var crd apiextensionsv1.CustomResourceDefinition
	if err != nil || yaml.Unmarshal(data, &crd) != nil || crd.Spec.Names.Kind != kind.Kind {
		return nil
	}
	return &crd
}

// ServerSchema returns a CRD's schema in the two forms that the API server's own code takes.
func ServerSchema(written *apiextensionsv1.JSONSchemaProps) (*apiextensions.JSONSchemaProps, *structural.Structural, error) {
	var properties apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(written, &properties, nil); err != nil {
		return nil, nil, err
	}
	structure, err := structural.NewStructural(&properties)
	return &properties, structure, err
}
