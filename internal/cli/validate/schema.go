package validate

import (
	"context"
	"fmt"
	"io/fs"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"sigs.k8s.io/yaml"

	"coppice.dev/coppice/manifests"
)

// schemas are those of the shipped CRDs, each read when it is first needed. Other kinds have nil.
type schemas map[schema.GroupVersionKind]*crdSchema

type crdSchema struct {
	structure *structural.Structural
	values    validation.SchemaValidator
	rules     *cel.Validator
}

// check gives a document its CRD's defaults, and validates it as the API server would.
func (all schemas) check(ctx context.Context, kind schema.GroupVersionKind, document map[string]any) field.ErrorList {
	s, read := all[kind]
	if !read {
		var err error
		if s, err = readSchema(kind); err != nil {
			return field.ErrorList{field.InternalError(field.NewPath("kind"), err)}
		}
		all[kind] = s
	}
	if s == nil {
		return nil
	}
	delete(document, "status") // It is ignored on create.
	defaulting.PruneNonNullableNullsWithoutDefaults(document, s.structure)
	defaulting.Default(document, s.structure)
	errs := append(validation.ValidateCustomResource(nil, document, s.values), listtype.ValidateListSetsAndMaps(nil, s.structure, document)...)
	if len(errs) == 0 { // The rules count on the schema.
		errs, _ = s.rules.Validate(ctx, nil, s.structure, document, nil, celconfig.RuntimeCELCostBudget)
	}
	for _, err := range errs {
		err.Detail = strings.TrimPrefix(err.Detail, err.Field+" in body ")
		if err.Field == "<nil>" {
			err.Field = ""
		}
	}
	return errs
}

func readSchema(kind schema.GroupVersionKind) (*crdSchema, error) {
	resource, _ := meta.UnsafeGuessKindToResource(kind)
	name := fmt.Sprintf("chart/definitions/%s_%s.yaml", kind.Group, resource.Resource)
	data, err := fs.ReadFile(manifests.FS, name)
	if err != nil {
		return nil, nil //nolint:nilerr,nilnil // It is one of Kubernetes' own kinds.
	}
	var crd apiextensionsv1.CustomResourceDefinition
	if err := yaml.Unmarshal(data, &crd); err != nil {
		return nil, err
	}
	var properties apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(crd.Spec.Versions[0].Schema.OpenAPIV3Schema, &properties, nil); err != nil {
		return nil, err
	}
	s := &crdSchema{}
	if s.structure, err = structural.NewStructural(&properties); err != nil {
		return nil, err
	}
	s.rules = cel.NewValidator(s.structure, true, celconfig.PerCallLimit)
	s.values, _, err = validation.NewSchemaValidator(&properties)
	return s, err
}
