package operator

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// State is a stage in an operator's life.
type State string

const (
	// StatePending lasts until the operator has been started and its caches are synced.
	StatePending State = "pending"
	// StateRunning means that it takes keys from its queue.
	StateRunning State = "running"
	// StateStopped is final.
	StateStopped State = "stopped"
)

// Health is a snapshot of an operator.
type Health struct {
	Name  string
	State State
	// Workers is the size of the pool, and Busy the number now reconciling.
	Workers, Busy int
	// Queued is the number of keys that are due and wait for a worker.
	Queued int
	// Reconciles counts all reconciles, and Failures those that failed or panicked.
	Reconciles, Failures int64
	// FailureStreak is the number of failures since the last success.
	FailureStreak int64
	// LastError outlasts later successes.
	LastError              string
	Started, LastReconcile time.Time
	// RecentP95 and RecentFailureRate cover the latest 256 reconciles of the last minute.
	RecentP95         time.Duration
	RecentFailureRate float64
}

const (
	recentCount  = 256
	recentPeriod = time.Minute
)

// A sample is one reconcile. Its end counts from the operator's start.
type sample struct {
	ended, took time.Duration
	failed      bool
}

// monitor keeps an operator's figures.
type monitor struct {
	queued     func() int
	pool       *pool
	duration   prometheus.Histogram
	collectors []prometheus.Collector
	onChange   func()

	mu     sync.Mutex
	health Health
	// recent is a ring, of which Reconciles is the cursor.
	recent [recentCount]sample
}

func newMonitor(options Options, queued func() int, pool *pool) *monitor {
	m := &monitor{queued: queued, pool: pool, onChange: options.OnChange, health: Health{Name: options.Name, State: StatePending}}
	if m.onChange == nil {
		m.onChange = func() {}
	}
	labels := prometheus.Labels{"operator": options.Name}
	opts := func(name, help string) prometheus.Opts {
		return prometheus.Opts{Name: "coppice_operator_" + name, Help: help, ConstLabels: labels}
	}
	m.duration = prometheus.NewHistogram(prometheus.HistogramOpts{
		Name:        "coppice_operator_reconcile_duration_seconds",
		Help:        "Time taken by one reconcile.",
		ConstLabels: labels,
		Buckets:     prometheus.ExponentialBuckets(0.0001, 4, 10),
	})
	m.collectors = []prometheus.Collector{
		m.duration,
		prometheus.NewCounterFunc(prometheus.CounterOpts(opts("reconcile_failures_total", "Reconciles that failed or panicked.")),
			func() float64 { return float64(m.Health().Failures) }),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts(opts("queue_depth", "Keys waiting for a worker.")),
			func() float64 { return float64(m.Health().Queued) }),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts(opts("workers", "Size of the worker pool.")),
			func() float64 { return float64(m.Health().Workers) }),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts(opts("busy_workers", "Workers now reconciling.")),
			func() float64 { return float64(m.Health().Busy) }),
	}
	return m
}

// Health returns the operator's current figures.
func (m *monitor) Health() Health {
	m.mu.Lock()
	health, recent := m.health, m.recent
	m.mu.Unlock()
	health.RecentP95, health.RecentFailureRate = summarize(recent[:min(health.Reconciles, recentCount)], time.Since(health.Started))
	health.Queued = m.queued()
	health.Workers, health.Busy = m.pool.load()
	return health
}

func summarize(samples []sample, now time.Duration) (p95 time.Duration, failureRate float64) {
	samples = slices.DeleteFunc(samples, func(s sample) bool { return now-s.ended > recentPeriod })
	if len(samples) == 0 {
		return 0, 0
	}
	slices.SortFunc(samples, func(a, b sample) int { return cmp.Compare(a.took, b.took) })
	var failures float64
	for _, s := range samples {
		if s.failed {
			failures++
		}
	}
	return samples[(len(samples)*95-1)/100].took, failures / float64(len(samples))
}

// Collect sends the operator's metrics.
func (m *monitor) Collect(metrics chan<- prometheus.Metric) {
	for _, collector := range m.collectors {
		collector.Collect(metrics)
	}
}

func (m *monitor) setState(state State) {
	defer m.onChange()
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.health.State = state; state == StateRunning {
		m.health.Started = time.Now()
	}
}

func (m *monitor) observe(took time.Duration, err error) {
	m.duration.Observe(took.Seconds())
	defer m.onChange()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.health.LastReconcile = time.Now()
	m.recent[m.health.Reconciles%recentCount] = sample{m.health.LastReconcile.Sub(m.health.Started), took, err != nil}
	m.health.Reconciles++
	if err == nil {
		m.health.FailureStreak = 0
		return
	}
	m.health.Failures++
	m.health.FailureStreak++
	m.health.LastError = err.Error()
}
