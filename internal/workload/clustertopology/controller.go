package clustertopology

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"coppice.dev/coppice/internal/manager/operator"
	"coppice.dev/coppice/internal/workload/store"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
	groveclient "coppice.dev/coppice/pkg/client/clientset/versioned/typed/grove/v1alpha1"
)

type controller struct {
	cache   store.Cache[*grovev1.ClusterTopology]
	client  groveclient.ClusterTopologyInterface
	levels  []grovev1.TopologyLevel
	written chan struct{}
	// starting is true until the cache first matches the configuration.
	starting bool
}

// New returns the controller, and a channel that it closes once the cached object
// matches levels. No levels means that topology is off.
func New(s *store.Store, client groveclient.ClusterTopologyInterface, levels []grovev1.TopologyLevel) (operator.Runner, <-chan struct{}) {
	c := &controller{cache: s.Topologies, client: client, written: make(chan struct{}), starting: true}
	c.levels = grovev1.BroadestFirst(levels)

	subject := operator.Subject{Kind: grovev1.SchemeGroupVersion.WithKind("ClusterTopology"), Store: s.Topologies.Informer.GetStore()}
	o := operator.New(operator.Options{Name: "clustertopology", Workers: 1, Subject: subject}, c.reconcile)
	operator.Watch(o, s.Topologies.Informer, func(_, _ *grovev1.ClusterTopology) { o.Enqueue(grovev1.ClusterTopologyName) })
	o.Enqueue(grovev1.ClusterTopologyName)
	return o, c.written
}

func (c *controller) reconcile(ctx context.Context, name string) (operator.Result, error) {
	have, wanted := c.cache.Get("", name), len(c.levels) > 0
	var written *grovev1.ClusterTopology
	var err error
	switch {
	case have == nil && wanted:
		written, err = c.client.Create(ctx, &grovev1.ClusterTopology{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{grovev1.LabelManagedBy: grovev1.ManagedBy}},
			Spec:       grovev1.ClusterTopologySpec{Levels: c.levels},
		}, metav1.CreateOptions{FieldManager: store.FieldManager})
	case !c.starting:
	case have != nil && !wanted && have.DeletionTimestamp == nil:
		err = c.client.Delete(ctx, name, metav1.DeleteOptions{})
	case wanted && !slices.Equal(have.Spec.Levels, c.levels):
		have = have.DeepCopy()
		have.Spec.Levels = c.levels
		written, err = c.client.Update(ctx, have, metav1.UpdateOptions{FieldManager: store.FieldManager})
	default:
		c.starting = false
		close(c.written)
	}
	if err != nil {
		return operator.Result{}, fmt.Errorf("write ClusterTopology %s: %w", name, err)
	}
	if written != nil {
		operator.ExpectWrite(ctx, c.cache.Informer.GetStore(), written)
	}
	return operator.Result{}, nil
}
