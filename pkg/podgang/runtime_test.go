package podgang_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	st "k8s.io/kubernetes/pkg/scheduler/testing"
	coscheduling "sigs.k8s.io/scheduler-plugins/apis/scheduling/v1alpha1"

	scheduling "coppice.dev/coppice/pkg/apis/scheduler/v1alpha1"
	"coppice.dev/coppice/pkg/podgang"
)

func runsFor(value string) *st.PodWrapper { return job().Annotation(podgang.AnnotationRuntime, value) }

func TestARunTimeIsADurationAboveZero(t *testing.T) {
	padded := " 1h30m\n"
	for value, want := range map[string]time.Duration{
		"90m": 90 * time.Minute, padded: 90 * time.Minute, "1.5h": 90 * time.Minute, "": 0, "0s": 0, "-1h": 0, "3600": 0, "2d": 0, "9999999h": 0,
	} {
		pod := runsFor(value).Obj()
		if key, inGang := podgang.NamedBy(pod); inGang {
			t.Errorf("%q alone makes the gang %s", value, key)
		}
		gang, err := podgang.FromPod(pod)
		mistake := new(podgang.KeyError)
		refused := errors.As(err, &mistake) && mistake.Key == podgang.AnnotationRuntime && strings.Contains(err.Error(), "such as 90m")
		if gang.Runtime != want || refused != (want == 0) {
			t.Errorf("%q: got %s, %v, want %s", value, gang.Runtime, err, want)
		}
	}
}

func TestAGangsRunTime(t *testing.T) {
	for name, test := range map[string]struct {
		own  string
		pods []*st.PodWrapper
		want time.Duration
	}{
		"none":                               {pods: []*st.PodWrapper{job()}},
		"the longest of its pods'":           {pods: []*st.PodWrapper{runsFor("1h"), runsFor("2h"), job()}, want: 2 * time.Hour},
		"its object's comes first":           {own: "1h", pods: []*st.PodWrapper{runsFor("2h")}, want: time.Hour},
		"a finished pod has no say":          {pods: []*st.PodWrapper{runsFor("1h"), runsFor("2h").Phase(corev1.PodSucceeded)}, want: time.Hour},
		"a bound pod's mistake stops nobody": {pods: []*st.PodWrapper{runsFor("1h"), runsFor("soon").Node("n")}, want: time.Hour},
	} {
		meta, pods := metav1.ObjectMeta{Name: "g"}, objects(test.pods)
		if test.own != "" {
			metav1.SetMetaDataAnnotation(&meta, podgang.AnnotationRuntime, test.own)
		}
		gang, err := podgang.FromPodGang(&scheduling.PodGang{ObjectMeta: meta, Spec: scheduling.PodGangSpec{PodGroups: []scheduling.PodGroup{{Name: "a"}}}}, pods)
		if err != nil || gang.Runtime != test.want {
			t.Errorf("%s, in a PodGang: got %+v, %v", name, gang, err)
		}
		if gang, err = podgang.FromPodGroup(&coscheduling.PodGroup{ObjectMeta: meta}, pods, rackOnly); err != nil || gang.Runtime != test.want {
			t.Errorf("%s, in a PodGroup: got %+v, %v", name, gang, err)
		}
	}
}
