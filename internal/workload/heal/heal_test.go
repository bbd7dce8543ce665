package heal

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
)

var judge = Judge{
	Delay: time.Minute,
	Now:   time.Unix(10_000, 0),
	Ended: func(clique *grovev1.PodClique) bool { return clique.Name == "ended" },
	Sound: func(clique *grovev1.PodClique) bool { return clique.Name == "sound" },
}

func since(status metav1.ConditionStatus, age time.Duration) []metav1.Condition {
	return []metav1.Condition{{Type: grovev1.ConditionMinAvailableBreached, Status: status, LastTransitionTime: metav1.NewTime(judge.Now.Add(-age))}}
}

func cliques(name string, status metav1.ConditionStatus, ages ...time.Duration) (all []*grovev1.PodClique) {
	for _, age := range ages {
		all = append(all, &grovev1.PodClique{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: grovev1.PodCliqueStatus{Conditions: since(status, age)}})
	}
	return all
}

func describe(v Verdict) string {
	if v.Culprit != nil {
		return v.Culprit.Name
	}
	return v.Wait.String()
}

func TestVerdicts(t *testing.T) {
	const yes, no, unknown = metav1.ConditionTrue, metav1.ConditionFalse, metav1.ConditionUnknown
	for name, c := range map[string]struct {
		standalone, members []*grovev1.PodClique
		group               []metav1.Condition
		replica, copy       string
	}{
		"never ran":                  {standalone: cliques("a", no, time.Hour), replica: "0s", copy: "0s"},
		"being updated":              {standalone: cliques("a", unknown, time.Hour), replica: "0s", copy: "0s"},
		"ended by itself":            {standalone: cliques("ended", yes, time.Hour), members: cliques("ended", yes, time.Hour), replica: "0s", copy: "0s"},
		"the earliest breach counts": {standalone: cliques("a", yes, time.Second, 51*time.Second, 0), replica: "10s", copy: "0s"},
		"a rounded time is no haste": {standalone: cliques("a", yes, time.Minute), replica: "1s", copy: "0s"},
		"a standalone clique":        {standalone: cliques("a", yes, 0, time.Hour), replica: "a", copy: "0s"},
		"a copy of a sound group":    {members: cliques("m", yes, time.Hour), group: since(no, time.Hour), replica: "0s", copy: "m"},
		"a copy of a rolling group":  {members: cliques("m", yes, time.Hour), group: since(unknown, 0), replica: "0s", copy: "m"},
		"a group has its own delay":  {members: cliques("m", yes, time.Hour), group: since(yes, 31*time.Second), replica: "30s", copy: "0s"},
		"a group":                    {members: cliques("m", yes, time.Hour), group: since(yes, time.Hour), replica: "m", copy: "0s"},
		"recovered, and not said so": {standalone: cliques("sound", yes, time.Hour), members: cliques("sound", yes, time.Hour), replica: "0s", copy: "0s"},
		"a group that has, likewise": {members: append(cliques("sound", no, 0), cliques("m", yes, time.Hour)...), group: since(yes, time.Hour), replica: "0s", copy: "0s"},
		"a group just recreated":     {members: cliques("m", no, 0), group: since(yes, time.Hour), replica: "0s", copy: "0s"},
	} {
		group := &grovev1.PodCliqueScalingGroup{Status: grovev1.PodCliqueScalingGroupStatus{Conditions: c.group}}
		group.Spec.Replicas, group.Spec.CliqueNames = 2, []string{"only"}
		replica := judge.Replica(c.standalone, []*grovev1.PodCliqueScalingGroup{group}, func(*grovev1.PodCliqueScalingGroup) []*grovev1.PodClique { return c.members })
		if got := [2]string{describe(replica), describe(judge.Copy(group, c.members))}; got != [2]string{c.replica, c.copy} {
			t.Errorf("%s: got %v, want %s and %s", name, got, c.replica, c.copy)
		}
	}
}
