package podgang_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	st "k8s.io/kubernetes/pkg/scheduler/testing"
	"sigs.k8s.io/yaml"

	grove "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
	scheduling "coppice.dev/coppice/pkg/apis/scheduler/v1alpha1"
	"coppice.dev/coppice/pkg/podgang"
)

func podGang(t *testing.T, spec string) *scheduling.PodGang {
	t.Helper()
	pg := &scheduling.PodGang{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "g"}}
	if err := yaml.UnmarshalStrict([]byte(spec), &pg.Spec); err != nil {
		t.Fatal(err)
	}
	return pg
}

// outline writes a tree as name:min!required~preferred(children).
func outline(g *podgang.Group) string {
	s := g.Name
	if len(g.Groups) == 0 {
		s += fmt.Sprint(":", g.Min)
	}
	if g.Required != "" {
		s += "!" + g.Required
	}
	if g.Preferred != "" {
		s += "~" + g.Preferred
	}
	var children []string
	for _, child := range g.Groups {
		children = append(children, outline(child))
	}
	if len(children) > 0 {
		s += "(" + strings.Join(children, " ") + ")"
	}
	return s
}

const threeRoles = "podgroups: [{name: a, minReplicas: 1}, {name: b, minReplicas: 2}, {name: c, minReplicas: 0}]\n"

func TestFromPodGang(t *testing.T) {
	for name, tc := range map[string]struct{ spec, want, wantErr string }{
		"constraints at each level": {
			spec: `
topologyConstraint: {packConstraint: {required: zone, preferred: block}}
podgroups: [{name: a, minReplicas: 1, topologyConstraint: {packConstraint: {required: host}}}, {name: b, minReplicas: 2}]
topologyConstraintGroupConfigs: [{name: x, podGroupNames: [a], topologyConstraint: {packConstraint: {preferred: rack}}}]`,
			want: "g!zone~block(b:2 x~rack(a:1!host))",
		},
		"groups nest in any order": {
			spec: threeRoles + "topologyConstraintGroupConfigs: [{name: inner, podGroupNames: [a]}, {name: outer, podGroupNames: [b, a]}, {name: twin, podGroupNames: [a, b]}]",
			want: "g(c:0 outer(twin(b:2 inner(a:1))))",
		},
		"a group may share a role's name, or be empty": {
			spec: threeRoles + "topologyConstraintGroupConfigs: [{name: a, podGroupNames: [b, c]}, {name: x, podGroupNames: [a]}, {name: none, podGroupNames: []}]",
			want: "g(a(b:2 c:0) x(a:1))",
		},
		"partly overlapping groups": {
			spec:    threeRoles + "topologyConstraintGroupConfigs: [{name: x, podGroupNames: [a, b]}, {name: z, podGroupNames: [b, c]}]",
			wantErr: "spec.topologyConstraintGroupConfigs[1].podGroupNames: Invalid value: [\"b\",\"c\"]: partly overlaps x",
		},
		"an unknown role": {
			spec:    threeRoles + "topologyConstraintGroupConfigs: [{name: x, podGroupNames: [a, d]}]",
			wantErr: "spec.topologyConstraintGroupConfigs[0].podGroupNames[1]",
		},
		"too many pods":  {spec: "podgroups: [{name: a, minReplicas: 8192}, {name: b, minReplicas: 1}]", wantErr: "podgroups[1].minReplicas: Invalid value: 1: a gang may need 8192 pods"},
		"too many roles": {spec: "podgroups: [" + strings.Repeat("{},", 8193) + "]", wantErr: "split the gang"},
		"nested too deep": {
			spec:    threeRoles + "topologyConstraintGroupConfigs: [" + strings.Repeat("{name: x, podGroupNames: [a]},", 17) + "]",
			wantErr: "spec.topologyConstraintGroupConfigs[16].name: Invalid value: \"x\": groups may nest 16 deep",
		},
		"no roles":       {spec: "podgroups: []", wantErr: "spec.podgroups: Required"},
		"a role twice":   {spec: "podgroups: [{name: a}, {name: a}]", wantErr: "spec.podgroups[1].name"},
		"a pod twice":    {spec: "podgroups: [{name: a, podReferences: [{name: p}]}, {name: b, podReferences: [{name: p}]}]", wantErr: "podgroup a lists this pod too"},
		"a foreign pod":  {spec: "podgroups: [{name: a, podReferences: [{namespace: other, name: p}]}]", wantErr: "spec.podgroups[0].podReferences[0].namespace"},
		"not a node key": {spec: threeRoles + "topologyConstraint: {packConstraint: {required: 'a rack'}}", wantErr: "spec.topologyConstraint.packConstraint.required"},
	} {
		t.Run(name, func(t *testing.T) {
			gang, err := podgang.FromPodGang(podGang(t, tc.spec), nil)
			if err != nil || tc.wantErr != "" {
				if err == nil || tc.wantErr == "" || !strings.Contains(err.Error(), tc.wantErr) {
					t.Fatalf("got error %v, want %q", err, tc.wantErr)
				}
				return
			}
			if got := outline(gang.Root); got != tc.want {
				t.Errorf("got %s, want %s", got, tc.want)
			}
		})
	}
}

