// Package shape knows which type belongs where in an object, from a Go type or a CRD's
// schema, and converts what templates yield to it.
package shape

import (
	"encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes/scheme"
)

// Type is a JSON type, as a schema names it.
type Type string

// Values of Type.
const (
	String      Type = "string"
	Integer     Type = "integer"
	Number      Type = "number"
	Boolean     Type = "boolean"
	Object      Type = "object"
	Array       Type = "array"
	IntOrString Type = "int-or-string"
	Quantity    Type = "quantity"
)

// A Shape is what a schema says about types. Nil allows anything, in all methods.
type Shape struct {
	Type   Type
	Fields map[string]*Shape
	// Open objects take keys other than Fields.
	Open bool
	// Rest is the shape of those keys' values, or of an array's items.
	Rest *Shape
	// NeverBlank strings are refused by their schema if they are empty.
	NeverBlank bool
}

// Text is the shape of a string.
var Text = &Shape{Type: String}

// At returns the shape that the keys lead to, and whether an object may have them.
func (s *Shape) At(keys ...string) (*Shape, bool) {
	for _, key := range keys {
		if s == nil {
			break
		}
		field, known := s.Fields[key]
		if !known && !s.Open {
			return nil, false
		} else if !known {
			field = s.Rest
		}
		s = field
	}
	return s, true
}

// Items returns the shape of an array's items.
func (s *Shape) Items() *Shape {
	if s == nil {
		return nil
	}
	return s.Rest
}

// Prune deletes from value the keys that the API server would drop.
func (s *Shape) Prune(value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			if field, ok := s.At(key); !ok {
				delete(value, key)
			} else if field != nil {
				field.Prune(member)
			}
		}
	case []any:
		for _, item := range value {
			s.Items().Prune(item)
		}
	}
}

// OfCRD returns the shape of one version of a custom resource, or nil if there is no such version.
func OfCRD(crd *apiextensionsv1.CustomResourceDefinition, version string) *Shape {
	for _, candidate := range crd.Spec.Versions {
		if candidate.Name == version && candidate.Schema != nil && candidate.Schema.OpenAPIV3Schema != nil {
			root := *candidate.Schema.OpenAPIV3Schema
			root.XEmbeddedResource = true
			return ofSchema(&root)
		}
	}
	return nil
}

func ofSchema(props *apiextensionsv1.JSONSchemaProps) *Shape {
	switch {
	case props == nil:
		return nil
	case props.XIntOrString:
		return &Shape{Type: IntOrString}
	case props.Type == "":
		return nil
	case props.Items != nil:
		return &Shape{Type: Array, Rest: ofSchema(props.Items.Schema)}
	case Type(props.Type) != Object:
		return &Shape{Type: Type(props.Type), NeverBlank: refusesBlank(props)}
	}
	s := &Shape{Type: Object, Fields: map[string]*Shape{}, Open: props.XPreserveUnknownFields != nil && *props.XPreserveUnknownFields}
	for key, property := range props.Properties {
		s.Fields[key] = ofSchema(&property)
	}
	if more := props.AdditionalProperties; more != nil && more.Allows {
		s.Open, s.Rest = true, ofSchema(more.Schema)
	}
	if props.XEmbeddedResource {
		s.Fields["apiVersion"], s.Fields["kind"], s.Fields["metadata"] = Text, Text, Of(reflect.TypeFor[metav1.ObjectMeta]())
	}
	return s
}

func refusesBlank(props *apiextensionsv1.JSONSchemaProps) bool {
	matched, err := regexp.MatchString(props.Pattern, "")
	listed := slices.ContainsFunc(props.Enum, func(value apiextensionsv1.JSON) bool { return string(value.Raw) == `""` })
	return err == nil && !matched || len(props.Enum) > 0 && !listed || props.MinLength != nil && *props.MinLength > 0 || strings.HasPrefix(props.Format, "date")
}

var (
	knownMu sync.Mutex
	known   = map[reflect.Type]*Shape{
		reflect.TypeFor[resource.Quantity]():  {Type: Quantity},
		reflect.TypeFor[intstr.IntOrString](): {Type: IntOrString},
		reflect.TypeFor[[]byte]():             Text,
	}
)

// OfBuiltIn returns the shape of one of Kubernetes' own kinds, or nil for any other.
func OfBuiltIn(gvk schema.GroupVersionKind) *Shape {
	if t, ok := scheme.Scheme.AllKnownTypes()[gvk]; ok {
		return Of(t)
	}
	return nil
}

// Of returns the shape of the JSON that decodes into a Go type.
func Of(t reflect.Type) *Shape {
	knownMu.Lock()
	defer knownMu.Unlock()
	return of(t)
}

func of(t reflect.Type) *Shape {
	if s, ok := known[t]; ok {
		return s
	}
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Pointer:
		return of(t.Elem())
	case t.Kind() == reflect.Interface, reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()):
		return nil
	case t.Kind() == reflect.Bool:
		return &Shape{Type: Boolean}
	case zero.CanInt(), zero.CanUint():
		return &Shape{Type: Integer}
	case zero.CanFloat():
		return &Shape{Type: Number}
	case t.Kind() == reflect.Slice:
		return &Shape{Type: Array, Rest: of(t.Elem())}
	case t.Kind() == reflect.Map:
		return &Shape{Type: Object, Open: true, Rest: of(t.Elem())}
	case t.Kind() != reflect.Struct:
		return Text
	}
	s := &Shape{Type: Object, Fields: map[string]*Shape{}}
	known[t] = s // Before its fields, which may lead back to it.
	addFields(s, t)
	return s
}

func addFields(s *Shape, t reflect.Type) {
	for field := range t.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case name == "" && field.Anonymous:
			addFields(s, field.Type)
		case name != "" && name != "-":
			s.Fields[name] = of(field.Type)
		}
	}
}
