package main

import (
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// A group that ignored its dependencies would have the best time of all.
func TestAudit(t *testing.T) {
	event := func(kind watch.EventType, name string, generation int64, available int32) watch.Event {
		return watch.Event{Type: kind, Object: &appsv1.Deployment{
			ObjectMeta: metav1.ObjectMeta{Name: name, Generation: generation},
			Status:     appsv1.DeploymentStatus{AvailableReplicas: available},
		}}
	}
	created := func(name string) watch.Event { return event(watch.Added, name, 1, 0) }
	available := func(name string) watch.Event { return event(watch.Modified, name, 1, 1) }
	for name, test := range map[string]struct {
		stack  stack
		events []watch.Event
		done   bool
		fault  string
	}{
		"a chain in order":        {stack: chain(2), events: []watch.Event{created("chain-0"), available("chain-0"), created("chain-1"), available("chain-1")}, done: true},
		"a wide group, any order": {stack: sideBySide(2), events: []watch.Event{created("wide-1"), created("wide-0"), available("wide-0"), available("wide-1")}, done: true},
		"one is not available":    {stack: chain(2), events: []watch.Event{created("chain-0"), available("chain-0"), created("chain-1")}},
		"a dependent is early":    {stack: chain(2), events: []watch.Event{created("chain-0"), created("chain-1")}, fault: "before chain-0 was available"},
		"one is removed":          {stack: chain(2), events: []watch.Event{created("chain-0"), event(watch.Deleted, "chain-0", 1, 0)}, fault: "deleted or changed"},
		"one is changed":          {stack: chain(2), events: []watch.Event{created("chain-0"), event(watch.Modified, "chain-0", 2, 0)}, fault: "deleted or changed"},
	} {
		t.Run(name, func(t *testing.T) {
			changes := newAudit(test.stack)
			var done bool
			var err error
			for _, event := range test.events {
				if done, err = changes.observe(event); done || err != nil {
					break
				}
			}
			if done != test.done || (err == nil) != (test.fault == "") || err != nil && !strings.Contains(err.Error(), test.fault) {
				t.Errorf("got %t and %v, want %t and an error with %q", done, err, test.done, test.fault)
			}
		})
	}
}
