package e2e

import (
	"fmt"
	"testing"
	"time"
)

// putMany creates the resources KIND n0, n1 and so on, and returns a wait until all are Ready.
func (k *katalogTest) putMany(kind, resource string, count int) (awaitReady func()) {
	k.t.Helper()
	for i := range count {
		k.put(kind, fmt.Sprint("n", i), "{}")
	}
	return func() {
		k.t.Helper()
		for i := range count {
			k.awaitReady(fmt.Sprint(resource, "/n", i))
		}
	}
}

func TestKatalogAutoscalerFollowsMetrics(t *testing.T) {
	k := newKatalogTest(t, "App", "Helper")
	p := k.run(`
app:
  crdFile: app.yaml
  workers: 1
  resync: 1h
  queue: {maxQueueDepth: 5}
  operatorBox:
    autoscale:
      interval: 100ms
      cooldown: 300ms
      conditions:
        when: [{field: metrics.queueDepth, gt: 3}, {field: metrics.workersBusyPercent, gte: 100}]
      do: {workers: 4, queueDepth: 50, resync: 30m}
helper:
  crdFile: helper.yaml
  operatorBox:
    autoscale:
      interval: 100ms
      cooldown: 1h
      conditions:
        when: [{field: cross.app.metrics.queueDepth, gt: 3}]
      do: {workers: 7}`)
	const baseline = "{workers: {current: 1, source: configured}, queue: {maxQueueDepth: 5}, autoscaler: {enabled: true, active: false}}"
	p.expect("/katalog/app", baseline)
	p.expect("/katalog/helper", "workers: {current: 3, source: default}")
	resync := p.operator("app").Resync

	p.line.hold("/apps/")
	awaitAll := k.putMany("App", "apps", 12)
	p.expect("/katalog/app", `
workers: {current: 4, busy: 4, source: autoscaler}
queue: {maxQueueDepth: 50, overLimit: false}
autoscaler: {active: true}
metrics: {workers: 4, autoscaleActive: true}`)
	if got, _ := time.ParseDuration(p.operator("app").Resync); got != 30*time.Minute {
		t.Errorf("the resync is %s, want 30m", got)
	}
	p.expect("/katalog/helper", "workers: {current: 7, source: autoscaler}")

	p.line.release()
	awaitAll()
	p.expect("/katalog/app", baseline)
	if got := p.operator("app").Resync; got != resync {
		t.Errorf("the resync is %s, want %s again", got, resync)
	}
	if helper := p.operator("helper"); helper.Workers.Current != 7 {
		t.Errorf("the helper did not wait for its cooldown: %+v", helper.Workers)
	}
}

func TestKatalogAutoscalerFollowsTheClock(t *testing.T) {
	k := newKatalogTest(t, "App")
	now := time.Now().UTC()
	window := func(from, until time.Duration) string {
		return fmt.Sprintf("{time: {after: %q, before: %q}}", now.Add(from).Format("15:04"), now.Add(until).Format("15:04"))
	}
	daily := func(at time.Duration) string {
		return fmt.Sprintf("{cron: %q, duration: 2h}", now.Add(at).Format("4 15 * * *"))
	}
	var entries string
	for name, condition := range map[string]string{
		"in-window": window(-time.Hour, time.Hour), "before-window": window(time.Hour, 2*time.Hour),
		"in-cron": daily(-time.Hour), "after-cron": daily(-3 * time.Hour),
	} {
		entries += fmt.Sprintf(`
%s:
  crdFile: app.yaml
  labelSelector: {for: %[1]s}
  resync: 1h
  operatorBox:
    autoscale: {interval: 100ms, conditions: {anyOf: [%s]}, do: {workers: 5, resync: 200ms}}`, name, condition)
	}
	p := k.run(entries)
	p.expect("/katalog/in-window", "{workers: {current: 5}, autoscaler: {active: true}}")
	p.expect("/katalog/in-cron", "{workers: {current: 5}, autoscaler: {active: true}}")

	// Nothing but the new resync could cause so many passes.
	k.apply("{apiVersion: $GROUP/v1, kind: App, metadata: {name: a, labels: {for: in-cron}}}")
	p.awaitPasses("in-cron", 10)
	for _, name := range []string{"before-window", "after-cron"} {
		if o := p.operator(name); o.Autoscaler.Active || o.Workers.Current != 3 {
			t.Errorf("%s has scaled to %+v", name, o.Workers)
		}
	}
}
