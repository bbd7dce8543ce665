package operator_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"coppice.dev/coppice/internal/manager/operator"
)

// These tests run in synctest bubbles, where time is simulated: a Sleep returns as
// soon as every goroutine is idle.

func start(t *testing.T, options operator.Options, reconcile operator.Reconciler[string], keys ...string) *operator.Operator[string] {
	o := operator.New(options, reconcile)
	for _, key := range keys {
		o.Enqueue(key)
	}
	go func() {
		if err := o.Run(klog.NewContext(t.Context(), logr.Discard())); err != nil {
			t.Error(err)
		}
	}()
	synctest.Wait()
	return o
}

func TestPanicsAndErrorsBackOffAndSpareOtherKeys(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var panics, failures, successes atomic.Int32
		o := start(t, operator.Options{Workers: 1}, func(_ context.Context, key string) (operator.Result, error) {
			switch key {
			case "panics":
				panics.Add(1)
				panic("boom")
			case "fails":
				failures.Add(1)
				return operator.Result{}, errors.New("refused")
			}
			successes.Add(1)
			return operator.Result{}, nil
		}, "panics", "fails", "works")

		time.Sleep(time.Second) // Retries fall at 10, 30, 70, 150, 310 and 630 ms.
		if panics.Load() != 7 || failures.Load() != 7 || successes.Load() != 1 {
			t.Errorf("got %d panics, %d failures and %d successes, want 7, 7 and 1", panics.Load(), failures.Load(), successes.Load())
		}
		if health := o.Health(); health.Failures != 14 || health.FailureStreak != 12 || health.Reconciles != 15 {
			t.Errorf("health is %+v", health)
		}
	})
}

func TestResize(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		finish := make(chan struct{})
		defer close(finish)
		o := start(t, operator.Options{Workers: 2}, func(context.Context, string) (operator.Result, error) {
			<-finish
			return operator.Result{}, nil
		}, "a", "b", "c", "d", "e")
		want := func(busy, queued int) {
			t.Helper()
			synctest.Wait()
			if health := o.Health(); health.Busy != busy || health.Queued != queued {
				t.Fatalf("got %+v, want %d busy and %d queued", health, busy, queued)
			}
		}
		want(2, 3)
		o.Resize(3)
		want(3, 2)
		o.Resize(1)
		finish <- struct{}{}
		finish <- struct{}{}
		want(1, 2)
		finish <- struct{}{}
		want(1, 1)
	})
}

func TestKeyWaitsForTheCacheToShowItsWrites(t *testing.T) {
	object := func(name, version string) *metav1.ObjectMeta {
		return &metav1.ObjectMeta{Name: name, UID: "uid", ResourceVersion: version}
	}
	for name, c := range map[string]struct {
		expect  func(context.Context, cache.Store)
		catchUp func(cache.Store) error
	}{
		"a write appears": {
			func(ctx context.Context, s cache.Store) { operator.ExpectWrite(ctx, s, object("new", "10")) },
			func(s cache.Store) error { return s.Add(object("new", "10")) },
		},
		"a written object came and went unseen": {
			func(ctx context.Context, s cache.Store) { operator.ExpectWrite(ctx, s, object("new", "10")) },
			func(s cache.Store) error { return s.Replace(nil, "12") },
		},
		"a deletion appears": {
			func(ctx context.Context, s cache.Store) { operator.ExpectDeletion(ctx, s, object("old", "9")) },
			func(s cache.Store) error { return s.Delete(object("old", "10")) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				store := cache.NewStore(cache.MetaNamespaceKeyFunc)
				if err := store.Add(object("old", "9")); err != nil {
					t.Fatal(err)
				}
				var calls atomic.Int32
				o := start(t, operator.Options{}, func(ctx context.Context, _ string) (operator.Result, error) {
					if calls.Add(1) == 1 {
						c.expect(ctx, store)
					}
					return operator.Result{}, nil
				}, "key")

				o.Enqueue("key")
				time.Sleep(time.Minute)
				if calls.Load() != 1 {
					t.Fatalf("reconciled %d times from a lagging cache", calls.Load())
				}
				if err := c.catchUp(store); err != nil {
					t.Fatal(err)
				}
				time.Sleep(time.Minute)
				if calls.Load() != 2 {
					t.Errorf("reconciled %d times in all, want 2", calls.Load())
				}
			})
		})
	}
}

