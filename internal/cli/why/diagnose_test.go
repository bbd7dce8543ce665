package why

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	st "k8s.io/kubernetes/pkg/scheduler/testing"

	"coppice.dev/coppice/internal/cli/kube"
	"coppice.dev/coppice/internal/forecast"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
	schedulerv1 "coppice.dev/coppice/pkg/apis/scheduler/v1alpha1"
)

func TestDiagnose(t *testing.T) {
	now := time.Unix(1000, 0)
	pod := func(gang string, age time.Duration) *st.PodWrapper {
		return st.MakePod().Name(gang+"-x").Label(grovev1.LabelPodGang, gang).SchedulerName("coppice").CreationTimestamp(metav1.NewTime(now.Add(-age)))
	}
	told := func(pod *st.PodWrapper, message string) *corev1.Pod {
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Message: message}}
		return pod.Obj()
	}
	job := func(spec batchv1.JobSpec, refusal string, pods ...*corev1.Pod) facts {
		return factsOfOwner(kube.Job, &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: "j"}, Spec: spec}, pods, refusal)
	}
	of := func(pods ...*corev1.Pod) facts { return job(batchv1.JobSpec{}, "", pods...) }
	empty := func(phase schedulerv1.PodGangPhase) facts {
		return factsOfGang(&schedulerv1.PodGang{ObjectMeta: metav1.ObjectMeta{Name: "g"}, Status: schedulerv1.PodGangStatus{
			Phase: phase, Conditions: []metav1.Condition{{Type: "Scheduled", Status: metav1.ConditionFalse, Reason: "WaitingForPods"}},
		}}, nil)
	}

	for name, test := range map[string]struct {
		facts     facts
		scheduler liveness
		want      []string
	}{
		"a new pod has yet to be seen":               {of(pod("g", time.Second).Obj()), unknown, []string{"PodGang g NotSeenYet []"}},
		"long silence means no scheduler":            {of(pod("g", time.Minute).Obj()), unknown, []string{"PodGang g NoScheduler []"}},
		"unless its lease says that it is only busy": {of(pod("g", time.Minute).Obj()), running, []string{"PodGang g NotSeenYet []"}},
		"a dead scheduler's reason is out of date":   {of(told(pod("g", 0), "Fragmented: m")), stopped, []string{"PodGang g NoScheduler []"}},
		"Coppice may answer to another name":         {of(told(pod("g", 0).SchedulerName("kai"), "Fragmented: m")), running, []string{"PodGang g Fragmented []"}},
		"another scheduler's word is not ours":       {of(told(pod("g", 0).SchedulerName("kai"), "0/3 nodes: m")), running, []string{"PodGang g OtherScheduler []"}},
		"gangs that differ only in index are one finding": {
			of(told(pod("s-10", 0), "Fragmented: s-10-a needs 2"), told(pod("s-9", 0), "Fragmented: s-9-a needs 2"), told(pod("t-1", 0), "Fragmented: t-1-a needs 3")),
			running, []string{"PodGang s-9 Fragmented [s-10]", "PodGang t-1 Fragmented []"},
		},
		"a refusal explains missing pods": {
			job(batchv1.JobSpec{Parallelism: new(int32(2))}, "exceeded quota: q", told(pod("g", 0), "WaitingForPods: m")), running, []string{"Job j QuotaExceeded []"},
		},
		"a refusal that is past is forgotten": {job(batchv1.JobSpec{}, "exceeded quota: q", pod("g", 0).Node("n").Obj()), running, []string{"Pod g-x Starting []"}},
		"a suspended Job":                     {job(batchv1.JobSpec{Suspend: new(true)}, "old"), running, []string{"Job j Suspended []"}},
		"a PodGang with no pods":              {empty(schedulerv1.PodGangPending), running, []string{"PodGang g WaitingForPods []"}},
		"a PodGang that has ended":            {empty(schedulerv1.PodGangSucceeded), running, nil},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, f := range diagnose(test.facts, test.scheduler, now).Findings {
				got = append(got, fmt.Sprint(f.Subject, " ", f.Reason, " ", f.Alike))
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestASweepFindsThePodsOfAnotherProjectsJob(t *testing.T) {
	for version, want := range map[string]bool{"batch/v1": false, "batch.volcano.sh/v1alpha1": true} {
		pod := st.MakePod().Name("p").SchedulerName("coppice").Obj()
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: version, Kind: "Job", Name: "j", Controller: new(true)}}
		if got := survey([]*corev1.Pod{pod}, nil, nil).standsFor(pod, true); got != want {
			t.Errorf("a pod of a Job in %s stands for itself: %t", version, got)
		}
	}
}

func TestAPodThatTwoGangsListIsInTheOlder(t *testing.T) {
	listing := func(name string, created int64) *schedulerv1.PodGang {
		gang := &schedulerv1.PodGang{ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.Unix(created, 0)}}
		gang.Spec.PodGroups = []schedulerv1.PodGroup{{PodReferences: []schedulerv1.NamespacedName{{Name: "p"}}}}
		return gang
	}
	pod := st.MakePod().Name("p").Obj()
	if got := survey([]*corev1.Pod{pod}, []*schedulerv1.PodGang{listing("a", 2), listing("b", 1), listing("c", 3)}, nil).gangOf[pod]; got.Name != "b" {
		t.Errorf("it is in %s", got.Name)
	}
}

func TestNoRemedyAsksForAPriorityThatNoClassMayHave(t *testing.T) {
	for priority, want := range map[int32]Change{1000: Prioritize, 2_000_000_000: FreeRoom} {
		remedies := Remedies(forecast.Options{Outranked: true, Blockers: []*corev1.Pod{st.MakePod().Priority(priority).Obj()}})
		if got := remedies[len(remedies)-1].Change; got != want {
			t.Errorf("behind priority %d, the last remedy is %s, want %s", priority, got, want)
		}
	}
}
