package e2e

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"coppice.dev/coppice/internal/sandbox/fleet"
	"coppice.dev/coppice/internal/workload/settest"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
	"coppice.dev/coppice/test/harness"
)

// awaitStartGates waits until each pod is "Ready", "started" or at a gate that says this.
func (w *workspace) awaitStartGates(want map[string]string) {
	w.t.Helper()
	awaitEqual(w, "the pods wait for their parents", want, func() map[string]string {
		states := map[string]string{}
		for _, pod := range w.pods() {
			switch {
			case podutil.IsPodReady(&pod):
				states[pod.Spec.Hostname] = "Ready"
			case pod.Status.Phase == corev1.PodRunning:
				states[pod.Spec.Hostname] = "started"
			case pod.Status.StartTime != nil:
				states[pod.Spec.Hostname] = pod.Annotations[grovev1.AnnotationStartGate]
			}
		}
		return states
	})
}

func staysUnready(clique *grovev1.PodCliqueTemplateSpec) {
	clique.Annotations = map[string]string{fleet.StateAnnotation: string(fleet.Unready)}
}

func TestCliquesStartInOrder(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, cluster, harness.Layout{{1}})
	w.create(settest.Set("s", settest.Clique("a", 3).Min(2).With(staysUnready), settest.Clique("b", 1).With(staysUnready), settest.Clique("c", 1)).
		Startup(grovev1.CliqueStartupTypeInOrder))
	states := map[string]string{
		"s-0-a-0": "started", "s-0-a-1": "started", "s-0-a-2": "started",
		"s-0-b-0": "waiting for s-0-a", "s-0-c-0": "waiting for s-0-b",
	}
	w.awaitStartGates(states)

	w.Stage(t, w.pod("s-0-a-0"), fleet.Healthy)
	awaitEqual(w, "the controller has seen one Ready parent", 1, func() int32 { return w.clique("s-0-a").Status.ReadyReplicas })
	states["s-0-a-0"] = "Ready"
	w.awaitStartGates(states)
	if state := stateOfCondition(w.clique("s-0-b").Status.Conditions, grovev1.ConditionMinAvailableBreached); strings.HasPrefix(state, "True") {
		t.Errorf("a clique that waits for its turn is breached: %s", state)
	}

	w.Stage(t, w.pod("s-0-a-1"), fleet.Healthy)
	states["s-0-a-1"], states["s-0-b-0"] = "Ready", "started"
	w.awaitStartGates(states)
	w.Stage(t, w.pod("s-0-b-0"), fleet.Healthy)
	w.awaitAvailable("s")

	// A parent's relapse holds back a new pod, and leaves a running one alone.
	w.Stage(t, w.pod("s-0-a-1"), fleet.Unready)
	w.awaitCondition("s", grovev1.ConditionAvailable, metav1.ConditionFalse)
	w.deletePod(w.pod("s-0-b-0"))
	states["s-0-a-1"], states["s-0-b-0"], states["s-0-c-0"] = "started", "waiting for s-0-a", "Ready"
	w.awaitStartGates(states)
}

func TestExplicitOrderStaysInsideAGang(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, cluster, harness.Layout{{1}})
	w.create(settest.Set("s",
		settest.Clique("front", 1).After("lead"), settest.Clique("store", 1).With(staysUnready),
		settest.Clique("lead", 1).With(staysUnready), settest.Clique("work", 1).After("store", "lead"),
	).Group("g", 2, 1, "", "lead", "work").Startup(grovev1.CliqueStartupTypeExplicit))
	states := map[string]string{
		"s-0-front-0": "waiting for s-0-g-0-lead", "s-0-store-0": "started",
		"s-0-g-0-lead-0": "started", "s-0-g-0-work-0": "waiting for s-0-store, s-0-g-0-lead",
		"s-0-g-1-lead-0": "started", "s-0-g-1-work-0": "waiting for s-0-g-1-lead",
	}
	w.awaitStartGates(states)

	w.Stage(t, w.pod("s-0-g-0-lead-0"), fleet.Healthy)
	w.Stage(t, w.pod("s-0-g-1-lead-0"), fleet.Healthy)
	for _, hostname := range []string{"s-0-front-0", "s-0-g-0-lead-0", "s-0-g-1-lead-0", "s-0-g-1-work-0"} {
		states[hostname] = "Ready"
	}
	states["s-0-g-0-work-0"] = "waiting for s-0-store"
	w.awaitStartGates(states)

	// Nobody waits for a parent that is scaled to zero.
	w.scale("pclq/s-0-store", 0)
	w.awaitAvailable("s")
}

func TestStartGatePassesRestrictedPodSecurity(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, cluster, harness.Layout{{1}})
	w.kubectl("label", "namespace", w.ns, "pod-security.kubernetes.io/enforce=restricted")
	restricted := func(clique *grovev1.PodCliqueTemplateSpec) {
		size := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("2"), corev1.ResourceMemory: resource.MustParse("1Gi")}
		main := &clique.Spec.PodSpec.Containers[0]
		main.Resources.Limits = size
		main.SecurityContext = &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false), RunAsNonRoot: new(true),
			Capabilities:   &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		}
	}
	w.create(settest.Set("s", settest.Clique("a", 1).With(restricted), settest.Clique("b", 1).With(restricted)).Startup(grovev1.CliqueStartupTypeInOrder))
	w.awaitAvailable("s")
	if pod := w.pod("s-0-b-0"); len(pod.Spec.InitContainers) != 1 || pod.Status.QOSClass != corev1.PodQOSGuaranteed {
		t.Errorf("want a gate in a Guaranteed pod, got %d init containers in a %s one", len(pod.Spec.InitContainers), pod.Status.QOSClass)
	}
}
