package main

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
	"time"

	"coppice.dev/coppice/test/bench/meter"
)

// overheadPerRelease is what the group adds to Helm's time. In a chain, a release is a level.
func (c *comparison) overheadPerRelease() time.Duration {
	return (meter.Median(c.group) - meter.Median(c.helm)) / time.Duration(c.stack.size)
}

func (c *comparison) speedup() float64 {
	return meter.Median(c.helm).Seconds() / meter.Median(c.group).Seconds()
}

func medianAndRange(times []time.Duration) string {
	return fmt.Sprintf("%.2fs (%.2f-%.2f)", meter.Median(times).Seconds(), slices.Min(times).Seconds(), slices.Max(times).Seconds())
}

func printComparisons(out io.Writer, deep, wide *comparison, memory meter.Memory) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprint(table, "\nmedian (range)\treleases\tApplicationGroup\tHelm, back to back\t\n")
	for _, c := range []*comparison{deep, wide} {
		fmt.Fprintf(table, "%s\t%d\t%s\t%s\t\n", c.stack.name, c.stack.size, medianAndRange(c.group), medianAndRange(c.helm))
	}
	fmt.Fprintf(table, "\nThe chain adds %.3fs a level.\n", deep.overheadPerRelease().Seconds())
	fmt.Fprintf(table, "The wide group runs at %.2f times the rate of Helm back to back.\n", wide.speedup())
	fmt.Fprintf(table, "\n%-30s%6.1f MiB\n", "controller's peak memory", meter.MiB(memory.PeakBytes))
	for _, part := range meter.MemoryRows {
		fmt.Fprintf(table, "%-30s%6.1f MiB\n", part.Name, part.MiB(memory))
	}
	return table.Flush()
}
