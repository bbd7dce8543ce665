package dispatch

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-base/metrics/legacyregistry"

	"coppice.dev/coppice/internal/scheduler/eviction"
	"coppice.dev/coppice/internal/scheduler/placement"
	"coppice.dev/coppice/internal/scheduler/queue"
	"coppice.dev/coppice/pkg/podgang"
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
	// waiting belongs to the scheduling goroutine.
	waiting map[podgang.Key]time.Time
	// gauges are worked out when they are scraped.
	gauges []prometheus.Collector
}

func newMetrics(gauges ...prometheus.Collector) *metrics {
	m := &metrics{
		gauges: gauges, waiting: map[podgang.Key]time.Time{},
		placing: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name:    "coppice_gang_placement_duration_seconds",
			Help:    "Time from a gang having the pods for its minimum until they are bound.",
			Buckets: []float64{0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300, 900, 3600, 4 * 3600, 24 * 3600},
		}),
		planning: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "coppice_gang_planning_duration_seconds",
			Help:    "Time taken by one search for a gang: for a placement, for victims, or for room to reserve.",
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
	m.failedPlans.WithLabelValues(string(podgang.PlanAborted))
	m.failedPlans.WithLabelValues(string(podgang.BindFailed))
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

func (m *metrics) failed(reason podgang.Reason) {
	if reason != podgang.BindFailed {
		reason = podgang.PlanAborted
	}
	m.failedPlans.WithLabelValues(string(reason)).Inc()
}

func (m *metrics) evicted(victims []eviction.Victim, gangOf func(*corev1.Pod) podgang.Key) {
	if victims[0].Reason != corev1.PodReasonPreemptionByScheduler {
		return
	}
	broken := sets.New[podgang.Key]()
	for _, victim := range victims {
		if victim.Entire {
			broken.Insert(gangOf(victim.Pod))
		}
	}
	m.preemptedPods.Add(float64(len(victims)))
	m.preemptedGangs.Add(float64(len(broken)))
}

// timePlacement times a gang's wait from when it lacks only room until its minimum is bound.
func (m *metrics) timePlacement(r queue.Report, whole bool) {
	switch since, waiting := m.waiting[r.Key]; {
	case whole && waiting:
		m.placing.Observe(time.Since(since).Seconds())
		m.forget(r.Key)
	case r.State == queue.Blocked || r.State == queue.Idle:
		m.forget(r.Key)
	case !whole && !waiting && r.Key.Source != podgang.SourcePod:
		m.waiting[r.Key] = time.Now()
	}
}

func (m *metrics) forget(key podgang.Key) { delete(m.waiting, key) }
