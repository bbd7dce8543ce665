package main

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/tools/cache"

	"coppice.dev/coppice/test/harness"
)

// stopwatch times each pod from its create call until a watch shows it bound.
type stopwatch struct {
	// done is closed when all pods are bound.
	done chan struct{}
	want int

	mu          sync.Mutex
	first, last time.Time
	pending     map[string]time.Time
	latencies   []time.Duration
}

func newStopwatch(ctx context.Context, cluster *harness.Cluster, pods int) (*stopwatch, error) {
	s := &stopwatch{done: make(chan struct{}), want: pods, pending: map[string]time.Time{}}
	return s, watchPods(ctx, cluster, "spec.nodeName!=", s.bound)
}

func (s *stopwatch) start() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.first = time.Now()
	s.last = s.first
}

func (s *stopwatch) creating(pod string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pending[pod] = time.Now()
}

func (s *stopwatch) bound(pod *corev1.Pod) {
	s.mu.Lock()
	defer s.mu.Unlock()
	created, ok := s.pending[pod.Name]
	if !ok {
		return
	}
	delete(s.pending, pod.Name)
	s.last = time.Now()
	s.latencies = append(s.latencies, s.last.Sub(created))
	if len(s.latencies) == s.want {
		close(s.done)
	}
}

// progress returns how many pods are bound, and how long ago the last one was.
func (s *stopwatch) progress() (bound int, idle time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.latencies), time.Since(s.last)
}

// read returns the time from first create to last bind, and the latencies.
func (s *stopwatch) read() (time.Duration, []time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.last.Sub(s.first), slices.Clone(s.latencies)
}

// watchPods calls added for each pod that comes to match the field selector.
// It returns once the watch is in place.
func watchPods(ctx context.Context, cluster *harness.Cluster, fields string, added func(*corev1.Pod)) error {
	informer := coreinformers.NewFilteredPodInformer(cluster.Kube, namespace, 0, nil,
		func(options *metav1.ListOptions) { options.FieldSelector = fields })
	if _, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(obj any) { added(obj.(*corev1.Pod)) },
	}); err != nil {
		return err
	}
	go informer.RunWithContext(ctx)
	cache.WaitForCacheSync(ctx.Done(), informer.HasSynced)
	return ctx.Err()
}
