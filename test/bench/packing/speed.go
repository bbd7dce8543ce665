package packing

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
	"text/tabwriter"
	"time"

	corev1 "k8s.io/api/core/v1"

	"coppice.dev/coppice/internal/scheduler/placement"
	"coppice.dev/coppice/internal/scheduler/simulate"
	"coppice.dev/coppice/pkg/topology"
	"coppice.dev/coppice/test/bench/meter"
)

const (
	speedRuns   = 3
	plansPerRun = 500

	gpu      = simulate.GPU
	blockKey = "example.com/block"
	rackKey  = "example.com/rack"
)

var (
	levels  = []topology.Level{{Name: "block", Key: blockKey}, {Name: "rack", Key: rackKey}, {Name: "host", Key: corev1.LabelHostname}}
	epoch   = time.Unix(0, 0)
	anyNode = &topology.Class{Key: "any", Refuse: func(string) string { return "" }}
)

// question is a gang to plan again and again: groups of a leader and its
// workers, each pod on a whole host, each group in a rack and all in a block.
type question struct {
	name                string
	hosts, groups, pods int
	want                placement.Outcome
}

var questions = []question{
	{name: "placed", hosts: 5_000, groups: 8, pods: 8, want: placement.Placed},
	{name: "placed", hosts: 50_000, groups: 8, pods: 8, want: placement.Placed},
	{name: "fits no rack", hosts: 5_000, groups: 4, pods: 16, want: placement.Impossible},
	{name: "fits no block", hosts: 5_000, groups: 8, pods: 12, want: placement.Impossible},
}

// Speed prints how long a warm plan takes, both when it succeeds and when it
// has to explain a failure. It returns an error if an answer is wrong, but not
// if it is slow.
func Speed(ctx context.Context, out io.Writer) error {
	fmt.Fprintf(out, "Warm plans for nested gangs on half-full nodes: the median of %d runs' medians of %d plans.\n\n", speedRuns, plansPerRun)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprint(table, "\tnodes\tpods\ta plan\t\n")
	var times []time.Duration
	for _, q := range questions {
		took, err := q.measure(ctx)
		if err != nil {
			return fmt.Errorf("%s, on %d nodes: %w", q.name, q.hosts, err)
		}
		times = append(times, took)
		fmt.Fprintf(table, "%s\t%d\t%d\t%.3f ms\t\n", q.name, q.hosts, q.groups*q.pods, took.Seconds()*1000)
	}
	fmt.Fprintf(table, "\nTen times the nodes take %.1f times as long.\n", float64(times[1])/float64(times[0]))
	return table.Flush()
}

func (q question) measure(ctx context.Context) (time.Duration, error) {
	w := q.warm(ctx)
	runs, plans := make([]time.Duration, speedRuns), make([]time.Duration, plansPerRun)
	for run := range runs {
		for i := range plans {
			w.churn()
			start := time.Now()
			if err := w.plan(ctx); err != nil {
				return 0, err
			}
			plans[i] = time.Since(start)
		}
		runs[run] = meter.Percentile(plans, 50)
	}
	return meter.Percentile(runs, 50), nil
}

// warmCluster has racks of 16 in blocks of 256, with each host as likely to be
// full as idle. It has been asked its question before.
type warmCluster struct {
	question
	cluster *topology.Cluster
	request placement.Request
	random  *rand.Rand
}

func (q question) warm(ctx context.Context) *warmCluster {
	w := &warmCluster{question: q, cluster: topology.NewCluster(), request: q.gang(), random: rand.New(rand.NewPCG(1, 1))}
	for host := range q.hosts {
		w.toss(host)
	}
	placement.Plan(ctx, w.cluster, w.request)
	return w
}

func (q question) gang() placement.Request {
	leader := &placement.Shape{Class: anyNode, Request: topology.Resources{gpu: gpusPerHost, corev1.ResourceCPU: 2000, corev1.ResourcePods: 1}}
	worker := &placement.Shape{Class: anyNode, Request: topology.Resources{gpu: gpusPerHost, corev1.ResourcePods: 1}}
	root := &placement.Group{Name: "gang", Required: blockKey}
	for g := range q.groups {
		root.Groups = append(root.Groups, &placement.Group{Name: "replica", Required: rackKey, Groups: []*placement.Group{
			role(leader, g*q.pods, 1), role(worker, g*q.pods+1, q.pods-1),
		}})
	}
	return placement.Request{Root: root, Levels: levels}
}

func (w *warmCluster) toss(host int) {
	since := epoch.Add(time.Duration(w.random.Int64N(int64(day))))
	w.cluster.Set(node(host, gpusPerHost*w.random.IntN(2), since))
}

// churn changes a gang's worth of nodes, as happens between a running scheduler's plans.
func (w *warmCluster) churn() {
	for range 64 {
		w.toss(w.random.IntN(w.hosts))
	}
}

func (w *warmCluster) plan(ctx context.Context) error {
	if got := placement.Plan(ctx, w.cluster, w.request); got.Outcome != w.want {
		return fmt.Errorf("the outcome is %d, not %d: %s", got.Outcome, w.want, got.Message())
	}
	return ctx.Err()
}

// role returns a group of n pods, numbered from first.
func role(pod *placement.Shape, first, n int) *placement.Group {
	g := &placement.Group{Name: "role", Min: n}
	for i := range n {
		g.Pods = append(g.Pods, placement.Pod{Name: strconv.Itoa(first + i), Shape: pod})
	}
	return g
}

func node(host, free int, busySince time.Time) topology.Node {
	name := strconv.Itoa(host)
	return topology.Node{
		Name: name,
		Labels: map[string]string{
			blockKey: "b" + strconv.Itoa(host/(16*hostsPerRack)), rackKey: "r" + strconv.Itoa(host/hostsPerRack), corev1.LabelHostname: name,
		},
		Capacity:  topology.Resources{gpu: gpusPerHost, corev1.ResourceCPU: 64000, corev1.ResourcePods: 110},
		Free:      topology.Resources{gpu: int64(free), corev1.ResourceCPU: 64000, corev1.ResourcePods: 110},
		Busy:      free < gpusPerHost,
		BusySince: busySince,
	}
}
