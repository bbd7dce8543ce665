package operator

import (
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
}

// monitor keeps an operator's figures.
type monitor struct {
	queued     func() int
	pool       *pool
	duration   prometheus.Histogram
	collectors []prometheus.Collector

	mu     sync.Mutex
	health Health
}

func newMonitor(name string, queued func() int, pool *pool) *monitor {
	m := &monitor{queued: queued, pool: pool, health: Health{Name: name, State: StatePending}}
	labels := prometheus.Labels{"operator": name}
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
	health := m.health
	m.mu.Unlock()
	health.Queued = m.queued()
	health.Workers, health.Busy = m.pool.load()
	return health
}

// Collect sends the operator's metrics.
func (m *monitor) Collect(metrics chan<- prometheus.Metric) {
	for _, collector := range m.collectors {
		collector.Collect(metrics)
	}
}

func (m *monitor) setState(state State) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.health.State = state
}

func (m *monitor) observe(took time.Duration, err error) {
	m.duration.Observe(took.Seconds())
	m.mu.Lock()
	defer m.mu.Unlock()
	m.health.Reconciles++
	if err == nil {
		m.health.FailureStreak = 0
		return
	}
	m.health.Failures++
	m.health.FailureStreak++
}
