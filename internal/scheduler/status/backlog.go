package status

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"coppice.dev/coppice/pkg/podgang"
)

var (
	pendingDesc = prometheus.NewDesc("coppice_pending_gangs",
		"Gangs that lack their minimum of bound pods, by the reason that they wait.", []string{"reason"}, nil)
	longestWaitDesc = prometheus.NewDesc("coppice_pending_gang_longest_wait_seconds",
		"The longest that any gang now pending for a reason has lacked its minimum.", []string{"reason"}, nil)
)

// backlog is the metrics of pending gangs. It reads the reports, so that it
// agrees with the gangs' conditions and needs nothing of the scheduling goroutine.
type backlog struct{ reporter *Reporter }

// Backlog returns the metrics of pending gangs.
func (r *Reporter) Backlog() prometheus.Collector { return backlog{r} }

// tally is the gangs that wait for one reason.
type tally struct {
	gangs   int
	longest time.Duration
}

func (backlog) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- pendingDesc
	descriptions <- longestWaitDesc
}

func (b backlog) Collect(metrics chan<- prometheus.Metric) {
	for reason, t := range b.tallies(time.Now()) {
		metrics <- prometheus.MustNewConstMetric(pendingDesc, prometheus.GaugeValue, float64(t.gangs), string(reason))
		metrics <- prometheus.MustNewConstMetric(longestWaitDesc, prometheus.GaugeValue, t.longest.Seconds(), string(reason))
	}
}

func (b backlog) tallies(now time.Time) map[podgang.Reason]tally {
	tallies := make(map[podgang.Reason]tally, len(podgang.Reasons))
	// Each has a series, even while no gang waits for it.
	for _, reason := range podgang.Reasons {
		tallies[reason] = tally{}
	}
	b.reporter.mu.Lock()
	defer b.reporter.mu.Unlock()
	for _, r := range b.reporter.reports {
		if !r.pendingSince.IsZero() && r.Lack.Reason != "" && !now.Before(r.due) {
			t := tallies[r.Lack.Reason]
			tallies[r.Lack.Reason] = tally{t.gangs + 1, max(t.longest, now.Sub(r.pendingSince))}
		}
	}
	return tallies
}
