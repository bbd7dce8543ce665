package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	watchtools "k8s.io/client-go/tools/watch"

	"coppice.dev/coppice/internal/sandbox/chartserver"
	orkestrav1 "coppice.dev/coppice/pkg/apis/orkestra/v1alpha1"
	"coppice.dev/coppice/test/harness"
)

// installGroup times an ApplicationGroup from its create call until a watch shows it Ready.
func installGroup(ctx context.Context, cluster *harness.Cluster, namespace string, s stack) (time.Duration, error) {
	server, err := chartserver.Start(chartserver.Options{})
	if err != nil {
		return 0, err
	}
	defer server.Close()
	for _, release := range s.releases() {
		archive, err := s.archive(release.Name)
		if err != nil {
			return 0, err
		}
		if _, err := server.Publish(archive); err != nil {
			return 0, err
		}
	}
	groups := cluster.Coppice.OrkestraV1alpha1().ApplicationGroups()
	group := newGroup(namespace, server.RepositoryURL(), s)
	changes, err := groups.Watch(ctx, metav1.SingleObject(group.ObjectMeta))
	if err != nil {
		return 0, err
	}
	defer changes.Stop()

	began := time.Now()
	if _, err := groups.Create(ctx, group, metav1.CreateOptions{}); err != nil {
		return 0, err
	}
	if _, err := watchtools.UntilWithoutRetry(ctx, changes, groupIsReady); err != nil {
		return 0, fmt.Errorf("waiting for the group to be Ready: %w", err)
	}
	return time.Since(began), nil
}

func newGroup(namespace, repository string, s stack) *orkestrav1.ApplicationGroup {
	group := &orkestrav1.ApplicationGroup{ObjectMeta: metav1.ObjectMeta{Name: namespace}}
	// A finished group must not wake up during a later trial.
	group.Spec.Interval = &metav1.Duration{Duration: 24 * time.Hour}
	// Listed backwards, the order can only come from the dependencies.
	for _, release := range slices.Backward(s.releases()) {
		group.Spec.Applications = append(group.Spec.Applications, orkestrav1.Application{
			DAG: release,
			Spec: orkestrav1.ApplicationSpec{
				Chart:   orkestrav1.ChartRef{URL: repository, Name: release.Name, Version: s.version()},
				Release: orkestrav1.Release{TargetNamespace: namespace},
			},
		})
	}
	return group
}

func groupIsReady(event watch.Event) (bool, error) {
	group, ok := event.Object.(*orkestrav1.ApplicationGroup)
	if !ok {
		return false, fmt.Errorf("the watch failed: %v", event.Object)
	}
	ready := meta.FindStatusCondition(group.Status.Conditions, orkestrav1.ConditionReady)
	if ready != nil && ready.Status == metav1.ConditionFalse {
		return false, errors.New(ready.Reason + ": " + ready.Message)
	}
	return ready != nil && ready.Status == metav1.ConditionTrue, nil
}
