// Package cachesync makes a new leader wait until its caches show all that the last one wrote.
//
// A standby keeps its caches warm, but a watch can be far behind: after an outage,
// an informer pauses for up to a minute. A leader that acted on such a cache would
// create pods that exist, or bind to nodes that are full.
package cachesync

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"
)

const (
	pollInterval  = 10 * time.Millisecond
	retryInterval = time.Second
	// listAgainAfter frees a wait for a version that never shows, as after etcd is restored from a backup.
	listAgainAfter = 30 * time.Second
)

// Await returns once an informer's store is no older than the call, or with ctx's error.
// Kind and selectors must pick the objects that the informer holds.
func Await(ctx context.Context, informer cache.SharedInformer, kind metadata.ResourceInterface, selectors metav1.ListOptions) error {
	if !cache.WaitFor(ctx, "", informer.HasSyncedChecker()) {
		return ctx.Err()
	}
	return wait.PollUntilContextCancel(ctx, retryInterval, true, func(ctx context.Context) (bool, error) {
		// Without a version a list is current. The list's own version is no goal,
		// since a watch hears of it only if something of its kind changes.
		gone, newest := sets.New(informer.GetStore().ListKeys()...), ""
		doubtful := informer.GetStore().List()
		err := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return kind.List(ctx, options)
		}).EachListItem(ctx, selectors, func(item runtime.Object) error {
			object := item.(metav1.Object)
			gone.Delete(cache.MetaObjectToName(object).String())
			if !reached(newest, object.GetResourceVersion()) {
				newest = object.GetResourceVersion()
			}
			return nil
		})
		if err != nil {
			utilruntime.HandleErrorWithContext(ctx, err, "Could not check that a cache is current; will try again")
			return false, nil
		}
		doubtful = slices.DeleteFunc(doubtful, func(item any) bool { return !gone.Has(cache.MetaObjectToName(item.(metav1.Object)).String()) })
		return wait.PollUntilContextTimeout(ctx, pollInterval, listAgainAfter, true, func(context.Context) (bool, error) {
			doubtful = slices.DeleteFunc(doubtful, func(item any) bool { return !holds(informer.GetStore(), item.(metav1.Object)) })
			return len(doubtful) == 0 && (newest == "" || reached(versionOf(informer), newest)), nil
		}) == nil, nil
	})
}

func holds(store cache.Store, object metav1.Object) bool {
	item, exists, _ := store.GetByKey(cache.MetaObjectToName(object).String()) // An informer's store never fails.
	return exists && item.(metav1.Object).GetUID() == object.GetUID()
}

func versionOf(informer cache.SharedInformer) string {
	if version := informer.GetStore().LastStoreSyncResourceVersion(); version != "" {
		return version
	}
	// With the client's AtomicFIFO gate off, a store has none. This one is a moment ahead of it.
	return informer.LastSyncResourceVersion()
}

func reached(version, goal string) bool {
	order, err := resourceversion.CompareResourceVersion(version, goal)
	return err == nil && order >= 0
}
