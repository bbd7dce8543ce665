package packing

import (
	"context"
	"errors"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"coppice.dev/coppice/internal/scheduler/placement"
	"coppice.dev/coppice/pkg/topology"
)

const gpu corev1.ResourceName = "nvidia.com/gpu"

const (
	blockKey = "example.com/block"
	rackKey  = "example.com/rack"
)

var (
	levels  = []topology.Level{{Name: "block", Key: blockKey}, {Name: "rack", Key: rackKey}, {Name: "host", Key: corev1.LabelHostname}}
	keyOf   = [...]string{anywhere: "", oneBlock: blockKey, oneRack: rackKey}
	epoch   = time.Unix(0, 0)
	anyNode = &topology.Class{Key: "any", Refuse: func(string) string { return "" }}
)

// planner is the policy that asks [placement.Plan]. Pods and nodes are named by number.
type planner struct {
	cluster   *topology.Cluster
	requests  map[shape]placement.Request
	busySince []time.Time // by host; zero while it is idle
}

func coppice(hosts int) policy {
	p := &planner{cluster: topology.NewCluster(), requests: map[shape]placement.Request{}, busySince: make([]time.Time, hosts)}
	for host := range hosts {
		p.observe(host, gpusPerHost, 0)
	}
	return p
}

func (p *planner) observe(host, free int, now time.Duration) {
	switch {
	case free == gpusPerHost:
		p.busySince[host] = time.Time{}
	case p.busySince[host].IsZero():
		p.busySince[host] = epoch.Add(now)
	}
	p.cluster.Set(node(host, hostsPerBlock, free, p.busySince[host]))
}

func (p *planner) place(ctx context.Context, s shape) ([]int, error) {
	if _, ok := p.requests[s]; !ok {
		p.requests[s] = s.request()
	}
	result := placement.Plan(ctx, p.cluster, p.requests[s])
	switch result.Outcome {
	case placement.Impossible:
		return nil, nil
	case placement.Undecided:
		return nil, errors.New(result.Message())
	}
	hosts := make([]int, len(result.Assignments))
	for _, a := range result.Assignments {
		pod, podErr := strconv.Atoi(a.Pod)
		host, hostErr := strconv.Atoi(a.Node)
		if err := errors.Join(podErr, hostErr); err != nil {
			return nil, err
		}
		hosts[pod] = host
	}
	return hosts, nil
}

func (s shape) request() placement.Request {
	root := &placement.Group{Name: "gang", Required: keyOf[s.scope]}
	pod := &placement.Shape{Class: anyNode, Request: topology.Resources{gpu: int64(s.gpus), corev1.ResourcePods: 1}}
	for g := range s.groups {
		group := role(pod, g*s.pods, s.pods)
		if s.groups > 1 {
			group.Required = rackKey
		}
		root.Groups = append(root.Groups, group)
	}
	return placement.Request{Root: root, Levels: levels}
}

// role returns a group of n pods, numbered from first.
func role(pod *placement.Shape, first, n int) *placement.Group {
	g := &placement.Group{Name: "role", Min: n}
	for i := range n {
		g.Pods = append(g.Pods, placement.Pod{Name: strconv.Itoa(first + i), Shape: pod})
	}
	return g
}

// node describes a host in a cluster whose blocks have blockWidth hosts.
func node(host, blockWidth, free int, busySince time.Time) topology.Node {
	name := strconv.Itoa(host)
	return topology.Node{
		Name: name,
		Labels: map[string]string{
			blockKey: "b" + strconv.Itoa(host/blockWidth), rackKey: "r" + strconv.Itoa(host/hostsPerRack), corev1.LabelHostname: name,
		},
		Capacity:  topology.Resources{gpu: gpusPerHost, corev1.ResourceCPU: 64000, corev1.ResourcePods: 110},
		Free:      topology.Resources{gpu: int64(free), corev1.ResourceCPU: 64000, corev1.ResourcePods: 110},
		Busy:      free < gpusPerHost,
		BusySince: busySince,
	}
}
