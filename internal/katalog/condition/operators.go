package condition

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"coppice.dev/coppice/internal/katalog/expr"
	"coppice.dev/coppice/internal/katalog/shape"
	"coppice.dev/coppice/internal/yamlfile"
)

// A test is an operator's name, and what the field is compared with.
type test struct {
	operator string
	operand  *expr.Tree
}

// operands are one test's, rendered.
type operands struct {
	subject, value any
	// as is the type to compare in.
	as     *shape.Shape
	unique func() bool
}

type operator struct {
	// holds returns an error only if the value is of no use to it.
	holds func(operands) (bool, error)
	// phrase completes "spec.size must".
	phrase string
	// A unary operator takes no value, and one that is spelledOut cannot be a key.
	unary, spelledOut bool
}

var (
	above   = ordered("be over", func(a, b float64) bool { return a > b })
	below   = ordered("be under", func(a, b float64) bool { return a < b })
	atLeast = ordered("be at least", func(a, b float64) bool { return a >= b })
	atMost  = ordered("be at most", func(a, b float64) bool { return a <= b })
)

var operators = map[string]operator{
	"equals":      {holds: equals, phrase: "be"},
	"notEquals":   {holds: not(equals), phrase: "not be"},
	"contains":    {holds: contains, phrase: "contain"},
	"notContains": {holds: not(contains), phrase: "not contain"},
	"prefix":      {holds: onText(strings.HasPrefix), phrase: "begin with"},
	"suffix":      {holds: onText(strings.HasSuffix), phrase: "end with"},
	"regex":       {holds: matches, phrase: "match"},
	"exists":      {holds: not(absent), phrase: "be set", unary: true},
	"notExists":   {holds: absent, phrase: "not be set", unary: true},

	"gt": above, "greaterThan": above,
	"lt": below, "lessThan": below,
	"gte": atLeast, "min": atLeast, "greaterThanOrEqual": atLeast,
	"lte": atMost, "max": atMost, "lessThanOrEqual": atMost,

	"between":    {holds: between(true), phrase: "be between"},
	"notBetween": {holds: between(false), phrase: "not be between"},
	"in":         {holds: in, phrase: "be one of"},
	"notIn":      {holds: not(in), phrase: "be none of"},

	"typeOf":     {holds: hasType, phrase: "be of type", spelledOut: true},
	"typeMap":    ofType("map"),
	"typeList":   ofType("list"),
	"typeString": ofType("string"),
	"typeNumber": ofType("number"),
	"typeBool":   ofType("bool"),
	"typeNull":   ofType("null"),
	"unique":     {holds: func(o operands) (bool, error) { return o.unique(), nil }, phrase: "differ from every other resource's", unary: true, spelledOut: true},
}

var valueTypes = map[string]*shape.Shape{
	"": shape.Text, "string": shape.Text,
	"int": {Type: shape.Number}, "integer": {Type: shape.Number}, "float": {Type: shape.Number}, "number": {Type: shape.Number},
	"bool": {Type: shape.Boolean}, "boolean": {Type: shape.Boolean},
}

func (c *Condition) passes(t test, subject any, facts Facts) (bool, error) {
	value, err := t.value(facts.Scope)
	if err != nil {
		return false, err
	}
	passes, err := operators[t.operator].holds(operands{
		subject: subject, value: value, as: valueTypes[c.ValueType],
		unique: func() bool { return facts.Unique == nil || expr.Empty(subject) || facts.Unique(c.Path) },
	})
	if err != nil {
		return false, c.Node.Errorf("%s: %w", t.operator, err)
	}
	return passes, nil
}

// value keeps a fixed scalar as it was written, for 1.10 is not 1.1.
func (t test) value(scope expr.Scope) (any, error) {
	if t.operand != nil && t.operand.Node.Kind == yamlfile.Scalar && !t.operand.Templated() {
		return t.operand.Node.Text, nil
	}
	return t.operand.Render(scope, nil)
}

