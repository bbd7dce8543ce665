package podclique

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/flowcontrol"

	"coppice.dev/coppice/internal/expand"
	"coppice.dev/coppice/internal/report"
	"coppice.dev/coppice/internal/roster"
	"coppice.dev/coppice/internal/store"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
	"coppice.dev/coppice/pkg/operator"
)

type controller struct {
	*store.Store
	pacer report.Pacer
	names podNames
	// losses slows the replacement of pods that are killed again and again, as by
	// a kubelet that rejects them.
	losses *flowcontrol.Backoff
}

// New returns the operator.
func New(s *store.Store, options operator.Options) operator.Runner {
	c := &controller{Store: s, losses: flowcontrol.NewBackOff(time.Second, time.Minute)}
	o := operator.New(options, c.reconcile)
	enqueue := func(namespace, name string) { o.Enqueue(types.NamespacedName{Namespace: namespace, Name: name}) }

	operator.Watch(o, s.Cliques.Informer, func(before, after *grovev1.PodClique) {
		switch {
		case after == nil:
			enqueue(before.Namespace, before.Name)
		// Reacting to our own report of an error would defeat the back-off.
		case store.SpecChanged(before, after) || !equality.Semantic.DeepEqual(before.Labels, after.Labels):
			enqueue(after.Namespace, after.Name)
		}
	})
	operator.WatchEach(o, s.Pods.Informer, func(pod *roster.Pod) { enqueue(pod.Namespace, pod.Clique) })
	store.WatchBlueprints(s, o, func(set types.NamespacedName, _ int) {
		for _, clique := range s.Cliques.Find(store.InSet(set.Namespace, set.Name)) {
			enqueue(clique.Namespace, clique.Name)
		}
	})
	return o
}

func (c *controller) reconcile(ctx context.Context, key types.NamespacedName) (operator.Result, error) {
	clique := c.Cliques.Get(key.Namespace, key.Name)
	if clique == nil || clique.DeletionTimestamp != nil {
		c.pacer.Release(key)
		c.names.forget(key)
		return operator.Result{}, nil
	}
	blueprint := c.Blueprint(key.Namespace, clique.Labels[grovev1.LabelPartOf])

	now := time.Now()
	pods := c.Pods.Roster(clique)
	step := c.nextStep(clique, pods, now)
	err := c.take(ctx, key, clique, step)
	if err == nil && len(step.create)+len(step.remove) > 0 {
		// The runtime calls again once the cache shows the new pods.
		return operator.Result{}, nil
	}

	result, statusErr := c.writeStatus(ctx, key, clique, status(clique, blueprint, pods.Census(), err, now), now)
	if step.wait > 0 && (result.RequeueAfter == 0 || step.wait < result.RequeueAfter) {
		result.RequeueAfter = step.wait
	}
	return result, errors.Join(err, statusErr)
}

func (c *controller) writeStatus(ctx context.Context, key types.NamespacedName, clique *grovev1.PodClique, s grovev1.PodCliqueStatus, now time.Time) (operator.Result, error) {
	updated := *clique
	updated.Status = s
	// The gang controller waits for either all pods or news of a failure.
	newlyFailing := len(s.LastErrors) > len(clique.Status.LastErrors)
	return c.pacer.Publish(report.Update{
		Object:  key,
		Set:     clique.Labels[grovev1.LabelPartOf],
		Changed: !equality.Semantic.DeepEqual(clique.Status, s),
		Interim: s.ReadyReplicas < clique.Spec.Replicas && !newlyFailing,
		Write:   func() error { return c.Cliques.UpdateStatus(ctx, &updated) },
	}, now)
}

// take deletes and creates the pods that a step calls for.
func (c *controller) take(ctx context.Context, key types.NamespacedName, clique *grovev1.PodClique, s step) error {
	removeErr := slowStart(s.remove, func(pod *roster.Pod) error { return c.Pods.Delete(ctx, pod) })
	names := c.names.reserve(key, s.create)
	createErr := slowStart(s.create, func(index int) error {
		pod := expand.Pod(clique, index)
		pod.Name = names[index]
		err := c.Pods.Create(ctx, pod)
		c.names.settle(key, index, err)
		return err
	})
	return errors.Join(removeErr, createErr)
}
