package e2e

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"coppice.dev/coppice/internal/sandbox/fleet"
	"coppice.dev/coppice/internal/workload/settest"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
	"coppice.dev/coppice/test/harness"
)

// model is what a set should look like after the steps taken so far. It has the
// standalone clique a, and the group g of the cliques lead and work.
type model struct {
	*workspace
	random *rand.Rand

	replicas int
	// sizes holds what /scale has set, by the name of a clique or group.
	sizes    map[string]int
	versions map[string]string
	releases int
	down     sets.Set[string]
	// spared holds the pods that, in this round, only an update may take down.
	spared map[string]types.UID
}

// modelSize is where every size starts. Scaling goes from one below to one above.
const modelSize = 2

var modelSeeds = flag.Uint64("model-seeds", 2, "how many runs TestRandomStepsConverge makes")

func TestRandomStepsConverge(t *testing.T) {
	t.Parallel()
	for seed := range *modelSeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			m := &model{
				workspace: newWorkspace(t, cluster, harness.Layout{{6}}), random: rand.New(rand.NewPCG(seed, 0)),
				replicas: modelSize, sizes: map[string]int{}, versions: map[string]string{}, down: sets.New[string](),
			}
			m.create(settest.Set("s", settest.Clique("a", modelSize).Min(1).GPUs(1), settest.Clique("lead", 1).GPUs(1), settest.Clique("work", 1).GPUs(1)).
				Replicas(modelSize).Group("g", modelSize, 1, "", "lead", "work"))
			m.converge()
			for range 4 {
				m.round()
			}
		})
	}
}

// round takes several steps with no pause, so that they meet half done.
func (m *model) round() {
	m.spared = m.podUIDs()
	releases, history := m.releases, m.podHistory()
	steps := []func(){m.update, m.update, m.scaleSet, m.scaleChild, m.scaleChild, m.losePod, m.loseNode}
	for range 4 {
		steps[m.random.IntN(len(steps))]()
	}
	m.converge()
	if order := checkOneAtATime(m.t, m.spared, history()); m.releases == releases && len(order) > 0 {
		m.t.Errorf("with no update, %v were taken down", order)
	}
	for _, node := range m.pool.Nodes {
		if m.down.Has(node.Name) {
			m.Stage(m.t, node, fleet.Healthy)
		}
	}
	m.down.Clear()
}

func (m *model) update() {
	m.releases++
	version, cliques := fmt.Sprint("v", m.releases), [][]string{{"a"}, {"work"}, {"a", "lead"}}[m.random.IntN(3)]
	m.t.Logf("update %v to %s", cliques, version)
	for _, clique := range cliques {
		m.versions[clique] = version
	}
	m.release("s", version, cliques...)
}

func (m *model) scaleSet() {
	m.replicas = modelSize - 1 + m.random.IntN(3)
	m.resize("pcs", "s", m.replicas)
}

// scaleChild keeps to the first replica, whose children exist at every moment.
func (m *model) scaleChild() {
	child := [][2]string{{"pclq", "s-0-a"}, {"pcsg", "s-0-g"}}[m.random.IntN(2)]
	m.sizes[child[1]] = modelSize - 1 + m.random.IntN(3)
	m.resize(child[0], child[1], m.sizes[child[1]])
}

func (m *model) resize(kind, name string, size int) {
	m.t.Logf("scale %s to %d", name, size)
	m.scale(kind+"/"+name, size)
	want := m.expected()
	maps.DeleteFunc(m.spared, func(hostname string, _ types.UID) bool {
		_, stays := want[hostname]
		return !stays
	})
}

func (m *model) losePod() {
	hostnames := slices.Sorted(maps.Keys(m.expected()))
	hostname := hostnames[m.random.IntN(len(hostnames))]
	m.t.Logf("lose pod %s", hostname)
	m.evict(func(pod *corev1.Pod) bool { return pod.Spec.Hostname == hostname })
}

func (m *model) loseNode() {
	// The scheduler packs, so a node drawn by lot would most often be empty.
	pods, draw := m.pods(), m.random.Uint32()
	name := pods[int(draw)%len(pods)].Spec.NodeName
	if name == "" || m.down.Len() == 2 {
		return
	}
	m.t.Logf("lose node %s", name)
	m.down.Insert(name)
	m.unspare(pods, m.onDeadNode)
	m.Stage(m.t, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}, fleet.Down)
}

func (m *model) onDeadNode(pod *corev1.Pod) bool { return m.down.Has(pod.Spec.NodeName) }

func (m *model) evict(matches func(*corev1.Pod) bool) {
	pods := m.pods()
	m.unspare(pods, matches)
	for _, pod := range pods {
		if matches(&pod) {
			m.deletePod(&pod)
		}
	}
}

// unspare gives up on some pods and on the rest of their copies, which an update may
// take down at once now that they are not Ready.
func (m *model) unspare(pods []corev1.Pod, matches func(*corev1.Pod) bool) {
	for _, pod := range pods {
		if !matches(&pod) {
			continue
		}
		delete(m.spared, pod.Spec.Hostname)
		if group := pod.Labels[grovev1.LabelScalingGroup]; group != "" {
			prefix := group + "-" + pod.Labels[grovev1.LabelScalingGroupReplicaIndex]
			delete(m.spared, prefix+"-lead-0")
			delete(m.spared, prefix+"-work-0")
		}
	}
}

// expected maps each hostname that should exist to its version.
func (m *model) expected() map[string]string {
	size := func(name string) int {
		if size, scaled := m.sizes[name]; scaled {
			return size
		}
		return modelSize
	}
	want := map[string]string{}
	for r := range m.replicas {
		for i := range size(fmt.Sprintf("s-%d-a", r)) {
			want[fmt.Sprintf("s-%d-a-%d", r, i)] = m.versions["a"]
		}
		for j := range size(fmt.Sprintf("s-%d-g", r)) {
			for _, clique := range []string{"lead", "work"} {
				want[fmt.Sprintf("s-%d-g-%d-%s-0", r, j, clique)] = m.versions[clique]
			}
		}
	}
	return want
}

func (m *model) converge() {
	want := m.expected()
	awaitEqual(m.workspace, "each index has a Ready pod on the newest template", want, func() map[string]string {
		// The taint manager would, five minutes later.
		m.evict(m.onDeadNode)
		ready := map[string]string{}
		for _, pod := range m.pods() {
			if podutil.IsPodReady(&pod) && !m.onDeadNode(&pod) {
				ready[pod.Spec.Hostname] = versionOf(&pod)
			}
		}
		return ready
	})
	m.awaitAvailable("s")
	if m.releases > 0 {
		m.awaitUpdated("s")
	}
	m.awaitPods(slices.Collect(maps.Keys(want))...)
}
