package spec

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"coppice.dev/coppice/internal/katalog/condition"
	"coppice.dev/coppice/internal/yamlfile"
)

// Autoscale changes an operator's settings while some conditions hold.
type Autoscale struct {
	Node       *yamlfile.Node     `json:"-"`
	Profile    string             `json:"profile,omitempty"`
	Interval   *yamlfile.Duration `json:"interval"`
	Cooldown   *yamlfile.Duration `json:"cooldown"`
	Conditions condition.Gate     `json:"conditions"`
	Do         Settings           `json:"do"`
}

// Settings are what an autoscaler can change. In Do, a zero keeps the baseline.
type Settings struct {
	Workers    int               `json:"workers,omitempty"`
	QueueLimit int               `json:"queueDepth,omitempty"`
	Resync     yamlfile.Duration `json:"resync,omitzero"`
}

// Baseline returns the operator's settings while no autoscaler overrides them.
func (o *Operator) Baseline() Settings {
	return Settings{Workers: *o.Workers, QueueLimit: o.Queue.MaxDepth, Resync: *o.Resync}
}

// Over returns the baseline with s applied.
func (s Settings) Over(baseline Settings) Settings {
	return Settings{cmp.Or(s.Workers, baseline.Workers), cmp.Or(s.QueueLimit, baseline.QueueLimit), cmp.Or(s.Resync, baseline.Resync)}
}

type autoscaleProfile struct {
	// workers and queue are factors.
	workers, queue     float64
	interval, cooldown string
	// depth is the share of the new queue limit that the queue must pass, if that matters.
	depth float64
	also  string
}

var autoscaleProfiles = map[string]autoscaleProfile{
	"burst":             {workers: 4, queue: 10, interval: "5s", cooldown: "30s", depth: 0.6},
	"steady":            {workers: 2, queue: 3, interval: "30s", cooldown: "2m", depth: 0.4, also: "{field: metrics.workersBusyPercent, gt: 70}"},
	"batch":             {workers: 3, queue: 8, interval: "60s", cooldown: "5m", also: `{cron: "0 23 * * *", duration: 3h}`},
	"latency-sensitive": {workers: 2.5, queue: 1, interval: "15s", cooldown: "1m", also: "{field: metrics.reconcileDurationP95Ms, gt: 200}"},
	"cost-optimized":    {workers: 0.5, queue: 0.5, interval: "30s", cooldown: "10m", depth: 0.8, also: "{field: metrics.workersIdlePercent, gt: 60}"},
}

func (a *Autoscale) expand(baseline Settings) error {
	name := a.Node.Get("profile")
	profile, ok := autoscaleProfiles[a.Profile]
	if !ok {
		return name.Errorf("unknown autoscale profile %q: %s", a.Profile, yamlfile.Suggest(a.Profile, slices.Collect(maps.Keys(autoscaleProfiles))))
	}
	for _, member := range a.Node.Children {
		if member != name {
			return member.Errorf("%s cannot stand beside a profile: drop one of the two", member.Key)
		}
	}
	scale := func(value int, factor float64) int {
		if factor > 1 {
			return int(math.Ceil(float64(value) * factor))
		}
		return max(int(float64(value)*factor), 1)
	}
	queue, when := scale(baseline.QueueLimit, profile.queue), profile.also
	if profile.depth > 0 {
		when = fmt.Sprintf("{field: metrics.queueDepth, gt: %.0f}, %s", math.Floor(profile.depth*float64(queue)+1e-9), when)
	}
	documents, err := yamlfile.Read(name.File, fmt.Appendf(nil, "{interval: %s, cooldown: %s, conditions: {when: [%s]}, do: {workers: %d, queueDepth: %d}}",
		profile.interval, profile.cooldown, when, min(scale(baseline.Workers, profile.workers), maxWorkers), queue))
	if err != nil {
		return err
	}
	*a = Autoscale{}
	return documents[0].Decode(a)
}

var metricNames = []string{"queueDepth", "workersBusyPercent", "workersIdlePercent", "reconcileDurationP95Ms", "errorRatePercent"}

func (a *Autoscale) complete(baseline Settings) error {
	if a.Profile != "" {
		return a.expand(baseline)
	}
	a.Interval = cmp.Or(a.Interval, &yamlfile.Duration{Duration: 15 * time.Second})
	a.Cooldown = cmp.Or(a.Cooldown, &yamlfile.Duration{Duration: 2 * time.Minute})
	errs := []error{
		checkPeriod(a.Node.Get("interval"), a.Interval.Duration), checkPeriod(a.Node.Get("do", "resync"), a.Do.Resync.Duration),
		checkCount(a.Node.Get("do", "workers"), a.Do.Workers, maxWorkers), checkCount(a.Node.Get("do", "queueDepth"), a.Do.QueueLimit, math.MaxInt32),
	}
	if a.Do == (Settings{}) || len(a.Conditions.All()) == 0 {
		errs = append(errs, a.Node.Errorf("needs a profile, or conditions and something to do: workers, queueDepth or resync"))
	}
	for _, c := range a.Conditions.All() {
		if c.Field == nil {
			continue
		}
		path, prefix := c.Path, "metrics."
		if len(path) > 2 && path[0] == "cross" {
			prefix = path[:2].String() + "." + prefix
		}
		if metric, ok := strings.CutPrefix(path.String(), prefix); !ok || !slices.Contains(metricNames, metric) {
			errs = append(errs, c.Field.Node.Errorf("an autoscaler can test only metrics.NAME or cross.OPERATOR.metrics.NAME: %s", yamlfile.Suggest(metric, metricNames)))
		}
	}
	return errors.Join(errs...)
}
