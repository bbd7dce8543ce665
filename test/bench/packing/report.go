package packing

import (
	"context"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"coppice.dev/coppice/test/bench/meter"
)

const day = 24 * time.Hour

var standard = scenario{hosts: 4 * hostsPerBlock, warmUp: day, end: 21 * day}

type contender struct {
	name   string
	policy policy
}

var contenders = []contender{{"coppice", nil}, {"first-fit", firstFit}, {"best-fit", bestFit}}

// Run replays the traces of the first so many seeds, and prints the medians. It
// returns an error if a placement is wrong, but not if the planner loses.
func Run(ctx context.Context, out io.Writer, count uint64) error {
	var seeds []uint64
	for seed := range count {
		seeds = append(seeds, seed+1)
	}
	return standard.run(ctx, out, seeds)
}

func (s scenario) run(ctx context.Context, out io.Writer, seeds []uint64) error {
	fmt.Fprintf(out, "Mixed gangs on %d hosts at %.0f%% offered load, for %d simulated days: medians of seeds %v.\n\n",
		s.hosts, 100*offeredLoad, s.end/day, seeds)
	outcomes := make([][]outcome, len(contenders))
	for _, seed := range seeds {
		trace := s.trace(seed)
		for i, c := range contenders {
			o, err := s.replay(ctx, trace, c.policy)
			if err != nil {
				return fmt.Errorf("%s, with seed %d: %w", c.name, seed, err)
			}
			outcomes[i] = append(outcomes[i], o)
		}
	}
	return report(out, outcomes)
}

// columns are the figures of one outcome.
var columns = []struct {
	heading, format string
	of              func(outcome) float64
}{
	{"GPU use", "%.2f%%", func(o outcome) float64 { return 100 * o.overall.use() }},
	{"while gangs wait", "%.2f%%", func(o outcome) float64 { return 100 * o.contended.use() }},
	{"whole-rack wait", "%.0f min", func(o outcome) float64 { return mean(o.rackWaits).Minutes() }},
	{"p95", "%.0f min", func(o outcome) float64 { return meter.Percentile(o.rackWaits, 95).Minutes() }},
	{"others' wait", "%.1f min", func(o outcome) float64 { return mean(o.otherWaits).Minutes() }},
	{"left waiting", "%.0f", func(o outcome) float64 { return float64(o.waiting) }},
}

// report takes the outcomes by contender, then seed.
func report(out io.Writer, outcomes [][]outcome) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	for _, column := range columns {
		fmt.Fprint(table, "\t", column.heading)
	}
	fmt.Fprint(table, "\t\n")
	for i, c := range contenders {
		fmt.Fprint(table, c.name)
		for _, column := range columns {
			var figures []float64
			for _, o := range outcomes[i] {
				figures = append(figures, column.of(o))
			}
			fmt.Fprintf(table, "\t"+column.format, meter.Percentile(figures, 50))
		}
		fmt.Fprint(table, "\t\n")
	}
	fmt.Fprintln(table)

	for i := 1; i < len(contenders); i++ {
		wins := func(better func(ours, theirs outcome) bool) (n int) {
			for seed, ours := range outcomes[0] {
				if better(ours, outcomes[i][seed]) {
					n++
				}
			}
			return n
		}
		fmt.Fprintf(table, "Of %d seeds, %s beats %s in %d on GPU use, %d on use while gangs wait, and %d on whole-rack wait.\n",
			len(outcomes[0]), contenders[0].name, contenders[i].name,
			wins(func(a, b outcome) bool { return a.overall.use() > b.overall.use() }),
			wins(func(a, b outcome) bool { return a.contended.use() > b.contended.use() }),
			wins(func(a, b outcome) bool { return mean(a.rackWaits) < mean(b.rackWaits) }))
	}
	return table.Flush()
}

func mean(waits []time.Duration) time.Duration {
	var sum float64
	for _, wait := range waits {
		sum += float64(wait)
	}
	return time.Duration(sum / float64(max(len(waits), 1)))
}
