package planner

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// seeker returns a shape whose pods have one role and require the company of others.
func seeker(t *testing.T, role string, wanted ...string) *shape {
	t.Helper()
	affinity := &corev1.PodAffinity{}
	for _, other := range wanted {
		affinity.RequiredDuringSchedulingIgnoredDuringExecution = append(affinity.RequiredDuringSchedulingIgnoredDuringExecution, corev1.PodAffinityTerm{
			TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"role": other}},
		})
	}
	info, err := framework.NewPodInfo(&corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Labels: map[string]string{"role": role}},
		Spec:       corev1.PodSpec{Affinity: &corev1.Affinity{PodAffinity: affinity}},
	})
	if err != nil {
		t.Fatal(err)
	}
	return &shape{info: info}
}

func TestShapesComeAfterTheCompanyTheyRequire(t *testing.T) {
	for name, tc := range map[string]struct {
		shapes  [][]string // a role, then those that it requires
		turns   []int
		follows []bool
	}{
		"no affinity":           {[][]string{{"a"}, {"b"}}, []int{0, 0}, []bool{false, false}},
		"a chain, last first":   {[][]string{{"c", "b"}, {"b", "a"}, {"a"}}, []int{2, 1, 0}, []bool{true, true, false}},
		"a chain, in order":     {[][]string{{"a"}, {"b", "a"}, {"c", "b"}}, []int{0, 1, 2}, []bool{false, true, true}},
		"the longer of two":     {[][]string{{"c", "a", "b"}, {"a"}, {"b", "a"}}, []int{2, 0, 1}, []bool{true, false, true}},
		"each other":            {[][]string{{"a", "b"}, {"b", "a"}}, []int{0, 0}, []bool{true, true}},
		"its own kind":          {[][]string{{"a", "a"}}, []int{0}, []bool{false}},
		"pods outside the gang": {[][]string{{"a", "z"}, {"b"}}, []int{0, 0}, []bool{false, false}},
		"a ring":                {[][]string{{"a", "b"}, {"b", "c"}, {"c", "a"}}, []int{3, 2, 1}, []bool{true, true, true}},
	} {
		t.Run(name, func(t *testing.T) {
			var shapes []*shape
			for _, roles := range tc.shapes {
				shapes = append(shapes, seeker(t, roles[0], roles[1:]...))
			}
			takeTurns(shapes)
			var turns []int
			var follows []bool
			for _, s := range shapes {
				turns, follows = append(turns, s.Turn), append(follows, s.follows)
			}
			if !slices.Equal(turns, tc.turns) || !slices.Equal(follows, tc.follows) {
				t.Errorf("turns are %v and followers %v, want %v and %v", turns, follows, tc.turns, tc.follows)
			}
		})
	}
}
