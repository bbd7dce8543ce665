package chaos

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"coppice.dev/coppice/internal/sandbox"
	"coppice.dev/coppice/internal/sandbox/fleet"
	"coppice.dev/coppice/test/chaos/observer"
	"coppice.dev/coppice/test/chaos/proxy"
	"coppice.dev/coppice/test/harness"
)

// blindness is long enough for a leader to finish a gang, and for its standby to take over.
const blindness = 8 * time.Second

// TestCoincidences stages the faults that have to meet just so, which a schedule seldom achieves.
func TestCoincidences(t *testing.T) {
	if *seeds == 0 || *soak > 0 {
		t.Skip("run it with `make test-chaos`")
	}
	s := newSite(t, true)
	for name, stage := range map[string]func(*testing.T, *round){
		"a controller takes over with old caches":       staleControllerTakesOver,
		"a scheduler takes over with old caches":        staleSchedulerTakesOver,
		"an eviction of unbound pods is cut short":      evictionIsCutShort,
		"a pod is created for a clique that has gone":   podOutlivesItsClique,
		"a gang and its rivals come in one list":        gangComesWithItsRivals,
		"a release is held up":                          releaseIsHeldUp,
		"a binding lands unheard and unseen":            bindingLandsUnheard,
		"a binding lands, and reading it is forbidden":  bindingCannotBeConfirmed,
		"a breach ends while its status cannot be told": breachEndsUntold,
		"a controller wakes after its lease":            leaderIsFrozen(sandbox.Controller, isPodCreation),
		"a scheduler wakes after its lease":             leaderIsFrozen(sandbox.Scheduler, proxy.IsBinding),
	} {
		t.Run(name, func(t *testing.T) {
			r := s.newRound(t)
			defer func() {
				if err := errors.Join(r.converge(t.Context()), r.clear(t.Context())); err != nil {
					t.Error(err)
				}
				for _, violation := range r.judge(t, bounds).Violations {
					t.Error(violation)
				}
			}()
			stage(t, r)
		})
	}
}

// refuse fails the leader's requests that match. Once awaitRetries returns, the standby has had time to see their cause.
func (r *round) refuse(t *testing.T, leader replica, match func(*http.Request) bool, times int32) (awaitRetries, lift func()) {
	var refused atomic.Int32
	lift = leader.proxy.Inject(proxy.When(match, func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		refused.Add(1)
		proxy.Drop(w, req, next)
	}))
	t.Cleanup(lift)
	return func() {
		r.Eventually(t, "the leader has tried again and again", func() error {
			if n := refused.Load(); n < times {
				return fmt.Errorf("%d requests were refused", n)
			}
			return nil
		})
	}, lift
}

// pair returns the leader and the standby, once both are ready.
func (r *round) pair(t *testing.T, name string) (leader, standby replica) {
	p, began := r.programs[name], time.Now()
	r.Eventually(t, "the "+name+" has a leader and a standby", func() error {
		leader, standby = p.leader(), p.replicas[0]
		if leader == standby {
			standby = p.replicas[1]
		}
		if !leader.proxy.Renewed().After(began) || !standby.proxy.Asked().After(began) {
			return errors.New("not both are after the lease")
		}
		return nil
	})
	return leader, standby
}

// awaitReady returns the pods of a set, once that many are Ready.
func (r *round) awaitReady(t *testing.T, set string, want int) (ready []corev1.Pod) {
	r.Eventually(t, set+" has its pods", func() error {
		list, err := r.Kube.CoreV1().Pods(r.namespace).List(t.Context(), metav1.ListOptions{LabelSelector: "app.kubernetes.io/part-of=" + set, FieldSelector: "status.phase=Running"})
		if err != nil {
			return err
		}
		if ready = list.Items; len(ready) != want {
			return fmt.Errorf("%d are running", len(ready))
		}
		return nil
	})
	return ready
}

// handOver ends a leader, and returns when its standby has had the lead and been able to see again.
func (r *round) handOver(t *testing.T, leader, standby replica, blindUntil time.Time) {
	harness.Must(t, signal(t.Context(), r.Cluster, leader.name, syscall.SIGTERM))
	r.Eventually(t, "the standby leads, and can see", func() error {
		if !standby.proxy.Renewed().After(blindUntil) && !leader.proxy.Renewed().After(blindUntil) {
			return errors.New("not yet")
		}
		return nil
	})
}

func staleControllerTakesOver(t *testing.T, r *round) {
	leader, standby := r.pair(t, sandbox.Controller)
	awaitRetries, lift := r.refuse(t, leader, isPodCreation, 6)
	harness.Must(t, r.apply(t.Context(), workload{shape: steady, Name: "steady", Size: 1}))
	awaitRetries()
	standby.proxy.StallWatches(blindness)
	blindUntil := time.Now().Add(blindness)
	lift()
	r.awaitReady(t, "steady", 2)
	r.handOver(t, leader, standby, blindUntil)
}

