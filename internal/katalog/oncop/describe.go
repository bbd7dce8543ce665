package oncop

import (
	"fmt"
	"math"
	"net/http"
	"time"

	"coppice.dev/coppice/internal/manager/operator"
)

// Describe fills in what the runtime knows of any operator. Waiting says what holds it back, if anything.
func Describe(health operator.Health, queue Queue, waiting string) Operator {
	queue.Depth, queue.OverLimit = health.Queued, queue.Limit > 0 && health.Queued > queue.Limit
	busy := math.Round(100 * float64(min(health.Busy, health.Workers)) / float64(health.Workers))
	o := Operator{
		Health: Health{
			Name: health.Name, State: Healthy, Status: http.StatusServiceUnavailable,
			Started: health.State == operator.StateRunning, StartedAt: health.Started.UTC(), LastReconcile: health.LastReconcile.UTC(),
			QueueDepth: health.Queued, ErrorRate: float64(health.Failures) / float64(max(health.Reconciles, 1)),
			ConsecutiveFails: health.FailureStreak, TotalReconciles: health.Reconciles, LastError: health.LastError,
		},
		Workers: Workers{Current: health.Workers, Busy: health.Busy},
		Queue:   queue,
		Metrics: Metrics{
			QueueDepth: health.Queued, Workers: health.Workers, WorkersBusyPercent: busy, WorkersIdlePercent: 100 - busy,
			ReconcileDurationP95Ms: float64(health.RecentP95.Microseconds()) / 1000, ErrorRatePercent: 100 * health.RecentFailureRate,
		},
	}
	if o.Started {
		o.Uptime = time.Since(health.Started).Round(time.Second).String()
	}
	switch {
	case waiting != "":
		o.State, o.Pending, o.Reason = Pending, true, waiting
	case !o.Started:
		o.State, o.Pending, o.Reason = Pending, true, "it is not running"
	case health.FailureStreak >= int64(queue.DegradeThreshold):
		o.State, o.Reason = Degraded, fmt.Sprintf("its last %d reconciles failed", health.FailureStreak)
	default:
		if o.Healthy, o.Status = true, http.StatusOK; queue.OverLimit {
			o.Reason = fmt.Sprintf("its queue is over the limit of %d", queue.Limit)
		}
	}
	return o
}
