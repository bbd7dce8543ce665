package split

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	chart "helm.sh/helm/v4/pkg/chart/v2"
)

const (
	// schemaURL is the address that Helm gives every schema, and so the base of its references.
	schemaURL = "file:///values.schema.json"
	// maxViolations keeps an error short enough for a condition.
	maxViolations = 5
)

// A schema is a chart's values.schema.json.
type schema struct {
	file     string
	compiled *jsonschema.Schema
	// broken says why it did not compile, which matters only if its chart is enabled.
	broken error
}

// adoptSchema returns the chart's schema, if any, and makes sure that Helm reads nothing
// else for it. Compiling it as Helm does finds exactly what Helm would read, which a
// search for keywords could not: $id moves the base, and a $ref can point into any data.
func adoptSchema(c *chart.Chart, dir string) (*schema, error) {
	s := &schema{file: path.Join(dir, "values.schema.json")}
	if c.Schema == nil {
		return s, nil
	}
	loader := &offlineLoader{}
	s.compiled, s.broken = compile(c.Schema, loader)
	if loader.refused != "" {
		return nil, fmt.Errorf("%s refers to %q, and files and URLs are not read: copy that schema into $defs, and refer to it as #/$defs/<name>", s.file, loader.refused)
	}
	if s.broken != nil {
		// What lies beyond the fault is unchecked, so Helm gets a schema that just fails.
		c.Schema = []byte("false")
	}
	return s, nil
}

func compile(text []byte, loader jsonschema.URLLoader) (_ *jsonschema.Schema, err error) {
	defer recoverInto(&err)
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(loader)
	if err := compiler.AddResource(schemaURL, document); err != nil {
		return nil, err
	}
	return compiler.Compile(schemaURL)
}

// recoverInto guards against the validator, which Helm too expects to panic.
func recoverInto(err *error) {
	if recover() != nil {
		*err = errors.New("the schema validator failed: simplify values.schema.json")
	}
}

// An offlineLoader is asked for all but the schema itself and the built-in metaschemas.
type offlineLoader struct{ refused string }

func (l *offlineLoader) Load(url string) (any, error) {
	// Helm reads nothing for a URN, and lets it match anything.
	if strings.HasPrefix(url, "urn:") {
		return true, nil
	}
	l.refused = url
	return nil, errors.ErrUnsupported
}

// check validates the merged values that are found at the given keys.
func (s *schema) check(values map[string]any, keys []string) (err error) {
	if s.broken != nil {
		return fmt.Errorf("%s is not a valid JSON Schema (%w): check it with `helm lint`", s.file, s.broken)
	}
	if s.compiled == nil {
		return nil
	}
	defer recoverInto(&err)
	failure, failed := errors.AsType[*jsonschema.ValidationError](s.compiled.Validate(values))
	if !failed {
		return nil
	}
	found := violations(failure, keys)
	if len(found) == 0 {
		return nil
	}
	slices.Sort(found)
	found = slices.Compact(found)
	return fmt.Errorf("the values do not meet %s: correct %s", s.file, strings.Join(found[:min(len(found), maxViolations)], ", "))
}

// violations names each place and its rule, since the validator's messages quote values.
func violations(failure *jsonschema.ValidationError, keys []string) (found []string) {
	for _, cause := range failure.Causes {
		found = append(found, violations(cause, keys)...)
	}
	if len(failure.Causes) > 0 {
		return found
	}
	rule := strings.Join(failure.ErrorKind.KeywordPath(), "/")
	switch k := failure.ErrorKind.(type) {
	case *kind.Required:
		// An upgrade may preserve the key. If not, Helm names it.
		return nil
	case *kind.AdditionalProperties:
		rule = "has no key " + strings.Join(slices.Sorted(slices.Values(k.Properties)), " or ")
	case *kind.FalseSchema, *kind.Not:
		rule = "not allowed"
	}
	place := strings.Join(slices.Concat([]string{"values"}, keys, failure.InstanceLocation), ".")
	return []string{fmt.Sprintf("%s (%s)", place, rule)}
}
