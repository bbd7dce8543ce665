package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	prommodel "github.com/prometheus/common/model"
	"sigs.k8s.io/yaml"

	"coppice.dev/coppice/test/harness"
)

// query is an expression, and the text that is filled in from its result's labels.
type query struct{ owner, expr, text string }

// These read as much PromQL as we write. Prometheus's own parser is a large module.
var (
	groupingPattern = regexp.MustCompile(`\b(?:by|without|on|ignoring) *\(([^)]*)\)`)
	// A call, a range, a number, or else a metric with its matchers.
	termPattern     = regexp.MustCompile(`\w+ *\(|\[[^]]*]|\d[\w.]*|([a-zA-Z_][\w:]*)(\{[^}]*})?`)
	matcherPattern  = regexp.MustCompile(`(\w+) *(?:=|!=|=~|!~) *"([^"]*)"`)
	templatePattern = regexp.MustCompile(`\$labels\.(\w+)|\{\{ *(\w+) *}}`)
	wordPattern     = regexp.MustCompile(`\w+`)
)

// check returns what the query names that the samples lack.
func (q query) check(samples prommodel.Vector) error {
	var grouped []string
	for _, match := range groupingPattern.FindAllStringSubmatch(q.expr, -1) {
		grouped = append(grouped, wordPattern.FindAllString(match[1], -1)...)
	}
	var errs []error
	for _, match := range templatePattern.FindAllStringSubmatch(q.text, -1) {
		if label := match[1] + match[2]; !slices.Contains(grouped, label) {
			errs = append(errs, fmt.Errorf("%s shows the label %s, but does not group by it", q.owner, label))
		}
	}
	need := func(metric, what string, has func(prommodel.Metric) bool) {
		if !slices.ContainsFunc(samples, func(s *prommodel.Sample) bool {
			return string(s.Metric[prommodel.MetricNameLabel]) == metric && has(s.Metric)
		}) {
			errs = append(errs, fmt.Errorf("%s uses %s%s, which no program reports", q.owner, metric, what))
		}
	}
	for _, term := range termPattern.FindAllStringSubmatch(groupingPattern.ReplaceAllString(q.expr, ""), -1) {
		metric, matchers := term[1], term[2]
		if slices.Contains([]string{"", "and", "or", "unless", "bool", "offset"}, metric) {
			continue
		}
		need(metric, "", func(prommodel.Metric) bool { return true })
		for _, label := range grouped {
			need(metric, " by "+label, func(m prommodel.Metric) bool { return m[prommodel.LabelName(label)] != "" })
		}
		for _, matcher := range matcherPattern.FindAllStringSubmatch(matchers, -1) {
			for value := range strings.SplitSeq(matcher[2], "|") {
				need(metric, fmt.Sprintf("{%s=%q}", matcher[1], value), func(m prommodel.Metric) bool {
					return string(m[prommodel.LabelName(matcher[1])]) == value
				})
			}
		}
	}
	return errors.Join(errs...)
}

// shippedQueries returns those of the chart's alerts and dashboard.
func shippedQueries(t *testing.T) []query {
	read := func(name string, into any) {
		data, err := os.ReadFile(filepath.Join(harness.Root(), "manifests", "chart", "monitoring", name))
		harness.Must(t, err)
		harness.Must(t, yaml.Unmarshal(data, into))
	}
	var alerts struct {
		Groups []struct {
			Rules []struct {
				Alert, Expr string
				Annotations struct{ Summary, Description string }
			}
		}
	}
	var dashboard struct {
		Panels []struct {
			Title   string
			Targets []struct{ Expr, LegendFormat string }
		}
	}
	read("alerts.yaml", &alerts)
	read("dashboard.json", &dashboard)
	if len(alerts.Groups) == 0 || len(dashboard.Panels) == 0 {
		t.Fatalf("found %d groups of alerts and %d panels", len(alerts.Groups), len(dashboard.Panels))
	}

	var queries []query
	for _, group := range alerts.Groups {
		for _, rule := range group.Rules {
			queries = append(queries, query{rule.Alert, rule.Expr, rule.Annotations.Summary + rule.Annotations.Description})
		}
	}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, query{"the panel " + panel.Title, target.Expr, target.LegendFormat})
		}
	}
	return queries
}

func TestMetricsOfTheAlertsAndTheDashboardExist(t *testing.T) {
	t.Parallel()
	cluster.Pool(t, harness.Layout{{1}}) // There are no devices to report without a node.
	queries := shippedQueries(t)
	var samples prommodel.Vector
	cluster.Eventually(t, "the programs report all that the queries use", func() error {
		scheduler, schedulerErr := scrape(cluster, "https", "scheduler")
		controller, controllerErr := scrape(cluster, "http", "controller-metrics")
		samples = slices.Concat(scheduler, controller)
		err := errors.Join(schedulerErr, controllerErr)
		for _, q := range queries {
			err = errors.Join(err, q.check(samples))
		}
		return err
	})

	for _, wrong := range []query{
		{owner: "a wrong metric", expr: `sum(rate(coppice_pending_gang[5m])) > 0`},
		{owner: "a wrong grouping", expr: `sum by (level) (coppice_pending_gangs)`},
		{owner: "a wrong matcher", expr: `coppice_pending_gangs{cause="Fragmented"}`},
		{owner: "a wrong value", expr: `coppice_pending_gangs{reason=~"Fragmented|Scattered"}`},
		{owner: "a wrong legend", expr: `sum(coppice_pending_gangs)`, text: "{{reason}}"},
	} {
		if wrong.check(samples) == nil {
			t.Errorf("%s goes unnoticed", wrong.owner)
		}
	}
}
