package renderlimit_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"

	"coppice.dev/coppice/internal/appgroup/renderlimit"
	"coppice.dev/coppice/internal/sandbox/chartserver"
	orkestrav1 "coppice.dev/coppice/pkg/apis/orkestra/v1alpha1"
)

const endless = `{{ range 2000000000 }}{{ range 2000000000 }}{{ end }}{{ end }}`

func chartOf(name, template string) *chart.Chart {
	return &chart.Chart{
		Metadata:  &chart.Metadata{Name: name, Version: "1.0.0", APIVersion: chart.APIVersionV2},
		Templates: []*common.File{{Name: "templates/a.yaml", Data: []byte(template)}},
	}
}

// try renders the template in a subchart, to show that those get through too.
func try(ctx context.Context, c *renderlimit.Guard, template string) error {
	parent := chartOf("parent", "")
	parent.AddDependency(chartOf("sub", template))
	values := map[string]any{"sub": map[string]any{"bomb": `{{ repeat 2000000000 "x" }}`}}
	return c.TryRender(ctx, parent, values, common.ReleaseOptions{Name: "r"}, common.DefaultCapabilities)
}

func TestLimits(t *testing.T) {
	for name, tc := range map[string]struct {
		template, want string
		patience       time.Duration
	}{
		"much output":                   {template: `{{ repeat 30000000 "x" }}`},
		"much garbage":                  {template: `{{ range 100 }}{{ $_ := repeat 10000000 "x" }}{{ end }}`},
		"an error is no verdict":        {template: `{{ fail "no" }}`},
		"too much output":               {template: `{{ repeat 40000000 "x" }}`, want: "32 MiB of output"},
		"one huge string":               {template: `{{ repeat 2000000000 "x" }}`, want: "512 MiB of memory"},
		"a huge list":                   {template: `{{ range until 2000000000 }}{{ end }}`, want: "512 MiB of memory"},
		"a string that doubles":         {template: `{{ $s := "x" }}{{ range 64 }}{{ $s = print $s $s }}{{ end }}`, want: "512 MiB of memory"},
		"a loop that prints":            {template: `{{ range 2000000000 }}` + strings.Repeat("x", 1000) + `{{ end }}`, want: "512 MiB of memory"},
		"a value that goes through tpl": {template: `{{ tpl .Values.bomb . }}`, want: "512 MiB of memory"},
		"output that is dear to parse":  {template: `x: [{{ repeat 2000000 "{a}," }}]`, want: "512 MiB of memory"},
		"a loop that prints nothing":    {template: endless, want: "limit of 200ms", patience: 200 * time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			c := &renderlimit.Guard{Patience: cmp.Or(tc.patience, time.Hour)}
			defer c.Close()
			checkVerdict(t, try(t.Context(), c, tc.template), tc.want)
		})
	}
}

func checkVerdict(t *testing.T, err error, want string) {
	t.Helper()
	switch {
	case want == "" && err != nil:
		t.Errorf("it was refused: %v", err)
	case want != "" && (!errors.Is(err, renderlimit.ErrLimit) || !strings.Contains(err.Error(), want)):
		t.Errorf("got %v, want %q", err, want)
	}
}

// doubling is a schema that checks the value "x" 2⁶⁴ times.
func doubling() string {
	var levels strings.Builder
	for i := range 64 {
		fmt.Fprintf(&levels, `"d%d": {"allOf": [{"$ref": "#/$defs/d%d"}, {"$ref": "#/$defs/d%[2]d"}]}, `, i, i+1)
	}
	return fmt.Sprintf(`{"properties": {"x": {"$ref": "#/$defs/d0"}}, "$defs": {%s"d64": true}}`, &levels)
}

type files = map[string]string

// tryPlan lays the files over a small chart with one subchart.
func tryPlan(t *testing.T, c *renderlimit.Guard, changes files) error {
	t.Helper()
	all := files{
		"Chart.yaml": "{apiVersion: v2, name: top, version: 1.0.0}", "values.yaml": "x: 1",
		"charts/sub/Chart.yaml": "{apiVersion: v2, name: sub, version: 1.0.0}",
	}
	maps.Copy(all, changes)
	directory := fstest.MapFS{}
	for name, text := range all {
		directory[name] = &fstest.MapFile{Data: []byte(text)}
	}
	archive, err := chartserver.Package(directory)
	if err != nil {
		t.Fatal(err)
	}
	var application orkestrav1.Application
	application.Name = "app"
	return c.TryPlan(t.Context(), &application, archive)
}

func TestLimitsOfAPlan(t *testing.T) {
	aliased := "{apiVersion: v2, name: top, version: 1.0.0, dependencies: ["
	for i := range 900 {
		aliased += fmt.Sprintf("{name: sub, version: 1.0.0, alias: a%d}, ", i)
	}
	aliased += "]}"
	dense := "x: [" + strings.Repeat("{a},", 1_200_000) + "]"
	for name, tc := range map[string]struct {
		files    files
		want     string
		patience time.Duration
	}{
		"a plain chart":          {},
		"an error is no verdict": {files: files{"values.yaml": "["}},
		"a schema that never ends": {
			files: files{"values.schema.json": doubling()}, want: "limit of 200ms", patience: 200 * time.Millisecond,
		},
		"millions of fields in a CRD": {files: files{"crds/a.yaml": dense}, want: "512 MiB of memory"},
		"millions of values":          {files: files{"values.yaml": dense}, want: "512 MiB of memory"},
		"values that aliases multiply": {
			files: files{"Chart.yaml": aliased, "charts/sub/values.yaml": "x: [" + strings.Repeat("{a},", 10_000) + "]"}, want: "512 MiB of memory",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := &renderlimit.Guard{Patience: cmp.Or(tc.patience, time.Hour)}
			defer c.Close()
			checkVerdict(t, tryPlan(t, c, tc.files), tc.want)
		})
	}
}

// An upgrade may preserve a value that the plan never saw.
func TestRenderingChecksTheSchema(t *testing.T) {
	c := &renderlimit.Guard{Patience: 200 * time.Millisecond}
	defer c.Close()
	loaded := chartOf("top", "")
	loaded.Schema = []byte(doubling())
	checkVerdict(t, c.TryRender(t.Context(), loaded, map[string]any{"x": 1}, common.ReleaseOptions{}, common.DefaultCapabilities), "limit of 200ms")
}

func TestAPlanThatHasPassedIsNotTriedAgain(t *testing.T) {
	patient, hasty := &renderlimit.Guard{}, &renderlimit.Guard{Patience: time.Nanosecond}
	defer patient.Close()
	defer hasty.Close()
	checkVerdict(t, tryPlan(t, patient, files{"values.yaml": "known: 1"}), "")
	checkVerdict(t, tryPlan(t, hasty, files{"values.yaml": "known: 1"}), "")
	checkVerdict(t, tryPlan(t, hasty, files{"values.yaml": "known: 2"}), "limit of 1ns")
}

func TestAGuardOutlastsACancelButNotALimit(t *testing.T) {
	var c renderlimit.Guard
	defer c.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if err := try(ctx, &c, endless); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want the context's error", err)
	}
	if err := errors.Join(try(t.Context(), &c, "a: 1"), try(t.Context(), &c, "b: 2")); err != nil {
		t.Error(err)
	}
	if bomb, next := try(t.Context(), &c, `{{ tpl .Values.bomb . }}`), try(t.Context(), &c, "c: 3"); !errors.Is(bomb, renderlimit.ErrLimit) || next == nil {
		t.Errorf("got %v, and then %v", bomb, next)
	}
}
