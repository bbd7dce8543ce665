package planner

import (
	"iter"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	resourcehelper "k8s.io/component-helpers/resource"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"coppice.dev/coppice/pkg/topology"
)

// Room is part of a node.
type Room struct {
	Node    string
	Request topology.Resources
}

// requestOf returns what a pod's spec asks of a node, without its claims.
func requestOf(pod *corev1.Pod) topology.Resources {
	var sum framework.Resource
	sum.SetMaxResource(resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}))
	request := resourcesOf(&sum, 1)
	maps.DeleteFunc(request, func(_ corev1.ResourceName, n int64) bool { return n == 0 })
	return request
}

// RoomOf returns the room that a pod takes, or would take, on a node.
func (p *Planner) RoomOf(pod *corev1.Pod, node string) Room {
	request := requestOf(pod)
	if pod.Spec.NodeName == "" {
		p.devices.AddWanted(request, p.devices.ClaimsOf(pod))
	} else {
		p.devices.AddHeld(request, pod)
	}
	return Room{node, request}
}

// Crowded returns the nodes on which a pod would get in the way of held room.
func (p *Planner) Crowded(pod *corev1.Pod, held []Room) sets.Set[string] {
	free := map[string]topology.Resources{}
	crowded, request := sets.New[string](), p.RoomOf(pod, "").Request
	for _, room := range held {
		if info, err := p.snapshot.Get(room.Node); err != nil {
			continue
		} else if free[room.Node] == nil {
			free[room.Node] = p.nodeOf(info).Free
		}
		free[room.Node].Add(room.Request, -1)
		for name, n := range request {
			if room.Request[name] > 0 && n > free[room.Node][name] {
				crowded.Insert(room.Node)
			}
		}
	}
	return crowded
}

// Residents yields the workloads' pods that are on nodes or about to be, with
// the room that each takes. Pods for which exists is false are among them for as
// long as their devices stay allocated.
func (p *Planner) Residents(exists func(*corev1.Pod) bool) iter.Seq2[*corev1.Pod, topology.Resources] {
	return func(yield func(*corev1.Pod, topology.Resources) bool) {
		ghosts := p.devices.Ghosts(exists)
		infos, _ := p.snapshot.List() // a snapshot's never fails
		for _, info := range infos {
			for _, resident := range info.GetPods() {
				pod, request := resident.GetPod(), resourcesOf(resident.CalculateResource().Resource, 1)
				ghosts = slices.DeleteFunc(ghosts, func(ghost *corev1.Pod) bool { return ghost.UID == pod.UID })
				if p.devices.AddHeld(request, pod); !isFixture(pod) && !yield(pod, request) {
					return
				}
			}
		}
		for _, ghost := range ghosts {
			request := topology.Resources{}
			if p.devices.AddHeld(request, ghost); !yield(ghost, request) {
				return
			}
		}
	}
}

// Unseen returns those of a node's pods that the latest [Planner.Sync] did not find there. It reuses the slice.
func (p *Planner) Unseen(node string, pods []*corev1.Pod) []*corev1.Pod {
	info, err := p.snapshot.Get(node)
	if err != nil {
		return pods
	}
	return slices.DeleteFunc(pods, func(pod *corev1.Pod) bool {
		return slices.ContainsFunc(info.GetPods(), func(seen fwk.PodInfo) bool { return seen.GetPod().UID == pod.UID })
	})
}

// ClaimsOf returns those of a pod's ResourceClaims that exist.
func (p *Planner) ClaimsOf(pod *corev1.Pod) []*resourceapi.ResourceClaim {
	return p.devices.ClaimsOf(pod)
}

// HoldsDevices reports whether a pod, which may have gone, still has devices.
func (p *Planner) HoldsDevices(pod *corev1.Pod) bool { return p.devices.Holds(pod) }
