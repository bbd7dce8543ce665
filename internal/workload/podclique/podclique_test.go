package podclique

import (
	"errors"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/flowcontrol"

	"coppice.dev/coppice/internal/workload/roster"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
)

func TestOnlyACliqueThatWasPlacedIsBreached(t *testing.T) {
	clique := &grovev1.PodClique{Spec: grovev1.PodCliqueSpec{MinAvailable: new(int32(2))}}
	for _, step := range []struct {
		what     string
		replicas int32
		pods     roster.Counts
		want     string
	}{
		{"waiting for room", 3, roster.Counts{}, "False InsufficientScheduledPods"},
		{"starting", 3, roster.Counts{Bound: 2}, "False SufficientReadyPods"},
		{"a surplus pod crashes", 3, roster.Counts{Bound: 3, Unhealthy: 1}, "False SufficientReadyPods"},
		{"a needed pod crashes", 3, roster.Counts{Bound: 3, Unhealthy: 2}, "True InsufficientReadyPods"},
		{"replacements find no room", 3, roster.Counts{Bound: 1}, "True ScheduledReplicasBelowMinAvailable"},
		{"scaled below the minimum", 1, roster.Counts{Bound: 1}, "False SufficientReadyPods"},
		{"scaled to zero", 0, roster.Counts{}, "False ScaledToZero"},
		{"waiting for room again", 3, roster.Counts{}, "False InsufficientScheduledPods"},
	} {
		clique.Spec.Replicas = step.replicas
		view{clique: clique}.setConditions(&clique.Status, step.pods)
		condition := meta.FindStatusCondition(clique.Status.Conditions, grovev1.ConditionMinAvailableBreached)
		if got := string(condition.Status) + " " + condition.Reason; got != step.want {
			t.Errorf("%s: %s, want %s", step.what, got, step.want)
		}
	}
}

func TestAPodThatKeepsDyingBacksOff(t *testing.T) {
	c := &controller{losses: flowcontrol.NewBackOff(time.Minute, time.Hour)}
	clique := &grovev1.PodClique{Spec: grovev1.PodCliqueSpec{Replicas: 2}}
	pods := roster.Take(clique, []*roster.Pod{{Index: 0, State: roster.Lost}})
	now := time.Now()
	for i, want := range []struct {
		after  time.Duration
		create []int
	}{{0, []int{0, 1}}, {time.Second, []int{1}}, {2 * time.Minute, []int{0, 1}}} {
		step := c.nextStep(clique, pods, now.Add(want.after))
		if held := len(want.create) == 1; !slices.Equal(step.create, want.create) || (step.wait > 0) != held || (len(step.remove) == 0) != held {
			t.Errorf("loss %d: %+v, want to create %v", i, step, want.create)
		}
	}
}

func TestALostPodDoesNotVisitAllOthers(t *testing.T) {
	const lost = 1000
	c := &controller{losses: flowcontrol.NewBackOff(time.Minute, time.Hour), sweep: rate.Sometimes{Interval: time.Hour}}
	visits := 0
	c.losses.HasExpiredFunc = func(time.Time, time.Time, time.Duration) bool {
		visits++
		return false
	}
	for i := range lost {
		clique := &grovev1.PodClique{Spec: grovev1.PodCliqueSpec{Replicas: 1}}
		clique.UID = types.UID(strconv.Itoa(i))
		c.nextStep(clique, roster.Take(clique, []*roster.Pod{{State: roster.Lost}}), time.Now())
	}
	if visits > lost {
		t.Errorf("%d lost pods cost %d visits to their back-offs", lost, visits)
	}
}

func TestSlowStartStopsAtTheFirstFailingBatch(t *testing.T) {
	var calls atomic.Int32
	refused := errors.New("refused")
	err := slowStart(make([]int, 100), func(int) error {
		if calls.Add(1) > 3 {
			return refused
		}
		return nil
	})
	if !errors.Is(err, refused) || calls.Load() != 1+2+4 {
		t.Errorf("got %v after %d calls, want 7", err, calls.Load())
	}
}
