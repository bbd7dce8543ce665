package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"coppice.dev/coppice/internal/sandbox/fleet"
	"coppice.dev/coppice/internal/workload/settest"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
	"coppice.dev/coppice/test/harness"
)

func TestAutoscalersFollowTheTemplateAndKeepTheirScale(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, cluster, harness.Layout{{1}})
	w.create(settest.Set("s", settest.Clique("a", 1), settest.Clique("b", 1)).Replicas(2).Group("g", 1, 1, "", "b").With(func(set *grovev1.PodCliqueSet) {
		set.Spec.Template.Cliques[0].Spec.ScaleConfig = &grovev1.AutoScalingConfig{MaxReplicas: 4}
		set.Spec.Template.PodCliqueScalingGroupConfigs[0].ScaleConfig = &grovev1.AutoScalingConfig{MaxReplicas: 3}
	}))
	autoscalers := func() (described []string) {
		list, err := w.Kube.AutoscalingV2().HorizontalPodAutoscalers(w.ns).List(t.Context(), metav1.ListOptions{})
		harness.Must(t, err)
		for _, hpa := range list.Items {
			described = append(described, fmt.Sprintf("%s %s %d-%d", hpa.Spec.ScaleTargetRef.Kind, hpa.Spec.ScaleTargetRef.Name, *hpa.Spec.MinReplicas, hpa.Spec.MaxReplicas))
		}
		return described
	}
	awaitEqual(w, "each replica has its autoscalers", []string{
		"PodClique s-0-a 1-4", "PodCliqueScalingGroup s-0-g 1-3", "PodClique s-1-a 1-4", "PodCliqueScalingGroup s-1-g 1-3",
	}, autoscalers)
	w.awaitAvailable("s")
	before := w.podUIDs()

	// The real autoscaler enforces a new minimum through /scale, even with no metrics.
	w.scale("pcs/s", 1)
	w.edit("s", func(template *grovev1.PodCliqueSetTemplateSpec) {
		template.Cliques[0].Spec.ScaleConfig.MinReplicas = new(int32(2))
		template.PodCliqueScalingGroupConfigs[0].ScaleConfig = nil
	})
	awaitEqual(w, "the autoscalers follow", []string{"PodClique s-0-a 2-4"}, autoscalers)
	w.awaitPods("s-0-a-0", "s-0-a-1", "s-0-g-0-b-0")
	w.checkKept(before, func(hostname string) bool { return strings.HasPrefix(hostname, "s-0-") })

	w.scale("pclq/s-0-a", 3)
	w.release("s", "v2", "a")
	w.awaitUpdated("s")
	w.awaitVersion("v2", "s-0-a-0", "s-0-a-1", "s-0-a-2")

	w.scale("pcs/s", 0)
	awaitEqual(w, "nothing is left", nil, func() []string { return append(w.children(), autoscalers()...) })
	w.scale("pcs/s", 1)
	w.awaitVersion("v2", "s-0-a-0", "s-0-a-1")
}

func TestSetsChooseAmongTopologyBindings(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, cluster, harness.Layout{{1, 1}, {3}})
	bindings := w.Coppice.GroveV1alpha1().ClusterTopologyBindings()
	for name, levels := range map[string][]grovev1.TopologyLevel{
		w.ns + "-wide":   {{Domain: "island", Key: fleet.BlockLabel}, {Domain: "box", Key: fleet.HostLabel}},
		w.ns + "-narrow": {{Domain: "island", Key: fleet.RackLabel}, {Domain: "box", Key: fleet.HostLabel}},
	} {
		binding := &grovev1.ClusterTopologyBinding{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: grovev1.ClusterTopologyBindingSpec{Levels: levels}}
		_, err := bindings.Create(t.Context(), binding, metav1.CreateOptions{})
		harness.Must(t, err)
	}
	for _, set := range []struct {
		name, key string
		pods      int32
	}{{"narrow", fleet.RackLabel, 3}, {"wide", fleet.BlockLabel, 2}} {
		topology := w.ns + "-" + set.name
		w.create(settest.Set(set.name, settest.Clique("a", set.pods).GPUs(8)).With(func(s *grovev1.PodCliqueSet) {
			s.Spec.Template.TopologyConstraint = &grovev1.TopologyConstraint{TopologyName: topology, Pack: &grovev1.TopologyPackConstraint{Required: "island", Preferred: "box"}}
		}))
		// No box holds two of these pods, and no rack that is left holds the second set.
		w.awaitAvailable(set.name)
		gang := w.gang(set.name + "-0")
		pack := gang.Spec.TopologyConstraint.PackConstraint
		if got, want := []string{gang.Annotations[grovev1.AnnotationTopologyName], *pack.Required, *pack.Preferred}, []string{topology, set.key, fleet.HostLabel}; !slices.Equal(got, want) {
			t.Errorf("the gang has %v, want %v", got, want)
		}
	}

	harness.Must(t, bindings.Delete(t.Context(), w.ns+"-wide", metav1.DeleteOptions{}))
	w.awaitCondition("wide", grovev1.ConditionTopologyLevelsUnavailable, metav1.ConditionTrue)
	w.awaitCondition("narrow", grovev1.ConditionTopologyLevelsUnavailable, metav1.ConditionFalse)
	w.awaitAvailable("wide")
	harness.Must(t, bindings.Delete(t.Context(), w.ns+"-narrow", metav1.DeleteOptions{}))
}

func TestMetadataReachesGangsAndGroups(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, cluster, harness.Layout{{1}})
	w.create(settest.Set("s", settest.Clique("a", 1)).Group("g", 1, 1, "", "a").With(func(set *grovev1.PodCliqueSet) {
		set.Labels = map[string]string{"queue": "gold", grovev1.LabelPartOf: "overruled"}
		set.Annotations = map[string]string{"owner": "ada", "grove.io/reconcile-trigger": "1"}
		set.Spec.Template.PodCliqueScalingGroupConfigs[0].Annotations = map[string]string{"tier": "hot"}
	}))
	w.awaitPhases(phases{"s-0": "Running"})
	before := w.podUIDs()
	metadata := func() string {
		gang := w.gang("s-0")
		return strings.Join([]string{
			gang.Labels["queue"], gang.Labels[grovev1.LabelPartOf], gang.Annotations["owner"], gang.Annotations["grove.io/reconcile-trigger"],
			w.scalingGroup("s-0-g").Annotations["tier"],
		}, ",")
	}
	awaitEqual(w, "the children inherit", "gold,s,ada,,hot", metadata)

	w.kubectl("label", "pcs/s", "queue-")
	awaitEqual(w, "a dropped label goes", ",s,ada,,hot", metadata)
	w.edit("s", func(template *grovev1.PodCliqueSetTemplateSpec) {
		template.PodCliqueScalingGroupConfigs[0].Annotations = nil
	})
	awaitEqual(w, "a dropped annotation goes", ",s,ada,,", metadata)
	w.checkKept(before, func(string) bool { return true })
}
