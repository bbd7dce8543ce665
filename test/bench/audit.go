package main

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	watchtools "k8s.io/client-go/tools/watch"

	"coppice.dev/coppice/test/harness"
)

// audit checks a stack's order from its Deployments. One watch shows their changes
// in the order in which they were stored, so no clock is involved.
type audit struct {
	dependencies map[string][]string
	available    sets.Set[string]
}

func newAudit(s stack) *audit {
	a := &audit{dependencies: map[string][]string{}, available: sets.New[string]()}
	for _, release := range s.releases() {
		a.dependencies[release.Name] = release.Dependencies
	}
	return a
}

// startAudit returns once the watch is in place. The verdict comes when every
// Deployment is available, or at the first fault.
func startAudit(ctx context.Context, cluster *harness.Cluster, namespace string, s stack) (<-chan error, error) {
	changes, err := cluster.Kube.AppsV1().Deployments(namespace).Watch(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	verdict := make(chan error, 1)
	go func() {
		_, err := watchtools.UntilWithoutRetry(ctx, changes, newAudit(s).observe)
		verdict <- err
	}()
	return verdict, nil
}

func (a *audit) observe(event watch.Event) (done bool, err error) {
	deployment, ok := event.Object.(*appsv1.Deployment)
	if !ok {
		return false, fmt.Errorf("the watch of Deployments failed: %v", event.Object)
	}
	if event.Type == watch.Deleted || deployment.Generation > 1 {
		return false, fmt.Errorf("%s was deleted or changed after its install", deployment.Name)
	}
	for _, dependency := range a.dependencies[deployment.Name] {
		if !a.available.Has(dependency) {
			return false, fmt.Errorf("%s was created before %s was available", deployment.Name, dependency)
		}
	}
	if deployment.Status.AvailableReplicas > 0 {
		a.available.Insert(deployment.Name)
	}
	return len(a.available) == len(a.dependencies), nil
}

// verifyRecords checks that Helm has one revision of each release, and that it is deployed.
func verifyRecords(ctx context.Context, cluster *harness.Cluster, namespace string, s stack) error {
	records, err := cluster.Kube.CoreV1().Secrets(namespace).List(ctx, metav1.ListOptions{LabelSelector: "owner=helm"})
	if err != nil {
		return err
	}
	history := map[string][]string{}
	for _, record := range records.Items {
		name := record.Labels["name"]
		history[name] = append(history[name], record.Labels["version"]+" "+record.Labels["status"])
	}
	for _, release := range s.releases() {
		if got, want := history[release.Name], []string{"1 deployed"}; !slices.Equal(got, want) {
			return fmt.Errorf("%s has the revisions %q, want %q", release.Name, got, want)
		}
	}
	return nil
}
