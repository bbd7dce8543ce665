package shape

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"coppice.dev/coppice/internal/yamlfile"
	"coppice.dev/coppice/internal/yamlfile/decode"
)

// Coerce returns a JSON value as the type that s asks for, sharing nothing with it.
// Nothing, or "", gives "" where the schema takes that, and otherwise nil. Without a schema, each stays itself.
// Text is never parsed into a list or a map.
func (s *Shape) Coerce(value any) (any, error) {
	if value == nil || value == "" {
		if s == nil {
			return value, nil
		}
		if s.Type == String && !s.NeverBlank {
			return "", nil
		}
		return nil, nil
	}
	switch value := value.(type) {
	case map[string]any:
		if s == nil || s.Type == Object {
			return s.coerceObject(value)
		}
	case []any:
		if s == nil || s.Type == Array {
			return s.coerceArray(value)
		}
	}
	if s == nil {
		return value, nil
	}
	if result, ok := s.coerceScalar(value); ok {
		return result, nil
	}
	return nil, fmt.Errorf("must be %s, not %.60q", s.Type.Describe(), AsText(value))
}

func (s *Shape) coerceScalar(value any) (any, bool) {
	text := AsText(value)
	switch s.Type {
	case String:
		return text, true
	case Boolean:
		return yamlfile.ParseBool(text)
	case Integer:
		return asInteger(value)
	case Number:
		number, ok := AsNumber(value)
		return FromNumber(number), ok
	case Quantity:
		return text, decode.IsQuantity(text)
	case IntOrString:
		if integer, ok := asInteger(value); ok {
			return integer, true
		}
		return text, true
	default:
		return nil, false
	}
}

func (s *Shape) coerceObject(object map[string]any) (any, error) {
	result := make(map[string]any, len(object))
	for _, key := range slices.Sorted(maps.Keys(object)) {
		field, ok := s.At(key)
		if !ok {
			return nil, fmt.Errorf("has the unknown key %.60q: %s", key, yamlfile.Suggest(key, s.Keys()))
		}
		if object[key] == nil {
			continue
		}
		member, err := field.Coerce(object[key])
		if err != nil {
			return nil, fmt.Errorf("%.60s: %w", key, err)
		}
		if member != nil {
			result[key] = member
		}
	}
	return result, nil
}

func (s *Shape) coerceArray(list []any) (any, error) {
	result := make([]any, 0, len(list))
	for i, item := range list {
		item, err := s.Items().Coerce(item)
		if err != nil {
			return nil, fmt.Errorf("item %d: %w", i, err)
		}
		if item != nil {
			result = append(result, item)
		}
	}
	return result, nil
}

// Keys returns the names of an object's fields.
func (s *Shape) Keys() []string { return slices.Collect(maps.Keys(s.Fields)) }

// Describe names the type for the author of a Katalog.
func (t Type) Describe() string {
	return map[Type]string{
		String: "text", Integer: "a whole number", Number: "a number", Boolean: "true or false", Object: "a map", Array: "a list",
		IntOrString: "a whole number or text", Quantity: "a quantity, such as 2, 500m or 16Gi",
	}[t]
}

// AsText is how a value shows in text: nothing for nil, and JSON for a list or map.
func AsText(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case string:
		return value
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	case map[string]any, []any:
		var text strings.Builder
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(value) // It came from JSON.
		return strings.TrimSuffix(text.String(), "\n")
	default:
		return fmt.Sprint(value)
	}
}

// AsNumber reads a finite number, or text that is one.
func AsNumber(value any) (float64, bool) {
	number, err := strconv.ParseFloat(strings.TrimSpace(AsText(value)), 64)
	if err != nil || math.IsInf(number, 0) || math.IsNaN(number) {
		return 0, false
	}
	return number, true
}

// FromNumber returns a number as decoding its JSON would: an int64 if it is whole.
func FromNumber(number float64) any {
	if number == math.Trunc(number) && math.Abs(number) < math.MaxInt64 {
		return int64(number)
	}
	return number
}

func asInteger(value any) (int64, bool) {
	if integer, err := strconv.ParseInt(AsText(value), 10, 64); err == nil {
		return integer, true // A float64 would round it.
	}
	number, ok := AsNumber(value)
	integer, whole := FromNumber(number).(int64)
	return integer, ok && whole
}
