package appgroup

import (
	"context"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"coppice.dev/coppice/internal/appgroup/release"
	orkestrav1 "coppice.dev/coppice/pkg/apis/orkestra/v1alpha1"
)

// A verb is a Helm action, with the reasons that report it.
type verb struct{ name, succeeded, failed string }

var (
	install   = verb{"install", orkestrav1.ReasonInstallSucceeded, orkestrav1.ReasonInstallFailed}
	upgrade   = verb{"upgrade", orkestrav1.ReasonUpgradeSucceeded, orkestrav1.ReasonUpgradeFailed}
	rollback  = verb{"rollback", orkestrav1.ReasonRollbackSucceeded, orkestrav1.ReasonRollbackFailed}
	uninstall = verb{"uninstall", orkestrav1.ReasonUninstallSucceeded, orkestrav1.ReasonUninstallFailed}
)

// The values of the metric's label "result".
const (
	resultSucceeded = "succeeded"
	resultFailed    = "failed"
	resultStopped   = "stopped"
)

func newActionMetric() *prometheus.HistogramVec {
	metric := prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "coppice_helm_action_duration_seconds",
		Help:    "How long Helm's actions took, waits included.",
		Buckets: prometheus.ExponentialBuckets(0.25, 4, 7),
	}, []string{"action", "result"})
	// An alert on an increase would miss the first failure of a series that is new.
	for _, v := range []verb{install, upgrade, rollback, uninstall} {
		for _, result := range []string{resultSucceeded, resultFailed, resultStopped} {
			metric.WithLabelValues(v.name, result)
		}
	}
	return metric
}

// subject says what an action is about. The version may be empty.
func subject(title string, ref orkestrav1.ReleaseRef, version string) string {
	if version == "" {
		return fmt.Sprintf("%s (release %s)", title, ref)
	}
	return fmt.Sprintf("%s (release %s, version %s)", title, ref, version)
}

// act runs a Helm action, and tells the log, the metrics and the group's events how it went.
func (p *pass) act(ctx context.Context, v verb, subject string, run func() error) error {
	start := time.Now()
	err := run()
	result := resultSucceeded
	switch {
	case err == nil:
		p.events.Eventf(p.group, corev1.EventTypeNormal, v.succeeded, "%s: %s succeeded", subject, v.name)
	case ctx.Err() != nil:
		result = resultStopped
		p.events.Eventf(p.group, corev1.EventTypeNormal, orkestrav1.ReasonSuspended, "%s: %s was stopped", subject, v.name)
	default:
		result = resultFailed
		p.warn(v.failed, fmt.Errorf("%s: %w", subject, err))
	}
	p.actions.WithLabelValues(v.name, result).Observe(time.Since(start).Seconds())
	klog.FromContext(ctx).Info("Ran Helm", "action", v.name, "subject", subject, "result", result, "duration", time.Since(start))
	return err
}

// trim shortens a release's history. A failure costs only space, and the next action trims again.
func (p *pass) trim(r *release.Release, keep *orkestrav1.Checkpoint) {
	revision := 0
	if keep != nil {
		revision = keep.Revision
	}
	if err := r.Trim(revision); err != nil {
		p.warn("HistoryNotTrimmed", err)
	}
}
