// Package decode turns an object that no schema has checked yet into its Go type.
// Where encoding/json stops at the first bad value and may not say where it is,
// this names every one by its field path and decodes the rest.
package decode

import (
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// QuantityPattern matches only what resource.ParseQuantity takes, and takes quickly:
// a fractional exponent is an error there, and a long one keeps it busy for minutes.
const QuantityPattern = `^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,3})?$`

var (
	quantityPattern = regexp.MustCompile(QuantityPattern)
	unmarshaler     = reflect.TypeFor[json.Unmarshaler]()
)

// IsQuantity reports whether text matches QuantityPattern.
func IsQuantity(text string) bool { return quantityPattern.MatchString(text) }

// Object decodes document, and mends it on the way: a bad value becomes null, and a
// quantity such as 0.5, which a CRD takes only in quotes, becomes a string.
func Object[T any](document map[string]any) (*T, field.ErrorList) {
	var m mender
	data, err := json.Marshal(m.mend(document, reflect.TypeFor[T](), nil))
	object := new(T)
	if err == nil {
		err = utiljson.Unmarshal(data, object)
	}
	if err != nil {
		m.errs = append(m.errs, field.InternalError(nil, err))
	}
	return object, m.errs
}

type mender struct{ errs field.ErrorList }

// mend returns what should stand in the place of value, which is to become a target.
func (m *mender) mend(value any, target reflect.Type, path *field.Path) any {
	object, isObject := value.(map[string]any)
	list, isList := value.([]any)
	switch kind := target.Kind(); {
	case value == nil:
	case kind == reflect.Pointer:
		return m.mend(value, target.Elem(), path)
	case target == reflect.TypeFor[resource.Quantity]():
		return m.mendQuantity(value, path)
	case reflect.PointerTo(target).Implements(unmarshaler):
		return m.mendLeaf(value, target, path)
	case kind == reflect.Struct && isObject:
		m.mendFields(object, target, path)
	case kind == reflect.Map && isObject:
		for _, key := range slices.Sorted(maps.Keys(object)) {
			object[key] = m.mend(object[key], target.Elem(), path.Key(key))
		}
	case kind == reflect.Slice && isList:
		for i := range list {
			list[i] = m.mend(list[i], target.Elem(), path.Index(i))
		}
	default:
		return m.mendLeaf(value, target, path)
	}
	return value
}

func (m *mender) mendFields(object map[string]any, target reflect.Type, path *field.Path) {
	for member := range target.Fields() {
		name, _, _ := strings.Cut(member.Tag.Get("json"), ",")
		if value, ok := object[name]; ok {
			object[name] = m.mend(value, member.Type, path.Child(name))
		} else if name == "" && member.Anonymous {
			m.mend(object, member.Type, path)
		}
	}
}

func (m *mender) mendQuantity(value any, path *field.Path) any {
	switch value := value.(type) {
	case int64:
		return value
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	case string:
		if IsQuantity(value) {
			return value
		}
	}
	m.errs = append(m.errs, field.Invalid(path, value, "must be a quantity, such as 2, 500m, 16Gi or 1e3"))
	return nil
}

func (m *mender) mendLeaf(value any, target reflect.Type, path *field.Path) any {
	data, err := json.Marshal(value)
	if err == nil && json.Unmarshal(data, reflect.New(target).Interface()) == nil {
		return value
	}
	m.errs = append(m.errs, field.TypeInvalid(path, value, "must be "+describe(target)))
	return nil
}

func describe(target reflect.Type) string {
	switch target {
	case reflect.TypeFor[metav1.Duration]():
		return "a duration with a unit, such as 90s, 30m or 4h"
	case reflect.TypeFor[metav1.Time]():
		return "a time, such as 2030-01-31T12:00:00Z"
	case reflect.TypeFor[intstr.IntOrString]():
		return "a name, or a whole number that fits in 32 bits"
	}
	switch target.Kind() {
	case reflect.String:
		return "a string: put it in quotes"
	case reflect.Bool:
		return "true or false, without quotes"
	case reflect.Int32:
		return "a whole number that fits in 32 bits, without quotes"
	case reflect.Int, reflect.Int64:
		return "a whole number, without quotes"
	case reflect.Float32, reflect.Float64:
		return "a number, without quotes"
	case reflect.Slice:
		return "a list"
	case reflect.Struct, reflect.Map:
		return "a map of keys to values"
	default:
		return "a " + target.Kind().String()
	}
}
