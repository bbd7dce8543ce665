package box

import (
	"context"
	"time"

	"k8s.io/klog/v2"

	"coppice.dev/coppice/internal/katalog/condition"
	"coppice.dev/coppice/internal/katalog/expr"
	"coppice.dev/coppice/internal/katalog/spec"
)

// settings returns those in force.
func (b *Box) settings() spec.Settings {
	settings := b.Spec.Baseline()
	if b.scaled.Load() {
		settings = b.Spec.Box.Autoscale.Do.Over(settings)
	}
	if b.Spec.Queue.Shared {
		settings.Workers = b.runtime.sharedWorkers
	}
	return settings
}

func (b *Box) mostWorkers() int {
	if autoscale := b.Spec.Box.Autoscale; autoscale != nil {
		return max(autoscale.Do.Workers, *b.Spec.Workers)
	}
	return *b.Spec.Workers
}

// A latch goes on at once, and off only after a cooldown.
type latch struct {
	on bool
	// falseSince is zero while the conditions hold.
	falseSince time.Time
}

func (l *latch) tick(now time.Time, holds bool, cooldown time.Duration) bool {
	if holds {
		*l = latch{on: true}
		return true
	}
	if l.falseSince.IsZero() {
		l.falseSince = now
	}
	l.on = l.on && now.Sub(l.falseSince) < cooldown
	return l.on
}

func (b *Box) autoscale(ctx context.Context) {
	select {
	case <-b.opened:
	case <-ctx.Done():
		return
	}
	autoscale, logger := b.Spec.Box.Autoscale, klog.FromContext(ctx)
	var override latch
	for ticks := time.Tick(autoscale.Interval.Duration); ctx.Err() == nil; {
		holds, err := b.shouldScale(ctx)
		if err != nil {
			logger.Error(err, "Could not test the autoscaler's conditions")
		}
		before := b.settings()
		if on := override.tick(time.Now(), holds, autoscale.Cooldown.Duration); b.scaled.Swap(on) != on {
			now := b.settings()
			b.Resize(now.Workers)
			if now.Resync.Duration < before.Resync.Duration {
				b.enqueueAll()
			}
			logger.Info("Operator rescaled", "active", on, "workers", now.Workers, "queueLimit", now.QueueLimit, "resync", now.Resync.Duration)
		}
		select {
		case <-ticks:
		case <-ctx.Done():
		}
	}
}

func (b *Box) shouldScale(ctx context.Context) (bool, error) {
	conditions, others := b.Spec.Box.Autoscale.Conditions, map[string]any{}
	for _, c := range conditions.All() {
		if len(c.Path) > 1 && c.Path[0] == "cross" {
			others[c.Path[1]] = b.readMetrics(ctx, b.Spec.Reader(c.Path[1]))
		}
	}
	return conditions.Open(condition.Facts{
		Scope: expr.Scope{"metrics": asFields(b.Describe().Metrics), "cross": others},
		Now:   time.Now(), Tick: b.Spec.Box.Autoscale.Interval.Duration, AbsentFails: true,
	})
}
