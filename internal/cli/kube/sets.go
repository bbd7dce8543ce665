package kube

import (
	"context"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
	schedulerv1 "coppice.dev/coppice/pkg/apis/scheduler/v1alpha1"
)

// Family is a set and all that was made from it.
type Family struct {
	Set     *grovev1.PodCliqueSet
	Groups  []*grovev1.PodCliqueScalingGroup
	Cliques []*grovev1.PodClique
	Gangs   []*schedulerv1.PodGang
	Pods    []*corev1.Pod
}

// Families reads the named set, or all if name is empty, in five requests.
func (c *Client) Families(ctx context.Context, namespace, name string) ([]*Family, error) {
	sets, err := c.sets(ctx, namespace, name)
	if err != nil || len(sets) == 0 {
		return nil, err
	}
	var families []*Family
	byName := map[types.NamespacedName]*Family{}
	for _, set := range sets {
		family := &Family{Set: set}
		families, byName[types.NamespacedName{Namespace: set.Namespace, Name: set.Name}] = append(families, family), family
	}
	selector := labels.Set{grovev1.LabelManagedBy: grovev1.ManagedBy}
	if name != "" {
		selector[grovev1.LabelPartOf] = name
	}
	options, grove := metav1.ListOptions{LabelSelector: selector.String()}, c.Coppice.GroveV1alpha1()

	var reading errgroup.Group
	reading.Go(func() error {
		list, err := grove.PodCliqueScalingGroups(namespace).List(ctx, options)
		adopt(byName, Pointers(list.Items), func(f *Family) *[]*grovev1.PodCliqueScalingGroup { return &f.Groups })
		return err
	})
	reading.Go(func() error {
		list, err := grove.PodCliques(namespace).List(ctx, options)
		adopt(byName, Pointers(list.Items), func(f *Family) *[]*grovev1.PodClique { return &f.Cliques })
		return err
	})
	reading.Go(func() error {
		list, err := c.Coppice.SchedulerV1alpha1().PodGangs(namespace).List(ctx, options)
		adopt(byName, Pointers(list.Items), func(f *Family) *[]*schedulerv1.PodGang { return &f.Gangs })
		return err
	})
	reading.Go(func() error {
		list, err := c.Kube.CoreV1().Pods(namespace).List(ctx, options)
		adopt(byName, Pointers(list.Items), func(f *Family) *[]*corev1.Pod { return &f.Pods })
		return err
	})
	return families, reading.Wait()
}

func (c *Client) sets(ctx context.Context, namespace, name string) ([]*grovev1.PodCliqueSet, error) {
	client := c.Coppice.GroveV1alpha1().PodCliqueSets(namespace)
	if name != "" {
		set, err := client.Get(ctx, name, metav1.GetOptions{})
		return []*grovev1.PodCliqueSet{set}, err
	}
	list, err := client.List(ctx, metav1.ListOptions{})
	return Pointers(list.Items), Installed(err)
}

func adopt[T metav1.Object](families map[types.NamespacedName]*Family, children []T, list func(*Family) *[]T) {
	for _, child := range children {
		if family := families[types.NamespacedName{Namespace: child.GetNamespace(), Name: child.GetLabels()[grovev1.LabelPartOf]}]; family != nil {
			*list(family) = append(*list(family), child)
		}
	}
}
