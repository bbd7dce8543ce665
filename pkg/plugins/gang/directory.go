package gang

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1beta1 "k8s.io/api/scheduling/v1beta1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	coreinformers "k8s.io/client-go/informers/core/v1"
	nativeinformers "k8s.io/client-go/informers/scheduling/v1beta1"
	"k8s.io/client-go/tools/cache"
	fwk "k8s.io/kube-scheduler/framework"
	coscheduling "sigs.k8s.io/scheduler-plugins/apis/scheduling/v1alpha1"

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
	byNode = "coppice.dev/node" // pods, by the node that they are bound to
	byPod  = "coppice.dev/pod"  // PodGangs, by the pods that they list
)

// directory answers, from informers, which gang a pod is in and what a gang
// consists of. It is safe for concurrent use.
type directory struct {
	// The scheduler's own informers.
	pods        store[*corev1.Pod]
	budgets     store[*policyv1.PodDisruptionBudget]
	replicaSets store[*appsv1.ReplicaSet]
	// succeeded has pods that the scheduler's informer leaves out.
	succeeded store[*corev1.Pod]

	// Those of resources that a cluster may not serve.
	podGangs         store[*scheduling.PodGang]
	topologies       store[*grove.ClusterTopology]
	bindings         store[*grove.ClusterTopologyBinding]
	podGroups        store[*coscheduling.PodGroup]
	nativePodGroups  store[*schedulingv1beta1.PodGroup]
	leaderWorkerSets store[*leaderWorkerSet]
}

func newDirectory(ctx context.Context, handle fwk.Handle, client versioned.Interface) (*directory, error) {
	generic, err := dynamic.NewForConfig(handle.KubeConfig())
	if err != nil {
		return nil, fmt.Errorf("making a client for other projects' gangs: %w", err)
	}
	const all = metav1.NamespaceAll
	kube, shared := handle.ClientSet(), handle.SharedInformerFactory()
	podGroups, sets := coscheduling.SchemeGroupVersion.WithResource("podgroups"), leaderWorkerSets.WithResource("leaderworkersets")

	d := &directory{}
	d.pods.informer = shared.Core().V1().Pods().Informer()
	d.budgets.informer = shared.Policy().V1().PodDisruptionBudgets().Informer()
	d.replicaSets.informer = shared.Apps().V1().ReplicaSets().Informer()
	d.succeeded.informer = coreinformers.NewFilteredPodInformer(kube, all, 0, cache.Indexers{}, func(options *metav1.ListOptions) {
		options.FieldSelector = "status.phase=" + string(corev1.PodSucceeded)
	})
	d.podGangs.informer = schedulinginformers.NewPodGangInformer(client, all, 0, cache.Indexers{})
	d.topologies.informer = groveinformers.NewClusterTopologyInformer(client, 0, cache.Indexers{})
	d.bindings.informer = groveinformers.NewClusterTopologyBindingInformer(client, 0, cache.Indexers{})
	d.nativePodGroups.informer = nativeinformers.NewPodGroupInformer(kube, all, 0, cache.Indexers{})

	gangNamed := func(pod *corev1.Pod) []string {
		if key, ok := podgang.NamedBy(pod); ok {
			return []string{key.String()}
		}
		return nil
	}
	nodeOf := func(pod *corev1.Pod) []string {
		if pod.Spec.NodeName == "" {
			return nil
		}
		return []string{pod.Spec.NodeName}
	}
	podsListed := func(pg *scheduling.PodGang) []string {
		names := podgang.Listed(pg)
		for i, name := range names {
			names[i] = pg.Namespace + "/" + name
		}
		return names
	}
	return d, errors.Join(
		d.pods.index(byGang, gangNamed), d.pods.index(byNode, nodeOf), d.pods.indexByNamespace(), d.budgets.indexByNamespace(),
		d.succeeded.index(byGang, gangNamed), d.succeeded.reduce(remains),
		d.podGangs.index(byPod, podsListed), d.podGangs.reduce(func(pg *scheduling.PodGang) *scheduling.PodGang { pg.ManagedFields = nil; return pg }),
		decodeInto(&d.podGroups, generic, podGroups),
		decodeInto(&d.leaderWorkerSets, generic, sets),

		runOptional(ctx, kube.Discovery(), corev1.SchemeGroupVersion.WithResource("pods"), d.succeeded.informer),
		runOptional(ctx, kube.Discovery(), scheduling.SchemeGroupVersion.WithResource("podgangs"), d.podGangs.informer),
		runOptional(ctx, kube.Discovery(), grove.SchemeGroupVersion.WithResource("clustertopologies"), d.topologies.informer),
		runOptional(ctx, kube.Discovery(), grove.SchemeGroupVersion.WithResource("clustertopologybindings"), d.bindings.informer),
		runOptional(ctx, kube.Discovery(), schedulingv1beta1.SchemeGroupVersion.WithResource("podgroups"), d.nativePodGroups.informer),
		runOptional(ctx, kube.Discovery(), podGroups, d.podGroups.informer),
		runOptional(ctx, kube.Discovery(), sets, d.leaderWorkerSets.informer),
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
		in.touch(keyOf(podgang.SourcePodGang, pg))
		// It may have won or lost pods that only a listing puts in a gang.
		for _, name := range podgang.Listed(pg) {
			if pod := d.pods.get(pg.Namespace, name); pod != nil {
				if _, named := podgang.NamedBy(pod); !named {
					in.post(func(n *news) { n.relisted = append(n.relisted, pod) })
				}
			}
		}
	}
	return errors.Join(
		d.topologies.watch(ctx, specDiffers, func(*grove.ClusterTopology) { in.post(func(n *news) { n.everything = true }) }),
		d.bindings.watch(ctx, specDiffers, func(*grove.ClusterTopologyBinding) { in.post(func(n *news) { n.everything = true }) }),
		d.budgets.watch(ctx, budgetDiffers, func(*policyv1.PodDisruptionBudget) { in.post(func(n *news) { n.budgets = true }) }),
		d.pods.watch(ctx, podDiffers, touchGangOf),
		d.succeeded.watch(ctx, podDiffers, touchGangOf),
		d.podGroups.watch(ctx, specDiffers, func(pg *coscheduling.PodGroup) { in.touch(keyOf(podgang.SourcePodGroup, pg)) }),
		d.nativePodGroups.watch(ctx, specDiffers, func(pg *schedulingv1beta1.PodGroup) { in.touch(keyOf(podgang.SourceNativePodGroup, pg)) }),
		d.leaderWorkerSets.watch(ctx, func(a, b *leaderWorkerSet) bool { return a.Spec != b.Spec }, func(set *leaderWorkerSet) {
			for _, pod := range d.pods.inNamespace(set.Namespace) {
				if podgang.LeaderWorkerSetOf(pod) == set.Name {
					touchGangOf(pod)
				}
			}
		}),
		d.podGangs.watch(ctx, func(old, pg *scheduling.PodGang) bool {
			recheck(keyOf(podgang.SourcePodGang, pg))
			return specDiffers(old, pg)
		}, touchPodGang),
	)
}

