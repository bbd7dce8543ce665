package gang

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	grove "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
	scheduling "coppice.dev/coppice/pkg/apis/scheduler/v1alpha1"
	"coppice.dev/coppice/pkg/client/clientset/versioned"
	groveinformers "coppice.dev/coppice/pkg/client/informers/externalversions/grove/v1alpha1"
	schedulinginformers "coppice.dev/coppice/pkg/client/informers/externalversions/scheduler/v1alpha1"
	"coppice.dev/coppice/pkg/podgang"
	"coppice.dev/coppice/pkg/topology"
)

const (
	byGang = "coppice.dev/gang" // pods, by the gang that they name
	byPod  = "coppice.dev/pod"  // PodGangs, by the pods that they list
)

// errAbsent means that pods name a gang whose object does not exist.
var errAbsent = errors.New("does not exist")

func isAbsent(err error) bool { return errors.Is(err, errAbsent) }

// directory answers, from informers, which gang a pod is in and what a gang
// consists of. It is safe for concurrent use.
type directory struct {
	pods       store[*corev1.Pod]
	podGangs   store[*scheduling.PodGang]
	topologies store[*grove.ClusterTopology]
}

func newDirectory(ctx context.Context, handle fwk.Handle, client versioned.Interface) (*directory, error) {
	d := &directory{
		pods:       store[*corev1.Pod]{handle.SharedInformerFactory().Core().V1().Pods().Informer()},
		podGangs:   store[*scheduling.PodGang]{schedulinginformers.NewPodGangInformer(client, metav1.NamespaceAll, 0, cache.Indexers{})},
		topologies: store[*grove.ClusterTopology]{groveinformers.NewClusterTopologyInformer(client, 0, cache.Indexers{})},
	}
	discovery := handle.ClientSet().Discovery()
	return d, errors.Join(
		d.pods.index(byGang, func(pod *corev1.Pod) []string {
			if key, ok := podgang.NamedBy(pod); ok {
				return []string{key.String()}
			}
			return nil
		}),
		d.podGangs.index(byPod, func(pg *scheduling.PodGang) []string {
			names := podgang.Listed(pg)
			for i, name := range names {
				names[i] = pg.Namespace + "/" + name
			}
			return names
		}),
		d.podGangs.trim(),
		runOptional(ctx, discovery, scheduling.SchemeGroupVersion.WithResource("podgangs"), d.podGangs.informer),
		runOptional(ctx, discovery, grove.SchemeGroupVersion.WithResource("clustertopologies"), d.topologies.informer),
	)
}

// subscribe sends changes to the inbox, and returns once all that exists has
// been sent. recheck is called when a gang's status may have been overwritten.
func (d *directory) subscribe(ctx context.Context, in *inbox, recheck func(podgang.Key)) error {
	touchGangOf := func(pod *corev1.Pod) {
		if key, ok := d.gangOf(pod); ok {
			in.touch(key)
		}
	}
	touchPodGang := func(pg *scheduling.PodGang) {
		in.touch(podGangKey(pg.Namespace, pg.Name))
		// It may have won pods from another gang that lists them, or lost some to it.
		for _, name := range podgang.Listed(pg) {
			for _, rival := range d.podGangs.lookup(byPod, pg.Namespace+"/"+name) {
				in.touch(podGangKey(rival.Namespace, rival.Name))
			}
		}
	}
	return errors.Join(
		d.topologies.watch(ctx, specDiffers, func(*grove.ClusterTopology) { in.post(func(n *news) { n.levels = true }) }),
		d.pods.watch(ctx, podDiffers, touchGangOf),
		d.podGangs.watch(ctx, func(old, pg *scheduling.PodGang) bool {
			recheck(podGangKey(pg.Namespace, pg.Name))
			return specDiffers(old, pg)
		}, touchPodGang),
	)
}

// specDiffers ignores status, so that our own reports do not come back as news.
func specDiffers[T metav1.Object](a, b T) bool {
	return a.GetUID() != b.GetUID() || a.GetGeneration() != b.GetGeneration() ||
		!maps.Equal(a.GetLabels(), b.GetLabels()) || !maps.Equal(a.GetAnnotations(), b.GetAnnotations())
}

func podDiffers(a, b *corev1.Pod) bool {
	return specDiffers(a, b) || a.Spec.NodeName != b.Spec.NodeName || (a.DeletionTimestamp == nil) != (b.DeletionTimestamp == nil) ||
		!equality.Semantic.DeepEqual(a.Status.ResourceClaimStatuses, b.Status.ResourceClaimStatuses)
}

func podGangKey(namespace, name string) podgang.Key {
	return podgang.Key{Source: podgang.SourcePodGang, NamespacedName: types.NamespacedName{Namespace: namespace, Name: name}}
}

func (d *directory) pod(namespace, name string) *corev1.Pod { return d.pods.get(namespace, name) }

// gangOf returns the gang that a pod names, or else the oldest that lists it.
func (d *directory) gangOf(pod *corev1.Pod) (podgang.Key, bool) {
	if key, ok := podgang.NamedBy(pod); ok {
		return key, true
	}
	listing := d.podGangs.lookup(byPod, pod.Namespace+"/"+pod.Name)
	if len(listing) == 0 {
		return podgang.Key{}, false
	}
	oldest := slices.MinFunc(listing, func(a, b *scheduling.PodGang) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	return podGangKey(oldest.Namespace, oldest.Name), true
}

// podsOf returns the pods for which gangOf returns key.
func (d *directory) podsOf(key podgang.Key) []*corev1.Pod {
	pods := d.pods.lookup(byGang, key.String())
	pg := d.podGang(key)
	if pg == nil {
		return pods
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(podgang.Listed(pg)))) {
		pod := d.pod(key.Namespace, name)
		if pod == nil {
			continue
		}
		if _, named := podgang.NamedBy(pod); named {
			continue
		}
		if winner, _ := d.gangOf(pod); winner == key {
			pods = append(pods, pod)
		}
	}
	return pods
}

func (d *directory) podGang(key podgang.Key) *scheduling.PodGang {
	if key.Source != podgang.SourcePodGang {
		return nil
	}
	return d.podGangs.get(key.Namespace, key.Name)
}

func (d *directory) specOf(key podgang.Key, pods []*corev1.Pod) (*podgang.Gang, error) {
	pg := d.podGang(key)
	if pg == nil {
		return nil, fmt.Errorf("%s %s %w", key.Source, key.Name, errAbsent)
	}
	return podgang.FromPodGang(pg, pods)
}

// meantForOthers reports whether a gang says that it is for another scheduler.
func (d *directory) meantForOthers(key podgang.Key, profiles map[string]framework.Framework) bool {
	pg := d.podGang(key)
	return pg != nil && pg.Labels[grove.LabelSchedulerName] != "" && profiles[pg.Labels[grove.LabelSchedulerName]] == nil
}

// levels returns the hierarchy of the named topology, or of the usual one.
func (d *directory) levels(name string) []topology.Level {
	ct := d.topologies.get("", cmp.Or(name, grove.ClusterTopologyName))
	if ct == nil {
		return nil
	}
	var levels []topology.Level
	for _, level := range slices.SortedFunc(slices.Values(ct.Spec.Levels), func(a, b grove.TopologyLevel) int { return a.Domain.Compare(b.Domain) }) {
		levels = append(levels, topology.Level{Name: string(level.Domain), Key: level.Key})
	}
	return levels
}
