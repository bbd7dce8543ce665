// Command bench races schedulers, and ApplicationGroups against plain Helm, on a
// real API server. docs/performance.md describes the method.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"coppice.dev/coppice/internal/sandbox/fleet"
)

// The parts of the benchmark.
const (
	gangsPart  = "gangs"
	groupsPart = "groups"
)

type options struct {
	only   string
	groups groupOptions

	workload
	contenders  []string
	minRatio    float64
	cpuProfile  string
	heapProfile string
	profileFor  time.Duration
}

func main() {
	rest.SetDefaultWarningHandler(rest.NoWarnings{}) // Each native PodGroup draws one, for being beta.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := newCommand().ExecuteContext(ctx)
	stop()
	if err != nil {
		os.Exit(1)
	}
}

func newCommand() *cobra.Command {
	o := options{workload: workload{grid: fleet.Grid{RacksPerBlock: 8}}}
	cmd := &cobra.Command{
		Use:          "bench",
		Short:        "Race schedulers, and ApplicationGroups against plain Helm, on a real API server",
		Args:         cobra.NoArgs,
		SilenceUsage: true,
		RunE:         func(cmd *cobra.Command, _ []string) error { return o.run(cmd.Context()) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false // Each part's stay together.
	flags.StringVar(&o.only, "only", "", "run one `part`: "+gangsPart+" or "+groupsPart)
	flags.IntVar(&o.nodes, "nodes", 5000, "hosts in the cluster")
	flags.IntVar(&o.grid.HostsPerRack, "hosts-per-rack", 16, "hosts in a rack; 8 racks make a block")
	flags.IntVar(&o.gangs, "gangs", 250, "gangs of 8 whole-host pods")
	flags.BoolVar(&o.nested, "nested", false, "ask for each gang in one block and each half of it in one rack, not for the gang in one rack")
	flags.StringSliceVar(&o.contenders, "contenders", []string{coppice, dra, native}, "whom to race: all, or some of "+contenderNames())
	flags.Float64Var(&o.minRatio, "min-ratio", 5, "fail unless coppice is this many times as fast as native, if both run")
	flags.StringVar(&o.cpuProfile, "cpuprofile", "", "write a CPU profile of Coppice's scheduler to this `file`")
	flags.DurationVar(&o.profileFor, "profile-for", 10*time.Second, "how long the CPU profile runs, from the first create")
	flags.StringVar(&o.heapProfile, "memprofile", "", "write a heap profile of Coppice's scheduler, after the last bind, to this `file`")
	flags.IntVar(&o.groups.depth, "depth", 12, "charts in the ApplicationGroup that is a chain")
	flags.IntVar(&o.groups.width, "width", 30, "charts in the ApplicationGroup that has no dependencies")
	flags.IntVar(&o.groups.rounds, "rounds", 3, "how often each group, and its baseline, is installed")
	flags.DurationVar(&o.groups.maxOverhead, "max-overhead", 250*time.Millisecond, "fail unless the chain adds less than this to each level")
	return cmd
}

func (o *options) run(ctx context.Context) error {
	field, err := chooseContenders(o.contenders)
	if err := errors.Join(err, o.validate(), o.groups.validate()); err != nil {
		return err
	}
	switch o.only {
	case gangsPart:
		return o.raceAll(ctx, field)
	case groupsPart:
		return o.groups.run(ctx)
	case "":
		// A missed target in one part is no reason to withhold the other's figures.
		err := o.raceAll(ctx, field)
		if ctx.Err() != nil {
			return err
		}
		fmt.Println()
		return errors.Join(err, o.groups.run(ctx))
	default:
		return fmt.Errorf("--only %q: give %s or %s", o.only, gangsPart, groupsPart)
	}
}

func (o *options) raceAll(ctx context.Context, field []contender) error {
	fmt.Printf("%s\nEach contender gets a fresh control plane. No kubelet runs.\n\n", &o.workload)

	var results []*result
	for _, c := range field {
		r, err := o.race(ctx, c)
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		results = append(results, r)
	}
	if err := printResults(os.Stdout, results); err != nil {
		return err
	}
	if ratio, ok := speedup(results, native); ok && ratio < o.minRatio {
		return fmt.Errorf("%s is %.1f times as fast as %s, short of the %g that --min-ratio asks for", coppice, ratio, native, o.minRatio)
	}
	return nil
}