// specDiffers ignores status, so that our own reports do not come back as news.
func specDiffers[T metav1.Object](a, b T) bool {
	return a.GetUID() != b.GetUID() || a.GetGeneration() != b.GetGeneration() || (a.GetDeletionTimestamp() == nil) != (b.GetDeletionTimestamp() == nil) ||
		!maps.Equal(a.GetLabels(), b.GetLabels()) || !maps.Equal(a.GetAnnotations(), b.GetAnnotations())
}

func podDiffers(a, b *corev1.Pod) bool {
	return specDiffers(a, b) || a.Spec.NodeName != b.Spec.NodeName || a.Status.Phase != b.Status.Phase || len(a.OwnerReferences) != len(b.OwnerReferences) ||
		!equality.Semantic.DeepEqual(a.Status.ResourceClaimStatuses, b.Status.ResourceClaimStatuses)
}

func budgetDiffers(a, b *policyv1.PodDisruptionBudget) bool {
	return a.Status.ObservedGeneration != b.Status.ObservedGeneration || a.Status.DisruptionsAllowed != b.Status.DisruptionsAllowed
}

func keyOf(source podgang.Source, obj metav1.Object) podgang.Key {
	return podgang.Key{Source: source, Namespace: obj.GetNamespace(), Name: obj.GetName()}
}

// current returns the latest version of a pod, or nil if it has gone or ended.
func (d *directory) current(pod *corev1.Pod) *corev1.Pod {
	if latest := d.pods.get(pod.Namespace, pod.Name); latest != nil && latest.UID == pod.UID {
		return latest
	}
	return nil
}

func (d *directory) exists(pod *corev1.Pod) bool { return d.current(pod) != nil }

func (d *directory) hasFinished(pod *corev1.Pod) bool {
	ended := d.succeeded.get(pod.Namespace, pod.Name)
	return ended != nil && ended.UID == pod.UID && podgang.Finished(ended)
}

// gangOf returns the gang that a pod names, or else the oldest that lists it.
func (d *directory) gangOf(pod *corev1.Pod) (podgang.Key, bool) {
	if key, ok := podgang.NamedBy(pod); ok {
		return key, true
	}
	listing := d.listing(pod)
	if len(listing) == 0 {
		return podgang.Key{}, false
	}
	return keyOf(podgang.SourcePodGang, slices.MinFunc(listing, func(a, b *scheduling.PodGang) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})), true
}

func (d *directory) listing(pod *corev1.Pod) []*scheduling.PodGang {
	return d.podGangs.lookup(byPod, pod.Namespace+"/"+pod.Name)
}

// podsOf returns the pods for which gangOf returns key.
func (d *directory) podsOf(key podgang.Key) []*corev1.Pod {
	pods := d.pods.lookup(byGang, key.String())
	for _, pod := range d.succeeded.lookup(byGang, key.String()) {
		if d.current(pod) == nil { // for a moment, both informers may have it
			pods = append(pods, pod)
		}
	}
	pg := d.podGang(key)
	if pg == nil {
		return pods
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(podgang.Listed(pg)))) {
		pod := cmp.Or(d.pods.get(key.Namespace, name), d.succeeded.get(key.Namespace, name))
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

// levels returns the hierarchy of the named topology, or of the usual one.
func (d *directory) levels(name string) []topology.Level {
	name = cmp.Or(name, grove.ClusterTopologyName)
	var ordered []grove.TopologyLevel
	if binding := d.bindings.get("", name); binding != nil {
		ordered = binding.Spec.Levels
	} else if ct := d.topologies.get("", name); ct != nil {
		ordered = grove.BroadestFirst(ct.Spec.Levels)
	}
	var levels []topology.Level
	for _, level := range ordered {
		if level.Domain != grove.TopologyDomainNuma {
			levels = append(levels, topology.Level{Name: string(level.Domain), Key: level.Key})
		}
	}
	return levels
}
