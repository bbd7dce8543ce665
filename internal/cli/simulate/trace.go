package simulate

import (
	"encoding/csv"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"coppice.dev/coppice/internal/scheduler/simulate"
	"coppice.dev/coppice/internal/yamlfile"
	"coppice.dev/coppice/pkg/topology"
)

// These keep a slip from taking all memory.
const (
	mostPods  = 1_000_000
	mostHosts = 1_000_000
	mostGPUs  = 1_000_000
)

var traceColumns = columns{
	required: []string{"name", "submit", "duration", "pods", "gpus"},
	optional: []string{"declared", "queue", "priority", "pack"},
}

// readTrace takes the levels that a job may be packed in.
func readTrace(file string, data []byte, levels []topology.Level) (jobs []simulate.Job, _ error) {
	_, err := traceColumns.read(file, data, func(r *row) {
		r.require(traceColumns.required...)
		jobs = append(jobs, simulate.Job{
			Name: r.text("name"), Queue: r.text("queue"), Priority: int32(r.whole("priority", math.MinInt32, math.MaxInt32)),
			Submit: r.seconds("submit"), Duration: r.seconds("duration"), Declared: r.seconds("declared"),
			Shape: simulate.Shape{Pods: int(r.whole("pods", 1, mostPods)), GPUs: r.whole("gpus", 1, mostGPUs), Pack: packKey(r, levels)},
		})
	})
	return jobs, err
}

// packKey returns the label of the level that a row names.
func packKey(r *row, levels []topology.Level) string {
	pack := r.text("pack")
	if pack == "" {
		return ""
	}
	var names []string
	for _, level := range levels {
		if names = append(names, level.Name); strings.EqualFold(pack, level.Name) || pack == level.Key {
			return level.Key
		}
	}
	r.fail("pack is %.40q, which is no level of these hosts: leave it empty, or %s", pack, yamlfile.Suggest(pack, names))
	return ""
}

// writeRuns keeps the trace's clock.
func writeRuns(out io.Writer, jobs []simulate.Job, runs []simulate.Run) error {
	seconds := func(d time.Duration) string { return strconv.FormatFloat(float64(d.Microseconds())/1e6, 'f', -1, 64) }
	rows := [][]string{{"name", "start", "end"}}
	for _, run := range runs {
		rows = append(rows, []string{jobs[run.Job].Name, seconds(run.Start), seconds(run.End)})
	}
	return csv.NewWriter(out).WriteAll(rows)
}
