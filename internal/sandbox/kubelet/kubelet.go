package kubelet

import (
	"context"
	"errors"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"

	"coppice.dev/coppice/internal/kube/typedcache"
	"coppice.dev/coppice/internal/sandbox/fleet"
)

const (
	workers = 8
	byNode  = "node"
)

type kubelet struct {
	client    kubernetes.Interface
	events    record.EventRecorder
	nodes     corelisters.NodeLister
	pods      typedcache.View[*corev1.Pod]
	queue     workqueue.TypedRateLimitingInterface[string] // of node names
	addresses addressPool
}

// Run simulates every node until ctx ends.
func Run(ctx context.Context, client kubernetes.Interface) error {
	nodes := coreinformers.NewNodeInformer(client, 0, nil)
	pods := coreinformers.NewFilteredPodInformer(client, metav1.NamespaceAll, 0,
		cache.Indexers{byNode: func(obj any) ([]string, error) { return []string{nodeOf(obj)}, nil }},
		func(options *metav1.ListOptions) { options.FieldSelector = "spec.nodeName!=" })

	broadcaster := record.NewBroadcaster(record.WithContext(ctx))
	broadcaster.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: client.CoreV1().Events(metav1.NamespaceAll)})
	k := &kubelet{
		client: client,
		events: broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: "simulated-kubelet"}),
		nodes:  corelisters.NewNodeLister(nodes.GetIndexer()),
		pods:   typedcache.View[*corev1.Pod]{Informer: pods},
		queue:  workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[string]()),
	}

	var running sync.WaitGroup
	defer running.Wait()
	defer k.queue.ShutDown()
	for _, informer := range []cache.SharedIndexInformer{nodes, pods} {
		if _, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
			AddFunc:    func(obj any) { k.queue.Add(nodeOf(obj)) },
			UpdateFunc: func(_, obj any) { k.queue.Add(nodeOf(obj)) },
		}); err != nil {
			return err
		}
		go informer.RunWithContext(ctx)
	}
	if !cache.WaitForCacheSync(ctx.Done(), nodes.HasSynced, pods.HasSynced) {
		return nil
	}
	for _, pod := range k.pods.List() {
		k.addresses.markUsed(pod.Status.PodIP)
	}
	for range workers {
		running.Go(func() { k.work(ctx) })
	}
	<-ctx.Done()
	return nil
}

func (k *kubelet) work(ctx context.Context) {
	for {
		name, shutDown := k.queue.Get()
		if shutDown {
			return
		}
		if err := k.sync(ctx, name); err != nil && ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "Simulating a node", "node", name)
			k.queue.AddRateLimited(name)
		} else {
			k.queue.Forget(name)
		}
		k.queue.Done(name)
	}
}

func (k *kubelet) sync(ctx context.Context, name string) error {
	node, err := k.nodes.Get(name)
	if err != nil {
		return ignoreStale(err)
	}
	if wrote, err := k.syncNode(ctx, node); wrote {
		return ignoreStale(err) // The pods follow when the cache has the new node.
	}
	pods := k.pods.Indexed(byNode, name)
	if fleet.StateOf(node) != fleet.Down {
		return k.syncPods(ctx, node, pods)
	}
	var errs []error
	for _, pod := range pods {
		errs = append(errs, ignoreStale(k.setStatus(ctx, pod, unreachableStatus(pod))))
	}
	return errors.Join(errs...)
}

type apiObject interface {
	metav1.Object
	runtime.Object
}

// warnOfUnknownState tells the user about a misspelt fault, which has no effect.
func (k *kubelet) warnOfUnknownState(object apiObject, known ...fleet.State) {
	if state := fleet.StateOf(object); state != fleet.Healthy && !slices.Contains(known, state) {
		k.events.Eventf(object, corev1.EventTypeWarning, "UnknownState",
			"annotation %s is %q and is ignored: use one of %q", fleet.StateAnnotation, state, known)
	}
}

// ignoreStale drops the errors that come of acting on an old copy. The event
// that brings the new one queues the node again.
func ignoreStale(err error) error {
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

func nodeOf(obj any) string {
	switch obj := obj.(type) {
	case *corev1.Pod:
		return obj.Spec.NodeName
	case *corev1.Node:
		return obj.Name
	}
	return ""
}
