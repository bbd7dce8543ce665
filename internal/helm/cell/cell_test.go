package cell_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"

	"coppice.dev/coppice/internal/helm/cell"
)

const endless = `{{ range 2000000000 }}{{ range 2000000000 }}{{ end }}{{ end }}`

func chartOf(name, template string) *chart.Chart {
	return &chart.Chart{
		Metadata:  &chart.Metadata{Name: name, Version: "1.0.0", APIVersion: chart.APIVersionV2},
		Templates: []*common.File{{Name: "templates/a.yaml", Data: []byte(template)}},
	}
}

// try renders the template in a subchart, to show that those get through too.
func try(ctx context.Context, c *cell.Cell, template string) error {
	parent := chartOf("parent", "")
	parent.AddDependency(chartOf("sub", template))
	values := map[string]any{"sub": map[string]any{"bomb": `{{ repeat 2000000000 "x" }}`}}
	return c.Try(ctx, parent, values, common.ReleaseOptions{Name: "r"}, common.DefaultCapabilities)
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
		"a loop that prints nothing":    {template: endless, want: "limit of 200ms", patience: 200 * time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			c := &cell.Cell{Patience: tc.patience}
			defer c.Close()
			switch err := try(t.Context(), c, tc.template); {
			case tc.want == "" && err != nil:
				t.Errorf("it was refused: %v", err)
			case tc.want != "" && (!errors.Is(err, cell.ErrLimit) || !strings.Contains(err.Error(), tc.want)):
				t.Errorf("got %v, want %q", err, tc.want)
			}
		})
	}
}

func TestACellOutlastsACancelButNotALimit(t *testing.T) {
	var c cell.Cell
	defer c.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if err := try(ctx, &c, endless); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want the context's error", err)
	}
	if err := errors.Join(try(t.Context(), &c, "a: 1"), try(t.Context(), &c, "b: 2")); err != nil {
		t.Error(err)
	}
	if bomb, next := try(t.Context(), &c, `{{ tpl .Values.bomb . }}`), try(t.Context(), &c, "c: 3"); !errors.Is(bomb, cell.ErrLimit) || next == nil {
		t.Errorf("got %v, and then %v", bomb, next)
	}
}