func TestStartOrderReadinessAndMetrics(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		idle := func(context.Context, string) (operator.Result, error) { return operator.Result{}, nil }
		turn := make(chan struct{})
		second := start(t, operator.Options{Name: "second", StartAfter: turn}, idle, "key")
		runtime := operator.Runtime{start(t, operator.Options{Name: "first"}, idle), second}
		if err := runtime.Ready(); err == nil || err.Error() != "operator second is pending" {
			t.Errorf("Ready() = %v", err)
		}
		registry := prometheus.NewPedanticRegistry()
		registry.MustRegister(runtime)
		if err := testutil.GatherAndCompare(registry, strings.NewReader(`
# HELP coppice_operator_queue_depth Keys waiting for a worker.
# TYPE coppice_operator_queue_depth gauge
coppice_operator_queue_depth{operator="first"} 0
coppice_operator_queue_depth{operator="second"} 1
`), "coppice_operator_queue_depth"); err != nil {
			t.Error(err)
		}

		close(turn)
		synctest.Wait()
		if err := runtime.Ready(); err != nil || second.Health().Reconciles != 1 {
			t.Errorf("Ready() = %v with %+v", err, second.Health())
		}
	})
}

func TestAPausedOperatorKeepsItsKeys(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var changes atomic.Int32
		o := start(t, operator.Options{Workers: 2, OnChange: func() { changes.Add(1) }}, func(context.Context, string) (operator.Result, error) {
			return operator.Result{}, nil
		})
		o.SetPaused(true)
		for _, key := range []string{"a", "b", "c"} {
			o.Enqueue(key)
		}
		if time.Sleep(time.Hour); o.Health().Reconciles != 0 {
			t.Fatalf("while paused, health is %+v", o.Health())
		}
		o.SetPaused(false)
		if synctest.Wait(); o.Health().Reconciles != 3 || changes.Load() != 4 {
			t.Errorf("after %d changes, health is %+v", changes.Load(), o.Health())
		}
	})
}

func TestRecentFiguresForgetAfterAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var keys []string
		for length := range 20 {
			keys = append(keys, strings.Repeat("x", length+1))
		}
		o := start(t, operator.Options{Workers: 20, FirstRetry: time.Hour, SlowestRetry: time.Hour}, func(_ context.Context, key string) (operator.Result, error) {
			if time.Sleep(time.Duration(len(key)) * time.Second); len(key) <= 5 {
				return operator.Result{}, errors.New(key)
			}
			return operator.Result{}, nil
		}, keys...)
		time.Sleep(30 * time.Second)
		if health := o.Health(); health.RecentP95 != 19*time.Second || health.RecentFailureRate != 0.25 || health.LastError != "xxxxx" || health.FailureStreak != 0 {
			t.Errorf("health is %+v", health)
		}
		time.Sleep(time.Minute)
		if health := o.Health(); health.RecentP95 != 0 || health.RecentFailureRate != 0 || health.Reconciles != 20 {
			t.Errorf("a minute later, health is %+v", health)
		}
	})
}

func TestAnUnknownOwnerIsRetriedSoon(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		known := time.Now().Add(30 * time.Second)
		late := make(chan time.Duration, 1)
		start(t, operator.Options{Workers: 1}, func(context.Context, string) (operator.Result, error) {
			if time.Now().Before(known) {
				return operator.Result{}, apierrors.NewForbidden(schema.GroupResource{Resource: "pods"}, "p", errors.New("cannot find RESTMapping for Kind PodClique"))
			}
			late <- time.Since(known)
			return operator.Result{}, nil
		}, "key")
		if by := <-late; by > 2*time.Second {
			t.Errorf("it succeeded %v after it could have", by)
		}
	})
}

func TestNamespacesTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var order []string
		start(t, operator.Options{Workers: 1}, func(_ context.Context, key string) (operator.Result, error) {
			order = append(order, key)
			return operator.Result{}, nil
		}, "big/1", "big/2", "big/3", "big/4", "small/1", "small/2", "big/1", "other/1")
		if got, want := strings.Join(order, " "), "big/1 small/1 other/1 big/2 small/2 big/3 big/4"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}
