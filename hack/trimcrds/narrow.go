package main

import (
	"cmp"
	"math"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"coppice.dev/coppice/internal/yamlfile/decode"
)

// narrow bounds quantities and ports, the two kinds of integer-or-string. Only
// quantities come with a pattern. It bounds int32 too, since Kubernetes 1.34
// does not enforce that format.
func narrow(schema *apiextensionsv1.JSONSchemaProps) {
	switch {
	case schema.XIntOrString && schema.Pattern != "":
		schema.Pattern = decode.QuantityPattern
	case schema.XIntOrString || schema.Format == "int32":
		schema.Minimum = cmp.Or(schema.Minimum, new(float64(math.MinInt32)))
		schema.Maximum = cmp.Or(schema.Maximum, new(float64(math.MaxInt32)))
	case schema.Items != nil:
		narrow(schema.Items.Schema)
		return
	case schema.AdditionalProperties != nil && schema.AdditionalProperties.Schema != nil:
		narrow(schema.AdditionalProperties.Schema)
	}
	eachField(schema, func(_ string, field *apiextensionsv1.JSONSchemaProps) { narrow(field) })
}
