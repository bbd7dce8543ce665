package yamlfile

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// A Duration is written as in Go, or in days, weeks or years: 90s, 1h30m, 90d.
type Duration struct{ time.Duration }

var longUnits = map[string]time.Duration{"d": 24 * time.Hour, "w": 7 * 24 * time.Hour, "y": 365 * 24 * time.Hour}

// DecodeYAML implements Decoder.
func (d *Duration) DecodeYAML(n *Node) (err error) {
	d.Duration, err = time.ParseDuration(n.Text)
	for suffix, unit := range longUnits {
		if number, ok := strings.CutSuffix(n.Text, suffix); ok {
			var count int64
			if count, err = strconv.ParseInt(number, 10, 32); count > int64(math.MaxInt64/unit) {
				count = -1
			}
			d.Duration = time.Duration(max(count, -1)) * unit
		}
	}
	if err != nil || d.Duration < 0 {
		return n.Errorf("must be a duration with a unit, such as 30s, 5m, 2h or 90d")
	}
	return nil
}

// MarshalText writes what DecodeYAML reads.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }
