package main

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
	"time"
)

type result struct {
	contender string
	elapsed   time.Duration
	// latencies has one entry for each pod, and is sorted.
	latencies []time.Duration
	usage
}

func (r *result) rate() float64 { return float64(len(r.latencies)) / r.elapsed.Seconds() }

// percentile is by nearest rank, in seconds.
func (r *result) percentile(p int) float64 {
	return r.latencies[(len(r.latencies)*p+99)/100-1].Seconds()
}

// speedup is Coppice's rate over another contender's, if both ran.
func speedup(results []*result, other string) (float64, bool) {
	find := func(name string) int {
		return slices.IndexFunc(results, func(r *result) bool { return r.contender == name })
	}
	ours, theirs := find(coppice), find(other)
	if ours < 0 || theirs < 0 || ours == theirs {
		return 0, false
	}
	return results[ours].rate() / results[theirs].rate(), true
}

func printResults(out io.Writer, results []*result) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprint(table, "\n\tpods/s\ttotal\tp50\tp90\tp99\tCPU\tpeak memory\twrites/pod\t\n")
	for _, r := range results {
		cpu, memory := "-", "-"
		if r.peakBytes > 0 {
			cpu, memory = fmt.Sprintf("%.1fs", r.cpuSeconds), fmt.Sprintf("%d MiB", r.peakBytes>>20)
		}
		fmt.Fprintf(table, "%s\t%.1f\t%.1fs\t%.2fs\t%.2fs\t%.2fs\t%s\t%s\t%.2f\t\n", r.contender, r.rate(), r.elapsed.Seconds(),
			r.percentile(50), r.percentile(90), r.percentile(99), cpu, memory, r.writes/float64(len(r.latencies)))
	}
	fmt.Fprintln(table)
	for _, r := range results {
		if ratio, ok := speedup(results, r.contender); ok {
			fmt.Fprintf(table, "%s runs at %.2f times the rate of %s.\n", coppice, ratio, r.contender)
		}
	}
	return table.Flush()
}
