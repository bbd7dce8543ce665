package simulate

import (
	"cmp"
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"coppice.dev/coppice/internal/cli/inventory"
	"coppice.dev/coppice/internal/scheduler/simulate"
	"coppice.dev/coppice/pkg/topology"
)

// hostLevels are those that a file of hosts may have a column for, broadest first.
var hostLevels = []string{"region", "zone", "datacenter", "block", "rack"}

var hostColumns = columns{required: []string{"host"}, optional: append([]string{"gpus"}, hostLevels...)}

func readHosts(file string, data []byte) (fleet simulate.Fleet, _ error) {
	lines := map[string]int{}
	header, err := hostColumns.read(file, data, func(r *row) {
		r.require("host")
		host := simulate.Host{Name: r.text("host"), GPUs: simulate.GPUsPerHost, Labels: map[string]string{corev1.LabelHostname: r.text("host")}}
		if first, twice := lines[host.Name]; twice {
			r.fail("the host %.40q is also on line %d: keep one of the two", host.Name, first)
		}
		if slices.Contains(r.header, "gpus") {
			r.require("gpus")
			host.GPUs = r.whole("gpus", 0, mostGPUs)
		}
		for _, level := range hostLevels {
			if domain := r.text(level); domain != "" {
				host.Labels[level] = domain
			}
		}
		fleet.Hosts, lines[host.Name] = append(fleet.Hosts, host), r.line
	})
	for _, level := range hostLevels {
		if slices.Contains(header, level) {
			fleet.Levels = append(fleet.Levels, topology.Level{Name: level, Key: level})
		}
	}
	fleet.Levels = append(fleet.Levels, topology.Level{Name: "host", Key: corev1.LabelHostname})
	return fleet, err
}

// hostsOf returns the nodes that have GPUs, apart from the names of those that are down.
func hostsOf(nodes iter.Seq2[*corev1.Node, topology.Node], chosen func(*corev1.Node) bool) (hosts []simulate.Host, down []string) {
	for node, room := range nodes {
		count := func(counts func(corev1.ResourceName) bool) (gpus int64) {
			for name, capacity := range room.Capacity {
				if counts(name) {
					gpus += capacity
				}
			}
			return gpus
		}
		// A DRA device also counts as its class's extended resource, if that has one.
		switch gpus := cmp.Or(count(inventory.IsGPU), count(inventory.IsGPUClass)); {
		case gpus == 0 || !chosen(node):
		case inventory.IsDown(node):
			down = append(down, node.Name)
		default:
			hosts = append(hosts, simulate.Host{Name: node.Name, Labels: node.Labels, GPUs: gpus})
		}
	}
	slices.SortFunc(hosts, func(a, b simulate.Host) int { return topology.CompareNames(a.Name, b.Name) })
	slices.SortFunc(down, topology.CompareNames)
	return hosts, down
}

func gpusOf(fleet simulate.Fleet) (gpus int64) {
	for _, host := range fleet.Hosts {
		gpus += host.GPUs
	}
	return gpus
}