func staleSchedulerTakesOver(t *testing.T, r *round) {
	leader, standby := r.pair(t, sandbox.Scheduler)
	awaitRetries, _ := r.refuse(t, leader, isBindingOf("large"), int32(4*len(hosts)))
	harness.Must(t, r.apply(t.Context(), workload{shape: everything, Name: "large", Size: len(hosts)}))
	awaitRetries()
	standby.proxy.StallWatches(blindness)
	blindUntil := time.Now().Add(blindness)
	harness.Must(t, r.apply(t.Context(), workload{shape: urgent, Name: "urgent", Size: 1}))
	r.awaitReady(t, "urgent", 3)
	r.handOver(t, leader, standby, blindUntil)
}

// gangComesWithItsRivals has the scheduler learn from one list, in no order, of a gang and of the pods that fill every host.
func gangComesWithItsRivals(t *testing.T, r *round) {
	leader, _ := r.pair(t, sandbox.Scheduler)
	leader.proxy.StallWatches(patience)
	pods, rivals := r.Kube.CoreV1().Pods(r.namespace), metav1.ListOptions{LabelSelector: "rival"}
	// Most have no GPUs, and only make the list long.
	for i := range 20 * len(hosts) {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("rival-", i), Labels: map[string]string{"rival": ""}}, Spec: harness.PodSpec(0)}
		if i < len(hosts) {
			pod.Spec = harness.PodSpec(fleet.GPUsPerHost)
		}
		pod.Spec.NodeName = hosts[i%len(hosts)].Name
		_, err := pods.Create(t.Context(), pod, metav1.CreateOptions{})
		harness.Must(t, err)
	}
	harness.Must(t, r.apply(t.Context(), workload{shape: job, Name: "job", Size: 1}))
	awaitMembers := func(what string, conditions int) {
		r.Eventually(t, what, func() error {
			list, err := pods.List(t.Context(), metav1.ListOptions{LabelSelector: "job-name"})
			if err == nil && (len(list.Items) < 3 || len(list.Items[0].Status.Conditions) < conditions) {
				return errors.New("not yet")
			}
			return err
		})
	}
	awaitMembers("the Job has its pods", 0)
	leader.proxy.CutWatches(true)
	leader.proxy.StallWatches(0)
	awaitMembers("the scheduler has answered", 1)
	harness.Must(t, pods.DeleteCollection(t.Context(), *metav1.NewDeleteOptions(0), rivals))
}

// bindingLandsUnheard binds one of two pods that must share a host, and tells the scheduler that both failed.
func bindingLandsUnheard(t *testing.T, r *round) {
	leader, _ := r.pair(t, sandbox.Scheduler)
	var bindings atomic.Int32
	stall := sync.OnceFunc(func() { leader.proxy.StallWatches(blindness / 2) })
	defer leader.proxy.Inject(proxy.When(proxy.IsBinding, func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		stall()
		switch bindings.Add(1) {
		case 1:
			proxy.LoseReply(w, req, next)
		case 2:
			proxy.Drop(w, req, next)
		default:
			next.ServeHTTP(w, req)
		}
	}))()
	harness.Must(t, r.apply(t.Context(), workload{shape: steady, Name: "steady", Size: 1}))
	r.awaitReady(t, "steady", 2)
}

// bindingCannotBeConfirmed also refuses the scheduler's first reads of pods.
func bindingCannotBeConfirmed(t *testing.T, r *round) {
	var reads atomic.Int32
	defer r.programs[sandbox.Scheduler].inject(proxy.When(func(req *http.Request) bool {
		return req.Method == http.MethodGet && strings.Contains(req.URL.Path, "/pods/") && reads.Add(1) <= 2
	}, proxy.Forbid))()
	bindingLandsUnheard(t, r)
}

// evictionIsCutShort leaves marks on pods that were preempted on their way to a node.
func evictionIsCutShort(t *testing.T, r *round) {
	leader, standby := r.pair(t, sandbox.Scheduler)
	var binding atomic.Bool
	defer leader.proxy.Inject(proxy.When(isBindingOf("large"), proxy.Delay(func() time.Duration {
		binding.Store(true)
		return patience
	})))()
	harness.Must(t, r.apply(t.Context(), workload{shape: everything, Name: "large", Size: len(hosts)}))
	r.Eventually(t, "binding begins", func() error {
		if !binding.Load() {
			return errors.New("it has not")
		}
		return nil
	})
	// The first round of deletions is a dry run.
	var deletions atomic.Int32
	awaitRetries, _ := r.refuse(t, leader, func(req *http.Request) bool {
		return req.Method == http.MethodDelete && int(deletions.Add(1)) > len(hosts)
	}, 1)
	harness.Must(t, r.apply(t.Context(), workload{shape: urgent, Name: "urgent", Size: 1}))
	awaitRetries()
	r.handOver(t, leader, standby, time.Now())
}