// Demand says what the condition asks for, as in "spec.size must be at most 8".
func (c *Condition) Demand(scope expr.Scope) string {
	if c.Field == nil {
		return "this is not allowed at this time"
	}
	var phrases []string
	for _, t := range c.tests {
		phrase := operators[t.operator].phrase
		if value, err := t.value(scope); err == nil && !operators[t.operator].unary {
			phrase += " " + shape.AsText(value)
		}
		phrases = append(phrases, phrase)
	}
	must := " must "
	if c.Negate {
		must = " must fail to "
	}
	return c.Field.Node.Text + must + strings.Join(phrases, " and ")
}

func not(holds func(operands) (bool, error)) func(operands) (bool, error) {
	return func(o operands) (bool, error) {
		result, err := holds(o)
		return !result, err
	}
}

func onText(holds func(subject, value string) bool) func(operands) (bool, error) {
	return func(o operands) (bool, error) { return holds(shape.AsText(o.subject), shape.AsText(o.value)), nil }
}

func absent(o operands) (bool, error) { return expr.Empty(o.subject), nil }

func contains(o operands) (bool, error) { return expr.Contains(o.subject, o.value), nil }

func matches(o operands) (bool, error) {
	return regexp.MatchString(shape.AsText(o.value), shape.AsText(o.subject))
}

func equals(o operands) (bool, error) {
	value, err := o.as.Coerce(o.value)
	subject, subjectErr := o.as.Coerce(o.subject)
	return subjectErr == nil && subject == value, err
}

func items(value any) []any {
	if list, ok := value.([]any); ok {
		return list
	}
	var list []any
	for item := range strings.SplitSeq(shape.AsText(value), ",") {
		list = append(list, strings.TrimSpace(item))
	}
	return list
}

func in(o operands) (found bool, err error) {
	for _, o.value = range items(o.value) {
		if found, err = equals(o); found || err != nil {
			break
		}
	}
	return found, err
}

func ordered(phrase string, holds func(subject, value float64) bool) operator {
	return operator{phrase: phrase, holds: func(o operands) (bool, error) {
		value, ok := expr.Number(o.value)
		if !ok {
			return false, fmt.Errorf("needs a number, not %.60q", shape.AsText(o.value))
		}
		subject, ok := expr.Number(o.subject)
		return ok && holds(subject, value), nil
	}}
}

func between(inside bool) func(operands) (bool, error) {
	return func(o operands) (bool, error) {
		if bounds := items(o.value); len(bounds) == 2 {
			low, lowOK := shape.AsNumber(bounds[0])
			high, highOK := shape.AsNumber(bounds[1])
			if subject, ok := expr.Number(o.subject); lowOK && highOK && low <= high {
				return ok && (low <= subject && subject <= high) == inside, nil
			}
		}
		return false, fmt.Errorf(`needs a low and a high number, as in "1,10", not %.60q`, shape.AsText(o.value))
	}
}

var typeNames = []string{"map", "list", "string", "number", "bool", "null"}

func typeOf(value any) string {
	switch value.(type) {
	case map[string]any:
		return "map"
	case []any:
		return "list"
	case string:
		return "string"
	case bool:
		return "bool"
	case nil:
		return "null"
	default:
		return "number"
	}
}

func hasType(o operands) (bool, error) {
	name := shape.AsText(o.value)
	synonyms := map[string]string{"": "null", "object": "map", "slice": "list", "array": "list", "boolean": "bool"}
	if synonym, ok := synonyms[name]; ok {
		name = synonym
	}
	if !slices.Contains(typeNames, name) {
		return false, fmt.Errorf("unknown type %.60q: %s", name, yamlfile.Suggest(name, typeNames))
	}
	return typeOf(o.subject) == name, nil
}

func ofType(name string) operator {
	return operator{
		holds:  func(o operands) (bool, error) { return typeOf(o.subject) == name, nil },
		phrase: "be a " + name, unary: true, spelledOut: true,
	}
}
