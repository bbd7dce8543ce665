package why

import (
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	corehelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/kubernetes/pkg/apis/scheduling"

	"coppice.dev/coppice/internal/cli/output"
	"coppice.dev/coppice/internal/scheduler/forecast"
	"coppice.dev/coppice/pkg/podgang"
	"coppice.dev/coppice/pkg/topology"
)

// Change is a kind of remedy.
type Change string

// The changes.
const (
	Uncordon     Change = "Uncordon"
	RestoreNodes Change = "RestoreNodes"
	Tolerate     Change = "Tolerate"
	AnyNode      Change = "AnyNode"
	Widen        Change = "Widen"
	Shrink       Change = "Shrink"
	FreeRoom     Change = "FreeRoom"
	Prioritize   Change = "Prioritize"
)

// Remedy is a change that by itself lets a gang fit.
type Remedy struct {
	Change  Change `json:"change"`
	Message string `json:"message"`
	// Nodes and Pods are all those that the message may only count. A pod is as in "namespace/name".
	Nodes []string `json:"nodes,omitempty"`
	Pods  []string `json:"pods,omitempty"`
}

// Remedies puts a forecast's options in words.
func Remedies(options forecast.Options) (remedies []Remedy) {
	say := func(change Change, format string, args ...any) *Remedy {
		remedies = append(remedies, Remedy{Change: change, Message: fmt.Sprintf(format, args...)})
		return &remedies[len(remedies)-1]
	}
	for _, taint := range options.Taints {
		switch nodes := output.Some(taint.Nodes); taint.Key {
		case corev1.TaintNodeUnschedulable:
			say(Uncordon, "Uncordon %s.", nodes).Nodes = taint.Nodes
		case corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable:
			say(RestoreNodes, "Make %s Ready again.", nodes).Nodes = taint.Nodes
		default:
			say(Tolerate, "Tolerate the taint %s, to use %s.", taint.Key, nodes).Nodes = taint.Nodes
		}
	}
	if options.AnyNode {
		say(AnyNode, "Drop the pods' nodeSelector and node affinity.")
	}
	for _, wider := range options.Wider {
		if wider.To == "" {
			say(Widen, "Prefer one %s instead of requiring it.", wider.From)
		} else {
			say(Widen, "Require one %s instead of one %s.", wider.To, wider.From)
		}
	}
	for _, smaller := range options.Smaller {
		say(Shrink, "Ask for %s of %s instead of %d.", output.Count(smaller.To, "pod"), smaller.Role, smaller.From)
	}
	if len(options.Blockers) == 0 {
		return remedies
	}
	var pods []string
	highest := int32(math.MinInt32)
	for _, pod := range options.Blockers {
		pods, highest = append(pods, pod.Namespace+"/"+pod.Name), max(highest, corehelpers.PodPriority(pod))
	}
	slices.SortFunc(pods, topology.CompareNames)
	say(FreeRoom, "Free the room of %s: %s.", output.Count(len(pods), "pod"), output.Some(pods)).Pods = pods
	if options.Outranked && highest < scheduling.HighestUserDefinablePriority {
		say(Prioritize, "Give it a priority above %d, so that it takes that room.", highest).Pods = pods
	}
	return remedies
}

// DrawRemedies writes nothing if there are none.
func DrawRemedies(page *output.Page, indent string, remedies []Remedy) {
	switch len(remedies) {
	case 0:
	case 1:
		page.Linef("%sThis would let it fit now:", indent)
	default:
		page.Linef("%sAny one of these would let it fit now:", indent)
	}
	for _, remedy := range remedies {
		page.Line(output.Plain(indent+"- "), output.In(output.Good, remedy.Message))
	}
}

// learn adds to a finding what a forecast made of its gang.
func (f *Finding) learn(options forecast.Options) {
	unplanned := f.Reason == reasonNoScheduler || f.Reason == reasonNotSeenYet
	switch {
	case unplanned && options.Fits:
		f.Message += "; there is room for it"
	case unplanned:
		f.Message += "; nor would it fit: " + options.Lack.Message()
	case options.Fits && f.Reason != podgang.Reserved:
		f.Advice = "It fits as the cluster is now. Unless it is about to be placed, the room is kept for another gang, or the scheduler has filters of its own."
	default:
		f.Remedies = Remedies(options)
	}
}
