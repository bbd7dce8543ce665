package kinds

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"

	"coppice.dev/coppice/internal/katalog/render"
	"coppice.dev/coppice/internal/katalog/shape"
	"coppice.dev/coppice/internal/kube/typedcache"
)

// Discovery lags a moment behind a new CRD, and an aggregated API announces itself by none.
const (
	firstRetry   = 50 * time.Millisecond
	slowestRetry = 30 * time.Second
)

const byOwner = "owner"

// Why a kind cannot be used. Any other error is the API server's.
var (
	ErrMissing = errors.New("is not installed")
	ErrLoading = errors.New("is being read")
)

// API is what the server says of a kind.
type API struct {
	render.Kind
	Resource  schema.GroupVersionResource
	HasStatus bool
	hasCRD    bool
}

// A Kind is the cache of one.
type Kind struct {
	typedcache.View[*Object]
	GVK schema.GroupVersionKind

	registry    *Registry
	listeners   []func()
	subscribers []func(*Object, bool)
	poked       chan struct{}
	// hadCRD tells a deleted CRD from an aggregated API. Only run uses it.
	hadCRD bool

	mu  sync.Mutex
	api *API
	// described is closed while there is an api.
	described chan struct{}
	// undescribed says why there is none, and unwatched why the informer's last request failed.
	undescribed, unwatched error
}

func newKind(registry *Registry, gvk schema.GroupVersionKind, use Use) *Kind {
	k := &Kind{GVK: gvk, registry: registry, poked: make(chan struct{}, 1), described: make(chan struct{}), undescribed: ErrLoading}
	selector, indexers := "", cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc}
	if use == Children {
		selector, indexers = render.LabelOwnerUID, cache.Indexers{byOwner: func(item any) ([]string, error) {
			return []string{string(item.(*Object).Owner)}, nil
		}}
	}
	k.Informer = cache.NewSharedIndexInformerWithOptions(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			options.LabelSelector = selector
			return call(ctx, k, func(client dynamic.ResourceInterface) (runtime.Object, error) { return client.List(ctx, options) })
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.LabelSelector = selector
			return call(ctx, k, func(client dynamic.ResourceInterface) (watch.Interface, error) { return client.Watch(ctx, options) })
		},
	}, &unstructured.Unstructured{}, cache.SharedIndexInformerOptions{Indexers: indexers, ObjectDescription: gvk.Kind})
	return k
}

// call waits until the kind is installed, which saves the informer its long back-off.
func call[T any](ctx context.Context, k *Kind, request func(dynamic.ResourceInterface) (T, error)) (result T, err error) {
	for {
		k.mu.Lock()
		api, described := k.api, k.described
		k.mu.Unlock()
		if api != nil {
			result, err = request(k.registry.Client.Resource(api.Resource))
			k.update(func() bool {
				before := k.unwatched
				k.unwatched = err
				return (before == nil) != (err == nil)
			})
			return result, err
		}
		select {
		case <-described:
		case <-ctx.Done():
			return result, ctx.Err()
		}
	}
}

// OnChange has changed called whenever API may answer differently. Call it before Run.
func (k *Kind) OnChange(changed func()) { k.listeners = append(k.listeners, changed) }

func (k *Kind) update(change func() (changed bool)) {
	k.mu.Lock()
	changed := change()
	k.mu.Unlock()
	if changed {
		for _, listener := range k.listeners {
			listener()
		}
	}
}

// API describes the kind, or says why its cache cannot be used.
func (k *Kind) API() (*API, error) {
	synced := k.Informer.HasSynced()
	k.mu.Lock()
	defer k.mu.Unlock()
	problem := ErrLoading
	switch {
	case k.api == nil:
		problem = k.undescribed
	case apierrors.IsForbidden(k.unwatched):
		problem = errors.New("may not be watched: apply what `kubectl coppice katalog rbac` prints")
	case synced:
		return k.api, nil
	case k.unwatched != nil:
		problem = fmt.Errorf("cannot be listed: %w", k.unwatched)
	}
	return nil, fmt.Errorf("the kind %s of %s %w", k.GVK.Kind, k.GVK.GroupVersion(), problem)
}

// poke has the kind described again, if the CRD of that name may be its own.
func (k *Kind) poke(crd string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.api == nil || k.api.Resource.GroupResource().String() == crd {
		select {
		case k.poked <- struct{}{}:
		default:
		}
	}
}

