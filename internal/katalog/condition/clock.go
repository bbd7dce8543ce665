package condition

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"coppice.dev/coppice/internal/yamlfile"
)

// clock is the part of a condition that depends on the time.
type clock struct {
	Time      *window           `json:"time"`
	DayOfWeek *days             `json:"dayOfWeek"`
	Cron      string            `json:"cron"`
	Duration  yamlfile.Duration `json:"duration"`

	schedule cron.Schedule
}

func (c *clock) usesClock() bool { return c.Time != nil || c.DayOfWeek != nil || c.Cron != "" }

func (c *clock) parseClock(node *yamlfile.Node) (err error) {
	switch {
	case c.Time != nil && c.Time.After == nil && c.Time.Before == nil:
		return node.Get("time").Errorf(`needs after or before, as in {after: "08:00"}`)
	case c.DayOfWeek != nil && len(node.Get("dayOfWeek").Children) == 0:
		return node.Get("dayOfWeek").Errorf("needs in, notIn, weekday or weekend")
	case c.Cron == "" && c.Duration.Duration > 0:
		return node.Get("duration").Errorf("has no effect without cron")
	case c.Cron == "":
		return nil
	case len(strings.Fields(c.Cron)) != 5 || strings.Contains(c.Cron, "="):
		return node.Get("cron").Errorf(`must have five fields, in UTC, as in "0 23 * * *"`)
	}
	if c.schedule, err = cron.ParseStandard(c.Cron); err != nil {
		return node.Get("cron").Errorf("%w", err)
	}
	return nil
}

func (c *clock) clockHolds(now time.Time, tick time.Duration) bool {
	if c.schedule != nil {
		start := c.schedule.Next(now.Add(-cmp.Or(c.Duration.Duration, max(time.Minute, tick))))
		if start.IsZero() || start.After(now) {
			return false
		}
	}
	return (c.Time == nil || c.Time.has(now)) && (c.DayOfWeek == nil || c.DayOfWeek.has(now.Weekday()))
}

type window struct {
	After  *minute `json:"after"`
	Before *minute `json:"before"`
}

func (w *window) has(now time.Time) bool {
	at := minute(now.Hour()*60 + now.Minute())
	begun, open := w.After == nil || at >= *w.After, w.Before == nil || at < *w.Before
	if w.After != nil && w.Before != nil && *w.After > *w.Before {
		return begun || open
	}
	return begun && open
}

// minute counts from midnight.
type minute int

func (m *minute) DecodeYAML(node *yamlfile.Node) error {
	if node.Text == "24:00" {
		*m = 24 * 60
		return nil
	}
	at, err := time.Parse("15:04", node.Text)
	if err != nil {
		return node.Errorf(`must be a time of day in UTC, such as "08:30"`)
	}
	*m = minute(at.Hour()*60 + at.Minute())
	return nil
}

type days struct {
	In      dayList `json:"in"`
	NotIn   dayList `json:"notIn"`
	Weekday *bool   `json:"weekday"`
	Weekend *bool   `json:"weekend"`
}

func (d *days) has(day time.Weekday) bool {
	weekend := day == time.Saturday || day == time.Sunday
	return (d.In == nil || slices.Contains(d.In, day)) && !slices.Contains(d.NotIn, day) &&
		(d.Weekday == nil || *d.Weekday != weekend) && (d.Weekend == nil || *d.Weekend == weekend)
}

type dayList []time.Weekday

var dayNames = []string{"Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"}

func (l *dayList) DecodeYAML(node *yamlfile.Node) error {
	*l = dayList{}
	for _, item := range items(node.Value()) {
		name, _ := item.(string)
		day := slices.IndexFunc(dayNames, func(day string) bool { return strings.EqualFold(name, day) || strings.EqualFold(name, day[:3]) })
		if day < 0 {
			return node.Errorf("unknown day %q: %s", name, yamlfile.Suggest(name, dayNames))
		}
		*l = append(*l, time.Weekday(day))
	}
	return nil
}
