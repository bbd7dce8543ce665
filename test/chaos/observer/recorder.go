package observer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
)

const retryInterval = 100 * time.Millisecond

var (
	podResource   = corev1.SchemeGroupVersion.WithResource("pods")
	setResource   = schema.GroupVersionResource{Group: "grove.io", Version: "v1alpha1", Resource: "podcliquesets"}
	jobResource   = batchv1.SchemeGroupVersion.WithResource("jobs")
	claimResource = corev1.SchemeGroupVersion.WithResource("persistentvolumeclaims")
)

// Recorder keeps every version of the objects that Judge reads. To resume after
// a restart of the API server, it needs one that runs without a watch cache.
type Recorder struct {
	streams  []*stream
	stop     context.CancelFunc
	watchers sync.WaitGroup
}

// stream is the watch of one kind.
type stream struct {
	client dynamic.ResourceInterface
	blank  func() metav1.Object
	resume string

	mu      sync.Mutex
	events  []Event
	current map[types.UID]string
	err     error
}

// Record starts to follow a namespace and the nodes.
func Record(ctx context.Context, client dynamic.Interface, namespace string) (*Recorder, error) {
	r := &Recorder{streams: []*stream{
		{client: client.Resource(corev1.SchemeGroupVersion.WithResource("nodes")), blank: func() metav1.Object { return &corev1.Node{} }},
		{client: client.Resource(podResource).Namespace(namespace), blank: func() metav1.Object { return &corev1.Pod{} }},
		{client: client.Resource(jobResource).Namespace(namespace), blank: func() metav1.Object { return &batchv1.Job{} }},
		{client: client.Resource(setResource).Namespace(namespace), blank: func() metav1.Object { return &grovev1.PodCliqueSet{} }},
		{client: client.Resource(claimResource).Namespace(namespace), blank: func() metav1.Object { return &corev1.PersistentVolumeClaim{} }},
	}}
	for _, s := range r.streams {
		list, err := s.client.List(ctx, metav1.ListOptions{})
		if err != nil {
			return nil, err
		}
		s.current = map[types.UID]string{}
		for _, item := range list.Items {
			s.add(&item, false)
		}
		s.resume = list.GetResourceVersion()
	}
	ctx, r.stop = context.WithCancel(ctx)
	for _, s := range r.streams {
		r.watchers.Go(func() { _ = wait.PollUntilContextCancel(ctx, retryInterval, true, s.follow) }) // It ends with ctx or with s.err.
	}
	return r, nil
}

// Stop waits for the watches to catch up, and returns all events in the order in which they were stored.
func (r *Recorder) Stop(ctx context.Context) ([]Event, error) {
	var errs []error
	for _, s := range r.streams {
		if err := wait.PollUntilContextTimeout(ctx, retryInterval, time.Minute, true, s.caughtUp); err != nil {
			errs = append(errs, fmt.Errorf("catching up with %T: %w", s.blank(), err))
		}
	}
	r.stop()
	r.watchers.Wait()

	var events []Event
	for _, s := range r.streams {
		events, errs = append(events, s.events...), append(errs, s.err)
	}
	// All kinds are in one etcd, so their versions are numbers of one sequence.
	slices.SortStableFunc(events, func(a, b Event) int {
		x, y := a.Object.GetResourceVersion(), b.Object.GetResourceVersion()
		return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y))
	})
	// An event happened no later than its successor was heard of.
	for i := len(events) - 2; i >= 0; i-- {
		if events[i].At.After(events[i+1].At) {
			events[i].At = events[i+1].At
		}
	}
	return events, errors.Join(errs...)
}

// follow reads one watch to its end, and reports whether to give up.
func (s *stream) follow(ctx context.Context) (bool, error) {
	watcher, err := s.client.Watch(ctx, metav1.ListOptions{ResourceVersion: s.resume})
	if err != nil {
		return s.lost(err), nil
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		object, ok := event.Object.(*unstructured.Unstructured)
		if !ok || event.Type == watch.Error {
			return s.lost(apierrors.FromObject(event.Object)), nil
		}
		s.add(object, event.Type == watch.Deleted)
		s.resume = object.GetResourceVersion()
	}
	return false, nil
}

// lost reports whether an error means that events were missed. Listing afresh would hide that.
func (s *stream) lost(err error) bool {
	if !apierrors.IsResourceExpired(err) && !apierrors.IsGone(err) {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.err = fmt.Errorf("the history of %T has a gap: %w", s.blank(), err)
	return true
}

func (s *stream) add(item *unstructured.Unstructured, gone bool) {
	item.SetManagedFields(nil)
	object := s.blank()
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, object)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.events, s.err = append(s.events, Event{At: time.Now(), Object: object, Gone: gone}), errors.Join(s.err, err)
	if s.current[item.GetUID()] = item.GetResourceVersion(); gone {
		delete(s.current, item.GetUID())
	}
}

func (s *stream) caughtUp(ctx context.Context) (bool, error) {
	list, err := s.client.List(ctx, metav1.ListOptions{})
	if err != nil {
		return false, err
	}
	stored := map[types.UID]string{}
	for _, item := range list.Items {
		stored[item.GetUID()] = item.GetResourceVersion()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err != nil || maps.Equal(stored, s.current), nil
}
