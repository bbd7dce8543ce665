package simulate

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"coppice.dev/coppice/pkg/topology"
)

// GPU is the one resource that jobs compete for.
const GPU corev1.ResourceName = "nvidia.com/gpu"

// The size of generated hosts, racks and blocks.
const (
	GPUsPerHost   = 8
	HostsPerRack  = 16
	RacksPerBlock = 8
)

// The labels of generated hosts.
const (
	BlockKey = "block"
	RackKey  = "rack"
)

// Host is a node.
type Host struct {
	Name   string
	Labels map[string]string
	GPUs   int64
}

// Fleet is hosts, and the levels that their labels form, broadest first.
type Fleet struct {
	Hosts  []Host
	Levels []topology.Level
}

// Generate returns so many hosts in racks and blocks.
func Generate(hosts int) Fleet {
	f := Fleet{Levels: []topology.Level{{Name: "block", Key: BlockKey}, {Name: "rack", Key: RackKey}, {Name: "host", Key: corev1.LabelHostname}}}
	for i := range hosts {
		name, rack := fmt.Sprint("host-", i), i/HostsPerRack
		f.Hosts = append(f.Hosts, Host{Name: name, GPUs: GPUsPerHost, Labels: map[string]string{
			BlockKey: fmt.Sprint("block-", rack/RacksPerBlock), RackKey: fmt.Sprint("rack-", rack), corev1.LabelHostname: name,
		}})
	}
	return f
}
