// Package plan is `kubectl coppice plan`: would some manifests fit now, where, and at whose cost?
//
// It makes the pods and gangs that the workloads' controllers would (drafts.go), passes them
// through admission by dry run (admit.go), and has package forecast schedule them.
package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"coppice.dev/coppice/internal/cli/kube"
	"coppice.dev/coppice/internal/cli/manifest"
	"coppice.dev/coppice/internal/cli/output"
	"coppice.dev/coppice/internal/cli/validate"
	"coppice.dev/coppice/internal/cli/why"
	"coppice.dev/coppice/internal/forecast"
	"coppice.dev/coppice/pkg/podgang"
)

// Trying out changes to a gang that does not fit takes many plans, so it is bounded.
const (
	mostTried = 3
	tryTime   = 10 * time.Second
)

// NewCommand returns the command.
func NewCommand(flags *genericclioptions.ConfigFlags, streams genericiooptions.IOStreams) *cobra.Command {
	command := &cobra.Command{
		Use:   "plan -f FILE",
		Short: "Say whether workloads would fit now, where, and whom they would evict",
		Long: `Say whether workloads would fit now, where, and whom they would evict.

It runs the scheduler's own planner and filters on a copy of the cluster, and changes
nothing. It plans PodCliqueSets, Jobs, CronJobs, StatefulSets, Deployments, Pods and
PodGangs, all together. You need the right to list nodes, and pods in all namespaces.

The exit code is 0 if all fits, 3 if all fits by evicting others, 2 if some pod would
wait, and 1 on an error.`,
		Example: `  # Would it fit?
  kubectl coppice plan -f llm.yaml

  # Apply it only if it fits, and evicts nobody
  kubectl coppice plan -f llm.yaml && kubectl apply -f llm.yaml

  # Each pod's node
  helm template ./llm | kubectl coppice plan -f - -o yaml`,
	}
	files, format := manifest.AddFlags(command), output.AddFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx, stop := context.WithCancel(command.Context())
		defer stop()
		documents, faults, err := files.Read(ctx, streams.In, args)
		if err != nil {
			return err
		}
		if checked := validate.Check(ctx, documents, faults, nil); !checked.Valid {
			return cmp.Or(new(output.Format).Print(streams.ErrOut, checked), error(output.Exit(1)))
		}
		client, err := kube.Connect(flags)
		if err != nil {
			return err
		}
		report, err := run(ctx, client, documents)
		if err != nil {
			return err
		}
		if err := format.Print(streams.Out, report); err != nil || report.Verdict == Fits {
			return err
		}
		return exitCodes[report.Verdict]
	}
	return command
}

var exitCodes = map[Verdict]output.Exit{FitsByEvicting: 3, FitsInPart: 2, DoesNotFit: 2}

func run(ctx context.Context, client *kube.Client, documents []manifest.Document) (*Report, error) {
	p := &planner{Client: client}
	if err := p.sort(documents); err != nil {
		return nil, err
	}
	var err error
	if p.cluster, err = forecast.Read(ctx, client.Config); err != nil {
		return nil, err
	}
	if !p.cluster.Sees("nodes") || !p.cluster.Sees("pods") {
		return nil, errors.New("a plan needs the right to list nodes, and pods in all namespaces: ask an administrator, or apply it and use `kubectl coppice why`")
	}
	if err := p.prepare(ctx); err != nil {
		return nil, err
	}

	all := forecast.Objects{Gangs: p.gangs, Claims: p.claims}
	for _, d := range p.drafts {
		if d.refusal == "" {
			all.Gangs, all.Pods, all.Claims = append(all.Gangs, d.Gangs...), append(all.Pods, d.Pods...), append(all.Claims, d.Claims...)
		}
	}
	keys, err := p.cluster.Create(ctx, all)
	if err != nil {
		return nil, err
	}
	outlooks, err := p.cluster.Schedule(ctx, keys)
	if err != nil {
		return nil, err
	}
	report := newReport(p.drafts, outlooks, p.cluster.GangOf, p.atlas())
	p.suggest(ctx, report, outlooks)
	if len(p.cluster.Unseen) > 0 {
		report.Notes = append(report.Notes, fmt.Sprintf("This leaves out what you may not list: %s.", strings.Join(p.cluster.Unseen, ", ")))
	}
	return report, nil
}

// suggest tries out changes to the first gangs that lack room.
func (p *planner) suggest(ctx context.Context, report *Report, outlooks map[podgang.Key]*forecast.Outlook) {
	ctx, cancel := context.WithTimeout(ctx, tryTime)
	defer cancel()
	tried := 0
	for _, workload := range report.Workloads {
		for _, gang := range kube.Pointers(workload.Gangs) {
			if tried == mostTried || outlooks[gang.key].Whole {
				continue
			}
			if options, err := p.cluster.WhatIf(ctx, gang.sample); err == nil {
				gang.Remedies, tried = why.Remedies(options), tried+1
			}
		}
	}
}

func (p *planner) atlas() func(topology string) kube.Atlas {
	labels := map[string]map[string]string{}
	for node := range p.cluster.Nodes() {
		labels[node.Name] = node.Labels
	}
	return func(topology string) kube.Atlas {
		return kube.Atlas{Labels: labels, Levels: p.levels(topology)}
	}
}
