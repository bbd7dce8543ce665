package split

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestRefusals(t *testing.T) {
	top, a := newChart("top"), newChart("a")
	large := string(a.with("data", strings.Repeat("0", 51<<20)).archive())
	deep, multiplied := a, a
	for range maxDepth + 1 {
		deep = a.packed("a", deep)
	}
	for range maxDepth {
		multiplied = newChart("a", "name: a", "name: a, alias: b").sub("a", multiplied)
	}
	for name, tc := range map[string]struct {
		archive      []byte
		values, want string
	}{
		"not gzip":              {archive: []byte("<html>not found</html>"), want: "not a chart archive"},
		"cut short":             {archive: top.archive()[:100], want: "not a chart archive"},
		"no Chart.yaml":         {archive: files{"README": ""}.archive(), want: "Chart.yaml file is missing"},
		"a bad nested archive":  {archive: top.with("charts/a.tgz", "").archive(), want: "charts/a.tgz: not a chart archive"},
		"apiVersion v3":         {archive: top.replace("Chart.yaml", "v2", "v3").archive(), want: `Chart.yaml is "v3"`},
		"a library":             {archive: top.library().archive(), want: "Chart.yaml is library"},
		"a missing dependency":  {archive: newChart("top", "name: a").archive(), want: `Chart.yaml declares the dependency "a"`},
		"a missing nested one":  {archive: top.sub("a", newChart("a", "name: b")).archive(), want: "charts/a/Chart.yaml declares"},
		"too large in total":    {archive: top.with("charts/a.tgz", large).with("charts/b.tgz", large).archive(), want: "charts/b.tgz: the chart unpacks to more than 100 MiB"},
		"too deep":              {archive: deep.archive(), want: "nested more than 10 deep"},
		"too many aliases":      {archive: multiplied.archive(), want: "more than 1000 charts"},
		"a bad values.yaml":     {archive: top.values("a: *secret").archive(), want: "values.yaml: not a YAML map"},
		"a scalar for a chart":  {archive: top.sub("a", a).archive(), values: "a: secret", want: `"a" is a subchart`},
		"a schema that is none": {archive: top.with("values.schema.json", "{").archive(), want: "values.schema.json is not a valid"},
		"values against a schema": {
			archive: top.sub("a", a.with("values.schema.json", `{"properties": {"x": {"pattern": "^y"}}}`)).archive(),
			values:  "a: {x: secret}",
			want:    "charts/a/values.schema.json: correct values.a.x (pattern)",
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, wholeErr := Whole(tc.archive, valuesOf(tc.values))
			_, _, splitErr := BySubchart(tc.archive, valuesOf(tc.values))
			for _, err := range []error{wholeErr, splitErr} {
				if err == nil || !strings.Contains(err.Error(), tc.want) || strings.Contains(err.Error(), "secret") {
					t.Errorf("got %v, want %q and no value", err, tc.want)
				}
			}
		})
	}
}

func TestTwoSubchartsOfOneNameAreRefused(t *testing.T) {
	c := newChart("top").sub("a", newChart("a")).packed("a", newChart("a"))
	if _, _, err := BySubchart(c.archive(), nil); err == nil || !strings.Contains(err.Error(), `two charts named "a"`) {
		t.Errorf("got %v", err)
	}
}

func TestHelmReportsAMissingRequiredKey(t *testing.T) {
	c := newChart("top").sub("a", newChart("a").with("values.schema.json", `{"required": ["password"]}`))
	for _, part := range mustSplit(t, c, "") {
		if _, err := install(part.Chart(), part.Values); err == nil || !strings.Contains(err.Error(), "password") {
			t.Errorf("part %q: got %v", part.Subchart, err)
		}
	}
}

func TestSchemasReadNothingElse(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("fetched %s", r.URL) }))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "schema.json")
	succeed(os.WriteFile(file, []byte("{}"), 0o600))
	expand := strings.NewReplacer("URL", server.URL, "FILE", file).Replace

	for schema, refused := range map[string]bool{
		`{"$ref": "URL/s"}`:        true,
		`{"$ref": "file://FILE"}`:  true,
		`{"$ref": "FILE"}`:         true,
		`{"\u0024ref": "URL/s"}`:   true,
		`{"$dynamicRef": "URL/s"}`: true,
		`{"$schema": "URL/s"}`:     true,
		`{"$schema": "https://json-schema.org/draft/2019-09/schema", "$recursiveRef": "URL/s"}`: true,
		`{"$id": "URL/base", "items": {"$ref": "other"}}`:                                       true,
		`{"items": {"$id": "urn:a:b", "$schema": "URL/s"}}`:                                     true,
		`{"$ref": "#/default", "default": {"$ref": "URL/s"}}`:                                   true,

		`{"$ref": "#/$defs/x", "$defs": {"x": {}}}`:                    false,
		`{"$id": "URL/base", "$ref": "#/$defs/x", "$defs": {"x": {}}}`: false,
		`{"$schema": "http://json-schema.org/draft-07/schema#"}`:       false,
		`{"$schema": "http://json-schema.org/schema#"}`:                false,
		`{"$ref": "urn:example:thing"}`:                                false,
		`{"properties": {"$ref": {}}, "default": {"$ref": "URL/s"}}`:   false,
	} {
		for _, wanted := range []bool{true, false} {
			t.Run(fmt.Sprint(schema, wanted), func(t *testing.T) {
				nested := newChart("a").sub("b", newChart("b").with("values.schema.json", expand(schema)))
				part, err := Whole(newChart("top", "name: a, condition: wanted").packed("a", nested).archive(), map[string]any{"wanted": wanted})
				if err == nil {
					_, err = install(part.Chart(), part.Values)
				}
				if (err != nil) != refused || refused && !strings.HasPrefix(err.Error(), "charts/a.tgz/charts/b/values.schema.json refers to") {
					t.Errorf("got %v, want refused = %t", err, refused)
				}
			})
		}
	}
}
