package gang

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"coppice.dev/coppice/internal/scheduler/placement"
)

var (
	pendingDesc = prometheus.NewDesc("coppice_pending_gangs",
		"Gangs that lack their minimum of bound pods, by the reason that they wait.", []string{"reason"}, nil)
	longestWaitDesc = prometheus.NewDesc("coppice_pending_gang_longest_wait_seconds",
		"The longest that any gang now pending for a reason has lacked its minimum.", []string{"reason"}, nil)
)

// waitReasons each have a series, even while no gang waits for them.
var waitReasons = []string{
	reasonWaitingForPods, reasonWaitingForBase, reasonInvalidGang, reasonPreempting, reasonReserved, reasonPlanAborted, reasonBindFailed,
	string(placement.NeverFits), string(placement.InsufficientCapacity), string(placement.Fragmented), string(placement.DomainFull),
	string(placement.DomainSplit), string(placement.FilterConflict), string(placement.SearchUndecided),
}

// backlog is the metrics of pending gangs. It reads the reports, so that it
// agrees with the gangs' conditions and needs nothing of the scheduling goroutine.
type backlog struct{ reporter *reporter }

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
		metrics <- prometheus.MustNewConstMetric(pendingDesc, prometheus.GaugeValue, float64(t.gangs), reason)
		metrics <- prometheus.MustNewConstMetric(longestWaitDesc, prometheus.GaugeValue, t.longest.Seconds(), reason)
	}
}

func (b backlog) tallies(now time.Time) map[string]tally {
	tallies := make(map[string]tally, len(waitReasons))
	for _, reason := range waitReasons {
		tallies[reason] = tally{}
	}
	b.reporter.mu.Lock()
	defer b.reporter.mu.Unlock()
	for _, r := range b.reporter.reports {
		if r.pending && r.reason != "" && !now.Before(r.due) {
			t := tallies[r.reason]
			tallies[r.reason] = tally{t.gangs + 1, max(t.longest, now.Sub(r.pendingSince))}
		}
	}
	return tallies
}
