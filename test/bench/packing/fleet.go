package packing

import (
	"fmt"
	"slices"

	"coppice.dev/coppice/internal/scheduler/simulate"
)

const (
	gpusPerHost   = simulate.GPUsPerHost
	hostsPerRack  = simulate.HostsPerRack
	hostsPerBlock = simulate.RacksPerBlock * hostsPerRack
)

// scope is how close together some pods must be.
type scope int

const (
	anywhere scope = iota
	oneBlock
	oneRack
)

// shape is what a gang asks for: equal groups of equal pods. A gang of several
// groups has each in one rack.
type shape struct {
	scope        scope
	groups, pods int
	gpus         int // for each pod
}

func (s shape) size() int { return s.groups * s.pods * s.gpus }

func (s shape) simulated() simulate.Shape {
	keys := [...]string{anywhere: "", oneBlock: simulate.BlockKey, oneRack: simulate.RackKey}
	result := simulate.Shape{Pods: s.groups * s.pods, GPUs: int64(s.gpus), Pack: keys[s.scope]}
	if s.groups > 1 {
		result.GroupSize, result.GroupPack = s.pods, simulate.RackKey
	}
	return result
}

// fleet holds the free GPUs of each host. Racks and blocks are runs of hosts.
type fleet []int

func newFleet(hosts int) fleet { return slices.Repeat(fleet{gpusPerHost}, hosts) }

// width returns the number of hosts in a domain of the scope.
func (f fleet) width(s scope) int {
	return [...]int{anywhere: len(f), oneBlock: hostsPerBlock, oneRack: hostsPerRack}[s]
}

// take gives a gang its hosts, one for each pod and group by group, or says
// which rule that breaks.
func (f fleet) take(s shape, hosts []int) error {
	if len(hosts) != s.groups*s.pods {
		return fmt.Errorf("%d of %d pods have a host", len(hosts), s.groups*s.pods)
	}
	if !together(hosts, f.width(s.scope)) {
		return fmt.Errorf("the gang is split over hosts %v", hosts)
	}
	for group := range slices.Chunk(hosts, s.pods) {
		if s.groups > 1 && !together(group, hostsPerRack) {
			return fmt.Errorf("a group is split over hosts %v", group)
		}
	}
	for _, host := range hosts {
		if f[host] -= s.gpus; f[host] < 0 {
			return fmt.Errorf("host %d is overfull", host)
		}
	}
	return nil
}

func (f fleet) release(s shape, hosts []int) {
	for _, host := range hosts {
		f[host] += s.gpus
	}
}

func together(hosts []int, width int) bool {
	return slices.Min(hosts)/width == slices.Max(hosts)/width
}
