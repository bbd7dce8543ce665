package controlcenter

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

// access is how well a resource can be read.
type access struct {
	State   accessState `json:"state"`
	Message string      `json:"message,omitempty"`
}

type accessState string

const (
	accessLoading   accessState = "loading"
	accessLive      accessState = "live"
	accessForbidden accessState = "forbidden"
	accessAbsent    accessState = "absent"
	// accessFailed means that no request has succeeded yet.
	accessFailed accessState = "failed"
	// accessStale means that the last request failed, and what was read before still shows.
	accessStale accessState = "stale"
)

// retry is quicker than an informer's, since somebody is watching.
var retry = wait.Backoff{Duration: 500 * time.Millisecond, Factor: 2, Jitter: 0.2, Steps: 5, Cap: 5 * time.Second}

// mirror keeps a summary of each object of one resource. It is a reflector's
// store rather than an informer, which could not say that it has lost touch.
type mirror[Object metav1.Object, Summary any] struct {
	summarize func(Object) Summary
	changed   func()

	mu        sync.Mutex
	summaries map[cache.ObjectName]Summary // nil until the first list
	failure   error
}

// startMirror calls changed whenever read may return something new, until ctx ends.
func startMirror[Object metav1.Object, Summary any](ctx context.Context, source *cache.ListWatch, summarize func(Object) Summary, changed func()) *mirror[Object, Summary] {
	m := &mirror[Object, Summary]{summarize: summarize, changed: changed}
	observed := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			list, err := source.ListWithContext(ctx, options)
			if err != nil { // Success is not enough: the watch may yet be refused.
				m.observe(err)
			}
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			events, err := source.WatchWithContext(ctx, options)
			m.observe(err)
			return events, err
		},
	}
	var example Object
	go cache.NewReflectorWithOptions(observed, example, m, cache.ReflectorOptions{Backoff: new(retry)}).RunWithContext(ctx)
	return m
}

func (m *mirror[_, _]) observe(err error) {
	// The reflector answers these by listing afresh. Servers that cannot stream a list call it invalid.
	if apierrors.IsInvalid(err) || apierrors.IsResourceExpired(err) {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if err != nil || m.failure != nil {
		m.failure = err
		m.changed()
	}
}

func (m *mirror[_, Summary]) read() ([]Summary, access) {
	m.mu.Lock()
	defer m.mu.Unlock()
	state := access{State: accessLive}
	switch {
	case apierrors.IsForbidden(m.failure):
		return nil, access{State: accessForbidden, Message: m.failure.Error()}
	case apierrors.IsNotFound(m.failure):
		return nil, access{State: accessAbsent}
	case m.failure != nil && m.summaries == nil:
		state = access{State: accessFailed, Message: m.failure.Error()}
	case m.failure != nil:
		state = access{State: accessStale, Message: m.failure.Error()}
	case m.summaries == nil:
		state.State = accessLoading
	}
	return slices.AppendSeq(make([]Summary, 0, len(m.summaries)), maps.Values(m.summaries)), state
}

// entry is a summary with as much metadata as a reflector needs.
type entry[Summary any] struct {
	metav1.ObjectMeta
	summary Summary
}

func (m *mirror[Object, Summary]) entryOf(item any) *entry[Summary] {
	if e, ok := item.(*entry[Summary]); ok {
		return e
	}
	object := item.(Object)
	return &entry[Summary]{metav1.ObjectMeta{Namespace: object.GetNamespace(), Name: object.GetName()}, m.summarize(object)}
}

var _ cache.TransformingStore = (*mirror[metav1.Object, struct{}])(nil)

// Transformer spares the reflector from holding every whole object until a list is complete.
func (m *mirror[_, _]) Transformer() cache.TransformFunc {
	return func(item any) (any, error) { return m.entryOf(item), nil }
}

func (m *mirror[_, _]) Add(item any) error { return m.Update(item) }

func (m *mirror[_, _]) Update(item any) error {
	e := m.entryOf(item)
	m.mu.Lock()
	defer m.mu.Unlock()
	name := cache.MetaObjectToName(e)
	if old, known := m.summaries[name]; !known || !reflect.DeepEqual(old, e.summary) {
		m.summaries[name] = e.summary
		m.changed()
	}
	return nil
}

func (m *mirror[Object, _]) Delete(item any) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.summaries, cache.MetaObjectToName(item.(Object)))
	m.changed()
	return nil
}

func (m *mirror[_, Summary]) Replace(items []any, _ string) error {
	summaries := make(map[cache.ObjectName]Summary, len(items))
	for _, item := range items {
		e := m.entryOf(item)
		summaries[cache.MetaObjectToName(e)] = e.summary
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.summaries = summaries
	m.changed()
	return nil
}

func (m *mirror[_, _]) Resync() error { return nil }