func (k *Kind) run(ctx context.Context) {
	go k.Informer.RunWithContext(ctx)
	synced := k.Informer.HasSyncedChecker().Done()
	due, pause := time.After(0), firstRetry
	for {
		select {
		case <-ctx.Done():
			return
		case <-synced:
			synced = nil
			k.update(func() bool { return true })
		case <-k.poked:
			due, pause = time.After(0), firstRetry
		case <-due:
			api, err := k.describe(ctx)
			k.update(func() bool { return k.learn(api, err) })
			if err != nil {
				due, pause = time.After(pause), min(2*pause, slowestRetry)
			}
		}
	}
}

// learn keeps what is known through a passing error.
func (k *Kind) learn(api *API, err error) (changed bool) {
	switch {
	case err == nil:
		if k.api == nil {
			close(k.described)
		}
		k.api = api
		return true
	case k.api == nil:
		changed, k.undescribed = k.undescribed.Error() != err.Error(), err
	case errors.Is(err, ErrMissing):
		changed, k.api, k.described, k.undescribed = true, nil, make(chan struct{}), err
	}
	return changed
}

func (k *Kind) describe(ctx context.Context) (*API, error) {
	list, err := k.registry.discovery.ServerResourcesForGroupVersionWithContext(ctx, k.GVK.GroupVersion().String())
	if apierrors.IsNotFound(err) {
		return nil, ErrMissing
	} else if err != nil {
		return nil, fmt.Errorf("cannot be looked up: %w", err)
	}
	// Only a resource itself can be watched, and none of its subresources.
	i := slices.IndexFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Kind == k.GVK.Kind && slices.Contains(r.Verbs, "watch") })
	if i < 0 {
		return nil, ErrMissing
	}
	found := list.APIResources[i]
	api := &API{
		Kind:      render.Kind{Namespaced: found.Namespaced, Shape: shape.OfBuiltIn(k.GVK)},
		Resource:  k.GVK.GroupVersion().WithResource(found.Name),
		HasStatus: slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == found.Name+"/status" }),
	}
	if api.Shape != nil {
		return api, nil
	}
	switch crd, err := k.registry.crds.Get(ctx, api.Resource.GroupResource().String(), metav1.GetOptions{}); {
	case err == nil:
		api.Shape, api.HasStatus = shape.OfCRD(crd, k.GVK.Version), hasStatus(crd, k.GVK.Version)
		k.hadCRD, api.hasCRD = true, true
	case apierrors.IsForbidden(err):
		return nil, errors.New("has a CRD that may not be read: apply what `kubectl coppice katalog rbac` prints")
	case !apierrors.IsNotFound(err):
		return nil, fmt.Errorf("has a CRD that cannot be read: %w", err)
	case k.hadCRD:
		return nil, ErrMissing // Discovery has not heard of its deletion yet.
	}
	return api, nil
}

// BeingRemoved reports whether the kind's CRD is being deleted. It asks the server, since a cache
// may hear of that later than of the objects that go with it.
func (k *Kind) BeingRemoved(ctx context.Context) (bool, error) {
	api, err := k.API()
	if err != nil {
		return false, err
	}
	crd, err := k.registry.definitions.Get(ctx, api.Resource.GroupResource().String(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return api.hasCRD, nil // Otherwise the kind is built in, or aggregated.
	} else if err != nil {
		return false, fmt.Errorf("read the CRD of %s: %w", k.GVK.Kind, err)
	}
	return crd.DeletionTimestamp != nil, nil
}

// hasStatus asks the CRD, which discovery lags behind.
func hasStatus(crd *apiextensionsv1.CustomResourceDefinition, version string) bool {
	subresources, _ := apihelpers.GetSubresourcesForVersion(crd, version) // Nil without that version.
	return subresources != nil && subresources.Status != nil
}

// Subscribe has subscriber called for both sides of each change, for good. Unlike operator.Watch, it
// holds nothing up while the kind is missing. Call it before Run. It must not block: all
// subscribers share one handler, which saves a buffer and two goroutines for each.
func (k *Kind) Subscribe(subscriber func(object *Object, present bool)) error {
	if k.subscribers = append(k.subscribers, subscriber); len(k.subscribers) > 1 {
		return nil
	}
	_, err := k.Watch(func(before, after *Object) {
		for _, subscriber := range k.subscribers {
			if before != nil {
				subscriber(before, false)
			}
			if after != nil {
				subscriber(after, true)
			}
		}
	})
	return err
}

// Owned returns an owner's children, from a cache of Children.
func (k *Kind) Owned(owner types.UID) []*Object { return k.Indexed(byOwner, string(owner)) }