func TestAGangListsOnlyPodsOfItsNamespace(t *testing.T) {
	pg := podGang(t, "podgroups: [{name: a, podReferences: [{namespace: ns, name: p}, {name: q}, {namespace: other, name: r}]}]")
	if diff := cmp.Diff([]string{"p", "q"}, podgang.Listed(pg)); diff != "" {
		t.Errorf("listed (-want +got):\n%s", diff)
	}
}

func TestNewRoster(t *testing.T) {
	pod := func(name, role string) *st.PodWrapper {
		return st.MakePod().Name(name).Label(grove.LabelPodClique, role).Priority(10)
	}
	type summary struct {
		Pending, Bound, Strays []string
		Whole                  bool
		Short                  string
		Priority               int32
		Unseen                 int
	}
	for name, tc := range map[string]struct {
		pods []*st.PodWrapper
		want summary
	}{
		"enough pods, by label and by reference": {
			[]*st.PodWrapper{pod("a-10", "a"), pod("a-9", "a"), pod("listed", "").Priority(3)},
			summary{Pending: []string{"a-9", "a-10", "listed"}, Priority: 3},
		},
		"the index label comes before the name": {
			[]*st.PodWrapper{pod("x", "a").Label(grove.LabelPodIndex, "1"), pod("y", "a").Label(grove.LabelPodIndex, "0"), pod("z", "b")},
			summary{Pending: []string{"y", "x", "z"}, Priority: 10, Unseen: 1},
		},
		"bound and succeeded pods count": {
			[]*st.PodWrapper{pod("x", "a").Node("n"), pod("y", "a").Node("n").Phase(corev1.PodSucceeded), pod("listed", "b").Node("n")},
			summary{Bound: []string{"x", "listed"}, Whole: true, Priority: 10},
		},
		"terminating, held and stray pods do not": {
			[]*st.PodWrapper{pod("x", "a").Node("n").Terminating(), pod("held", "a"), pod("z", "a"), pod("listed", "b"), pod("lost", "c")},
			summary{
				Pending: []string{"z", "listed"}, Strays: []string{"lost"}, Priority: 10,
				Short: "a has 1 of the 2 pods that it needs; 1 more cannot be placed yet (held: gated)",
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var pods []*corev1.Pod
			for _, p := range tc.pods {
				pods = append(pods, p.Obj())
			}
			gang, err := podgang.FromPodGang(podGang(t, "podgroups: [{name: a, minReplicas: 2}, {name: b, minReplicas: 1, podReferences: [{name: listed}]}]"), pods)
			if err != nil {
				t.Fatal(err)
			}
			r := podgang.NewRoster(gang, pods, func(pod *corev1.Pod) string { return map[string]string{"held": "gated"}[pod.Name] })
			got := summary{names(r.Pending()), names(r.Bound()), names(r.Strays), r.Whole(), r.Short(), r.Priority, r.Unseen}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("roster (-want +got):\n%s", diff)
			}
		})
	}
}

func names(pods []*corev1.Pod) []string {
	var names []string
	for _, pod := range pods {
		names = append(names, pod.Name)
	}
	return names
}
