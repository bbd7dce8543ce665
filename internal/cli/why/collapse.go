package why

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"coppice.dev/coppice/internal/workload/expand"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
)

// collapse keeps the first of findings that are alike, and has it name the others' subjects.
func collapse(findings []Finding) (kept []Finding) {
	first := map[[2]string]int{}
	for _, f := range findings {
		key := [2]string{string(f.Reason), cmp.Or(f.likeness, f.Message)}
		i, seen := first[key]
		if !seen {
			first[key], kept = len(kept), append(kept, f)
		} else if _, name, _ := strings.Cut(f.Subject, " "); f.Subject != kept[i].Subject && !slices.Contains(kept[i].Alike, name) {
			kept[i].Alike = append(kept[i].Alike, name)
		}
	}
	return kept
}

// shape is shared by those gangs of a workload that wait with as many pods of the same templates.
func (g *gang) shape() string {
	var minimums []int32
	if g.object != nil {
		for _, group := range g.object.Spec.PodGroups {
			minimums = append(minimums, group.MinReplicas)
		}
	}
	pods := map[string]int{}
	for _, pod := range g.pending {
		hash := cmp.Or(pod.Labels[grovev1.LabelPodTemplateHash], pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey], pod.Labels[appsv1.ControllerRevisionHashLabelKey])
		pods[cliqueOf(pod)+" "+hash]++
	}
	return fmt.Sprint(minimums, pods)
}

// cliqueOf returns the name that a pod's clique has in its set's template, or else that of its PodClique, if any.
func cliqueOf(pod *corev1.Pod) string {
	place, _ := expand.PlaceOf(pod)
	parent := expand.ChildName(place.Set, place.Replica, "")
	if place.Group != "" {
		parent = expand.ChildName(place.Group, place.Copy, "")
	}
	return strings.TrimPrefix(pod.Labels[grovev1.LabelPodClique], parent)
}

// particulars matches, in the API server's refusal, the object that was refused, a quota's use at the time, and the indices in names.
var particulars = regexp.MustCompile(`^.*? is forbidden: |, requested: .*|-\d+\b`)

// refusalLikeness has only words to go by: Kubernetes gives no cause in an event.
func refusalLikeness(refusal string) string { return particulars.ReplaceAllString(refusal, "") }
