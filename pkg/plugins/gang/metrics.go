package gang

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/component-base/metrics/legacyregistry"

	"coppice.dev/coppice/internal/scheduler/placement"
)

// search says where a gang was planned.
type search string

const (
	searchOnLoop search = "loop"
	searchAtSide search = "side"
)

var outcomeLabels = map[placement.Outcome]string{placement.Placed: "placed", placement.Impossible: "impossible", placement.Undecided: "undecided"}

// metrics count what the queue does. Any goroutine may use them.
type metrics struct {
	placing                       prometheus.Histogram
	planning                      *prometheus.HistogramVec
	failedPlans                   *prometheus.CounterVec
	preemptedGangs, preemptedPods prometheus.Counter
	// gauges are worked out when they are scraped.
	gauges []prometheus.Collector
}

func newMetrics(gauges ...prometheus.Collector) *metrics {
	m := &metrics{
		gauges: gauges,
		placing: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name:    "coppice_gang_placement_duration_seconds",
			Help:    "Time from a gang having the pods for its minimum until they are bound.",
			Buckets: []float64{0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300, 900, 3600, 4 * 3600, 24 * 3600},
		}),
		planning: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "coppice_gang_planning_duration_seconds",
			Help:    "Time taken by one attempt to plan a gang, with any search for victims.",
			Buckets: prometheus.ExponentialBuckets(0.0001, 4, 10),
		}, []string{"search", "result"}),
		failedPlans: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "coppice_gang_plan_failures_total", Help: "Plans that were found, but not bound in full.",
		}, []string{"reason"}),
		preemptedGangs: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "coppice_preempted_gangs_total", Help: "Gangs that lost every pod to preemption.",
		}),
		preemptedPods: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "coppice_preempted_pods_total", Help: "Pods deleted by preemption, in a gang or not.",
		}),
	}
	// An alert on an increase would miss the first event of a series that is new.
	for _, result := range outcomeLabels {
		m.planning.WithLabelValues(string(searchOnLoop), result)
		m.planning.WithLabelValues(string(searchAtSide), result)
	}
	m.failedPlans.WithLabelValues(reasonPlanAborted)
	m.failedPlans.WithLabelValues(reasonBindFailed)
	return m
}

// publish adds the metrics to kube-scheduler's own until ctx ends. Only the
// leader does so, which keeps a sum over replicas right.
func (m *metrics) publish(ctx context.Context) {
	registry := legacyregistry.Registerer()
	for _, c := range append([]prometheus.Collector{m.placing, m.planning, m.failedPlans, m.preemptedGangs, m.preemptedPods}, m.gauges...) {
		if err := registry.Register(c); err != nil {
			utilruntime.HandleErrorWithContext(ctx, err, "Could not publish a metric")
			continue
		}
		context.AfterFunc(ctx, func() { registry.Unregister(c) })
	}
}

func (m *metrics) planned(where search, outcome placement.Outcome, took time.Duration) {
	m.planning.WithLabelValues(string(where), outcomeLabels[outcome]).Observe(took.Seconds())
}

// timePlacement ends a gang's wait for its minimum, if that has just been bound.
func (q *queue) timePlacement(g *gang) {
	if !g.readySince.IsZero() && g.roster != nil && g.roster.Whole() {
		q.metrics.placing.Observe(time.Since(g.readySince).Seconds())
		g.readySince = time.Time{}
	}
}
