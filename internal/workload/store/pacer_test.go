package store

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/types"
)

func TestPacerHoldsLongerInABusySet(t *testing.T) {
	var pacer Pacer
	now := time.Unix(0, 0)
	object := func(i int) types.NamespacedName { return types.NamespacedName{Name: fmt.Sprint(i)} }
	for i := range 101 {
		pacer.hold(object(i), "busy", now)
	}
	pacer.Release(object(100)) // Those that have arrived still count.
	got := []time.Duration{
		pacer.hold(object(0), "busy", now.Add(time.Second)),
		pacer.hold(object(0), "busy", now.Add(time.Hour)),
		pacer.hold(object(-1), "calm", now),
	}
	if diff := cmp.Diff([]time.Duration{5 * time.Second, 0, time.Second}, got); diff != "" {
		t.Errorf("holds (-want +got):\n%s", diff)
	}
	for i := -1; i <= 100; i++ {
		pacer.Release(object(i))
	}
	if len(pacer.waiting)+len(pacer.rushes) > 0 {
		t.Errorf("left behind %v and %v", pacer.waiting, pacer.rushes)
	}
}
