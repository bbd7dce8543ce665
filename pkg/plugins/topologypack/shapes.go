package topologypack

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	resourcehelper "k8s.io/component-helpers/resource"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	schedutil "k8s.io/kubernetes/pkg/scheduler/util"

	"coppice.dev/coppice/pkg/placement"
	"coppice.dev/coppice/pkg/topology"
)

// shape is a set of pods that the filters cannot tell apart.
type shape struct {
	placement.Shape
	info fwk.PodInfo // of one of them
	// reserves is set if the pods take volumes or devices, which move only in Reserve.
	reserves bool
	// follows is set if another member can satisfy the pods' affinity.
	follows bool
}

// sortIntoShapes makes the judge's members.
func (j *judge) sortIntoShapes(pods []*corev1.Pod) {
	selected := j.selected.Clone()
	for _, pod := range pods {
		// The API server accepts some selectors that do not parse; the filters will say so.
		info, _ := framework.NewPodInfo(pod)
		j.members[pod.Name] = &member{info: info, profile: j.profiles[pod.Spec.SchedulerName]}
		selected.Insert(selectedBy(info)...)
	}

	var shapes []*shape
	byKey, classes := map[string]*shape{}, map[string]*topology.Class{}
	for _, pod := range pods {
		m := j.members[pod.Name]
		request, probe, traits := m.request(), probeOf(pod), traitsOfPod(pod, selected)
		classKey := encode(probe)
		key := fmt.Sprint(len(classKey), classKey, request.String(), encode(traits))
		if byKey[key] == nil {
			if classes[classKey] == nil {
				classes[classKey] = &topology.Class{Key: classKey, Refuse: j.refuser(m.profile, probe)}
			}
			byKey[key] = &shape{
				Shape:    placement.Shape{Class: classes[classKey], Request: request, Exclusive: exclusiveOf(m.info)},
				info:     m.info,
				reserves: len(traits.Spec.Volumes) > 0 || len(pod.Spec.ResourceClaims) > 0 || m.claimsByRequest(),
			}
			shapes = append(shapes, byKey[key])
		}
		m.shape = byKey[key]
	}
	takeTurns(shapes)
}

// probeOf returns a pod with just the rules that depend on a node's labels and taints.
func probeOf(pod *corev1.Pod) *corev1.Pod {
	probe := &corev1.Pod{Spec: corev1.PodSpec{
		SchedulerName: pod.Spec.SchedulerName, NodeSelector: pod.Spec.NodeSelector, Tolerations: pod.Spec.Tolerations,
	}}
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.NodeAffinity != nil {
		probe.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution,
		}}
	}
	return probe
}

// traitsOfPod returns a pod with the rest of what filters look at. Only labels
// that some selector reads are kept, or an index label would make every pod unique.
func traitsOfPod(pod *corev1.Pod, selected sets.Set[string]) *corev1.Pod {
	traits := &corev1.Pod{Spec: corev1.PodSpec{
		Affinity:                  pod.Spec.Affinity,
		TopologySpreadConstraints: pod.Spec.TopologySpreadConstraints,
		ResourceClaims:            pod.Spec.ResourceClaims,
		Containers:                []corev1.Container{{Ports: schedutil.GetHostPorts(pod)}},
	}}
	if selected.Len() > 0 {
		traits.Labels = maps.Clone(pod.Labels)
		maps.DeleteFunc(traits.Labels, func(key, _ string) bool { return !selected.Has(key) })
	}
	for _, v := range pod.Spec.Volumes {
		local := v.Projected != nil || v.ConfigMap != nil || v.Secret != nil || v.DownwardAPI != nil ||
			v.EmptyDir != nil || v.HostPath != nil || v.Image != nil
		if !local {
			traits.Spec.Volumes = append(traits.Spec.Volumes, v)
		}
		if v.Ephemeral != nil {
			traits.Name = pod.Name // which names its claim
		}
	}
	return traits
}

// encode returns a string that is equal for equal pods.
func encode(pod *corev1.Pod) string {
	data, _ := pod.Marshal() // fails only for a buffer that it did not size itself
	return string(data)
}

// Room is part of a node.
type Room struct {
	Node    string
	Request topology.Resources
}

// RoomOf returns the room that a pod takes, or would take, on a node.
func RoomOf(pod *corev1.Pod, node string) Room {
	var sum framework.Resource
	sum.SetMaxResource(resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}))
	request := resourcesOf(&sum, 1)
	maps.DeleteFunc(request, func(_ corev1.ResourceName, n int64) bool { return n == 0 })
	return Room{node, request}
}

// request returns what a member takes from a node's allocatable resources.
func (m *member) request() topology.Resources {
	request := RoomOf(m.info.Pod, "").Request
	maps.DeleteFunc(request, func(name corev1.ResourceName, _ int64) bool { return m.servedByDRA(name) })
	return request
}

// claimsByRequest reports whether a pod gets devices through a claim that the scheduler makes for it.
func (m *member) claimsByRequest() bool {
	for name := range m.info.CalculateResource().Resource.GetScalarResources() {
		if m.servedByDRA(name) {
			return true
		}
	}
	return false
}

// servedByDRA reports whether a device class stands behind an extended resource.
// Nodes need not advertise such a one, so it is left to the filters.
func (m *member) servedByDRA(name corev1.ResourceName) bool {
	dra := m.profile.SharedDRAManager()
	return topology.IsDevice(name) && dra != nil && dra.DeviceClassResolver().GetDeviceClass(name) != nil
}

// exclusiveOf names what keeps two such pods off one node, so that the planner
// can count it instead of learning it from the filters node by node.
func exclusiveOf(info fwk.PodInfo) []string {
	var names []string
	pod := info.GetPod()
	for _, port := range schedutil.GetHostPorts(pod) {
		names = append(names, fmt.Sprint("port ", port.HostIP, " ", port.Protocol, " ", port.HostPort))
	}
	for _, term := range info.GetRequiredAntiAffinityTerms() {
		if term.TopologyKey == corev1.LabelHostname && term.Namespaces.Has(pod.Namespace) && term.Matches(pod, nil) {
			names = append(names, "avoids "+term.Selector.String())
		}
	}
	return names
}

func selectedBy(info fwk.PodInfo) []string {
	var keys []string
	for _, term := range slices.Concat(info.GetRequiredAffinityTerms(), info.GetRequiredAntiAffinityTerms()) {
		keys = append(keys, keysOf(term.Selector)...)
	}
	for _, spread := range info.GetPod().Spec.TopologySpreadConstraints {
		keys = append(keys, spread.MatchLabelKeys...)
		if selector, err := metav1.LabelSelectorAsSelector(spread.LabelSelector); err == nil {
			keys = append(keys, keysOf(selector)...)
		}
	}
	return keys
}

// takeTurns puts each shape after those whose company it requires.
func takeTurns(shapes []*shape) {
	attracts := func(s, other *shape) bool {
		return slices.ContainsFunc(s.info.GetRequiredAffinityTerms(), func(term fwk.AffinityTerm) bool { return term.Matches(other.pod(), nil) })
	}
	drawn := slices.DeleteFunc(slices.Clone(shapes), func(s *shape) bool { return len(s.info.GetRequiredAffinityTerms()) == 0 })
	for changed, round := true, 0; changed && round < len(drawn); round++ {
		changed = false
		for _, s := range drawn {
			for _, other := range shapes {
				if other == s || !attracts(s, other) {
					continue
				}
				s.follows = true
				if s.Turn <= other.Turn && !attracts(other, s) {
					s.Turn, changed = other.Turn+1, true
				}
			}
		}
	}
}
