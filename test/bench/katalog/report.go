package katalog

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"text/tabwriter"

	"coppice.dev/coppice/test/bench/meter"
)

const maxPeakMiB = 80

// notOurs are the benchmark's own creations, and the API server's record of each Service's address.
var notOurs = regexp.MustCompile(`^POST (app\d+s|ipaddresses)$`)

var kindNumber = regexp.MustCompile(`app\d+s`)

// byController keeps the controller's writes, and counts all the kinds as one.
func byController(all meter.Writes) meter.Writes {
	writes := meter.Writes{}
	for key, count := range all {
		if !notOurs.MatchString(key) {
			writes[kindNumber.ReplaceAllString(key, "resources")] += count
		}
	}
	return writes
}

// report has a result for each run.
type report struct {
	Options
	results []result
}

func peakMiB(r result) float64 { return meter.MiB(r.peakBytes) }

// restingWrites is the sum over all runs, since a single one is a fault.
func (r *report) restingWrites() meter.Writes {
	writes := meter.Writes{}
	for _, run := range r.results {
		for key, count := range byController(run.resting.writes) {
			writes[key] += count
		}
	}
	return writes
}

func (r *report) print(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	row := func(name, format string, of func(result) float64) {
		fmt.Fprintf(table, "%s\t"+format+"\n", name, meter.MedianOf(r.results, of))
	}
	perResource := func(name string, count func(meter.Writes) int) {
		row(name, "%.2f", func(run result) float64 {
			return float64(count(byController(run.settling.writes))) / float64(r.Resources)
		})
	}
	kinds := meter.Writes{}
	for _, run := range r.results {
		maps.Copy(kinds, byController(run.settling.writes))
	}

	fmt.Fprintf(table, "\nmedian of %d\t%d resources\n", r.Runs, r.Resources)
	row("time to settle", "%.1fs", func(run result) float64 { return run.elapsed.Seconds() })
	perResource("writes a resource", meter.Writes.Total)
	for _, key := range slices.Sorted(maps.Keys(kinds)) {
		perResource("  "+key, func(writes meter.Writes) int { return writes[key] })
	}
	row("controller's CPU to settle", "%.2fs", func(run result) float64 { return run.settling.cpu.Seconds() })
	row("controller's CPU for a resync", "%.2fs", func(run result) float64 { return run.resting.cpu.Seconds() / resyncs })
	row("controller's memory with no resource", "%.1f MiB", func(run result) float64 { return meter.MiB(run.emptyBytes) })
	row("controller's peak memory", "%.1f MiB", peakMiB)
	for _, part := range meter.MemoryRows {
		row(part.Name, "%.1f MiB", func(run result) float64 { return part.MiB(run.memory) })
	}
	fmt.Fprintf(table, "writes in %d resyncs, of all runs\t%d\n", resyncs, r.restingWrites().Total())
	return table.Flush()
}

func (r *report) missedTargets() error {
	var errs []error
	if peak := meter.MedianOf(r.results, peakMiB); peak >= maxPeakMiB {
		errs = append(errs, fmt.Errorf("missed a target: the controller's peak memory is %.1f MiB, not under %d", peak, maxPeakMiB))
	}
	if writes := r.restingWrites(); writes.Total() > 0 {
		errs = append(errs, fmt.Errorf("missed a target: there were writes once settled: %v", writes))
	}
	return errors.Join(errs...)
}
