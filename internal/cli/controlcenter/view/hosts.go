package view

import (
	"cmp"
	"slices"
)

// HostState is empty for a host that takes pods.
type HostState string

// Why a host takes no pods.
const (
	HostDown     HostState = "down"
	HostCordoned HostState = "cordoned"
)

// Host is a node and what runs on it.
type Host struct {
	Name   string    `json:"name"`
	State  HostState `json:"state,omitempty"`
	Taints []string  `json:"taints,omitempty"`
	GPUs   int64     `json:"gpus"`
	Used   int64     `json:"used"`
	// Shares are largest first.
	Shares []Share `json:"shares,omitempty"`
}

// Share is what one gang has of a host. A gang's pods may hold no GPUs.
type Share struct {
	// Gang is an ID, or empty for the pods that hold GPUs and are in no gang.
	Gang string `json:"gang,omitempty"`
	GPUs int64  `json:"gpus"`
}

func hostsOf(nodes []Node, devices []Slice, podsOn map[string][]*Pod) []Host {
	offered := map[string]int64{}
	for _, slice := range devices {
		offered[slice.Host] += slice.GPUs
	}
	hosts := make([]Host, len(nodes))
	for i, node := range nodes {
		host := &hosts[i]
		// A device plugin and a DRA driver on one host offer the same GPUs.
		*host = Host{Name: node.Name, State: node.State, Taints: node.Taints, GPUs: cmp.Or(node.GPUs, offered[node.Name])}
		for _, pod := range podsOn[node.Name] {
			host.add(idOf(pod.gang), pod.GPUs)
		}
		slices.SortFunc(host.Shares, func(a, b Share) int { return cmp.Or(cmp.Compare(b.GPUs, a.GPUs), cmp.Compare(a.Gang, b.Gang)) })
	}
	return hosts
}

func (h *Host) add(gang string, gpus int64) {
	h.Used += gpus
	if i := slices.IndexFunc(h.Shares, func(share Share) bool { return share.Gang == gang }); i >= 0 {
		h.Shares[i].GPUs += gpus
	} else if gang != "" || gpus > 0 {
		h.Shares = append(h.Shares, Share{Gang: gang, GPUs: gpus})
	}
}
