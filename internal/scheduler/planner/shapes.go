package planner

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	schedutil "k8s.io/kubernetes/pkg/scheduler/util"

	"coppice.dev/coppice/internal/scheduler/placement"
	"coppice.dev/coppice/pkg/topology"
)

// shape is a set of pods that the filters cannot tell apart.
type shape struct {
	placement.Shape
	key  string      // equal for equal shapes
	info fwk.PodInfo // of one of them
	// reserves is set if the pods take volumes, which move only in Reserve.
	reserves bool
	// follows is set if another member can satisfy the pods' affinity.
	follows bool
}

// sortIntoShapes makes the runner's members.
func (f *filterRunner) sortIntoShapes(pods []*corev1.Pod) {
	selected := f.selected.Clone()
	users := map[types.UID]int{} // by claim
	for _, pod := range pods {
		m := &member{pod: pod, profile: f.profiles[pod.Spec.SchedulerName], request: requestOf(pod), claims: f.devices.ClaimsOf(pod)}
		maps.DeleteFunc(m.request, func(name corev1.ResourceName, _ int64) bool { return f.ignores(pod.Spec.SchedulerName, name) })
		// The API server accepts some selectors that do not parse; the filters will say so.
		m.info, _ = framework.NewPodInfo(f.devices.Without(pod, m.request))
		m.computeDomain = computeDomainOf(pod, m.claims)
		f.members[pod.Name] = m
		selected.Insert(selectedBy(m.info)...)
		for _, claim := range m.claims {
			users[claim.UID]++
		}
	}

	var shapes []*shape
	byKey, classes := map[string]*shape{}, map[string]*topology.Class{}
	for _, pod := range pods {
		m := f.members[pod.Name]
		request, probe, traits := maps.Clone(m.request), probeOf(pod), traitsOfPod(pod, selected)
		// A shared claim is paid for once, by whichever pod comes first, so it cannot be counted.
		f.devices.AddWanted(request, slices.DeleteFunc(slices.Clone(m.claims), func(claim *resourceapi.ResourceClaim) bool { return users[claim.UID] > 1 }))
		classKey := encode(probe)
		key := fmt.Sprint(len(classKey), classKey, request.String(), encode(traits))
		if byKey[key] == nil {
			if classes[classKey] == nil {
				classes[classKey] = &topology.Class{Key: classKey, Refuse: f.refuser(m.profile, probe)}
			}
			byKey[key] = &shape{
				Shape:    placement.Shape{Class: classes[classKey], Request: request, Exclusive: exclusiveOf(m.info)},
				key:      key,
				info:     m.info,
				reserves: len(traits.Spec.Volumes) > 0,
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
	visited := sets.New[*shape]()
	var visit func(*shape)
	visit = func(s *shape) {
		if visited.Has(s) || len(s.info.GetRequiredAffinityTerms()) == 0 {
			return
		}
		visited.Insert(s)
		for _, other := range shapes {
			if other == s || !attracts(s, other) {
				continue
			}
			if s.follows = true; !attracts(other, s) {
				visit(other)
				s.Turn = max(s.Turn, other.Turn+1)
			}
		}
	}
	for _, s := range shapes {
		visit(s)
	}
}