// releaseIsHeldUp binds one worker of a gang that can do without it, keeps
// the scheduler from evicting it, and leaves room for the rest only in other racks.
func releaseIsHeldUp(t *testing.T, r *round) {
	leader, _ := r.pair(t, sandbox.Scheduler)
	var workers atomic.Int32
	_, allowBinding := r.refuse(t, leader, func(req *http.Request) bool {
		return proxy.IsBinding(req) && (!isBindingOf("flat-0-worker")(req) || workers.Add(1) > 1)
	}, 0)
	awaitEviction, allowEviction := r.refuse(t, leader, func(req *http.Request) bool { return req.Method == http.MethodDelete }, 1)
	defer allowEviction()
	harness.Must(t, r.apply(t.Context(), workload{shape: flat, Name: "flat", Size: 1}))
	awaitEviction()

	pods, bound := r.Kube.CoreV1().Pods(r.namespace), metav1.ListOptions{FieldSelector: "spec.nodeName!="}
	list, err := pods.List(t.Context(), bound)
	harness.Must(t, err)
	taken := hosts[slices.IndexFunc(hosts, func(node *corev1.Node) bool { return node.Name == list.Items[0].Spec.NodeName })]
	for _, node := range hosts {
		if node.Labels[fleet.RackLabel] == taken.Labels[fleet.RackLabel] {
			harness.Must(t, r.patchNode(t.Context(), node, `{"spec": {"unschedulable": true}}`))
			defer func() { harness.Must(t, r.patchNode(t.Context(), node, `{"spec": {"unschedulable": false}}`)) }()
		}
	}
	allowBinding()
	r.Consistently(t, "the rest of the gang waits", 5*time.Second, func() error {
		list, err := pods.List(t.Context(), bound)
		if err == nil && len(list.Items) > 1 {
			return fmt.Errorf("%d pods are bound", len(list.Items))
		}
		return err
	})
}

func isBindingOf(set string) func(*http.Request) bool {
	return func(r *http.Request) bool {
		return proxy.IsBinding(r) && strings.Contains(r.URL.Path, "/pods/"+set+"-")
	}
}

// podOutlivesItsClique holds the creation of a pod until its clique has been deleted and made again.
func podOutlivesItsClique(t *testing.T, r *round) {
	held, hold := context.WithCancel(t.Context())
	released, release := context.WithCancel(t.Context())
	defer release()
	defer r.programs[sandbox.Controller].inject(proxy.When(isPodCreation, func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		hold()
		<-released.Done()
		next.ServeHTTP(w, req)
	}))()
	harness.Must(t, r.apply(t.Context(), workload{shape: steady, Name: "steady", Size: 1}))
	<-held.Done()
	cliques := r.Coppice.GroveV1alpha1().PodCliques(r.namespace)
	harness.Must(t, cliques.Delete(t.Context(), "steady-0-worker", metav1.DeleteOptions{}))
	r.Eventually(t, "the clique is back", func() error {
		_, err := cliques.Get(t.Context(), "steady-0-worker", metav1.GetOptions{})
		return err
	})
	// The garbage collector would otherwise often win the race.
	collector, err := r.Dir.PID(sandbox.ControllerManager)
	harness.Must(t, err)
	harness.Must(t, syscall.Kill(collector, syscall.SIGSTOP))
	defer func() { harness.Must(t, syscall.Kill(collector, syscall.SIGCONT)) }()
	release()
	r.Eventually(t, "the new clique has acted", func() error {
		clique, err := cliques.Get(t.Context(), "steady-0-worker", metav1.GetOptions{})
		if err == nil && clique.Status.ObservedGeneration == nil {
			return errors.New("it has no status")
		}
		return err
	})
}

func isPodCreation(r *http.Request) bool {
	return proxy.IsWrite(r) && strings.HasSuffix(r.URL.Path, "/pods") && !r.URL.Query().Has("dryRun")
}

// breachEndsUntold leaves MinAvailableBreached true on a clique that has recovered, as a restart of the controller can.
func breachEndsUntold(t *testing.T, r *round) {
	harness.Must(t, r.apply(t.Context(), workload{shape: steady, Name: "steady", Size: 1}))
	harness.Must(t, r.await(t.Context(), "starting", func(s observer.Snapshot) []string { return observer.Unsettled(s, r.desiredSets()) }))
	pods := r.awaitReady(t, "steady", 2)
	r.Stage(t, &pods[0], fleet.Unready)
	r.Eventually(t, "the clique is breached", func() error {
		clique, err := r.dynamic.Resource(sets.GroupVersion().WithResource("podcliques")).Namespace(r.namespace).Get(t.Context(), "steady-0-worker", metav1.GetOptions{})
		if err == nil && observer.ConditionOf(clique, "MinAvailableBreached").Status != metav1.ConditionTrue {
			return errors.New("it is not")
		}
		return err
	})
	defer r.programs[sandbox.Controller].inject(proxy.When(func(req *http.Request) bool { return strings.HasSuffix(req.URL.Path, "/steady-0-worker/status") }, proxy.Fail))()
	r.Stage(t, &pods[0], fleet.Healthy)
	r.Consistently(t, "its pods outlive terminationDelay", 6*time.Second, func() error {
		_, err := r.Kube.CoreV1().Pods(r.namespace).Get(t.Context(), pods[1].Name, metav1.GetOptions{})
		return err
	})
}
