package sets

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"coppice.dev/coppice/internal/sandbox/fleet"
	"coppice.dev/coppice/internal/workload/settest"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
	"coppice.dev/coppice/test/bench/meter"
	"coppice.dev/coppice/test/harness"
)

const (
	namespace      = metav1.NamespaceDefault
	setName        = "bench"
	podsPerReplica = 2

	progressInterval = 15 * time.Second
	// stallTimeout is how long the set's status may stay as it is.
	stallTimeout = 5 * time.Minute
)

// trial measures one set on one cluster.
type trial struct {
	out        io.Writer
	replicas   int
	cpuProfile string
	profileFor time.Duration

	cluster *harness.Cluster
	result  result
}

// result is what a trial found.
type result struct {
	// elapsed runs from the set's creation until it reports every replica available.
	elapsed time.Duration
	// deployment is the cost of getting there, and changes that of all podChanges.
	deployment, changes cost
	peakBytes           uint64
	// memory is read once the set is available.
	memory meter.Memory
	// storedBytes is the size of the set as JSON, with its status and managedFields.
	storedBytes int
}

func (t *trial) pods() int { return t.replicas * podsPerReplica }

// prepare registers a rack more than the pods need, at one GPU each.
func (t *trial) prepare(ctx context.Context) error {
	grid := fleet.Grid{HostsPerRack: 16, RacksPerBlock: 8}
	return fleet.Create(ctx, t.cluster.Kube, grid.Nodes(t.pods()/fleet.GPUsPerHost+grid.HostsPerRack))
}

// deploy creates the set and sees it through.
func (t *trial) deploy(ctx context.Context) (err error) {
	t.result.deployment, err = t.measure(ctx, func() error {
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error {
			return t.saveProfile(ctx, t.cpuProfile, fmt.Sprintf("profile?seconds=%.0f", max(1, t.profileFor.Seconds())))
		})
		group.Go(func() error { return t.createSet(ctx) })
		return group.Wait()
	})
	if err != nil {
		return err
	}
	if t.result.memory, err = meter.ReadMemory(ctx, t.cluster); err != nil {
		return err
	}
	t.result.peakBytes = t.result.memory.PeakBytes
	if err := t.verifyBound(ctx); err != nil {
		return err
	}
	t.say("all %d pods were bound and ready in %.1fs, for %.2fs of CPU and %.1f MiB", t.pods(),
		t.result.elapsed.Seconds(), t.result.deployment.cpu.Seconds(), meter.MiB(t.result.peakBytes))

	set, err := t.cluster.Coppice.GroveV1alpha1().PodCliqueSets(namespace).Get(ctx, setName, metav1.GetOptions{})
	if err != nil {
		return err
	}
	stored, err := json.Marshal(set)
	t.result.storedBytes = len(stored)
	return err
}

func (t *trial) createSet(ctx context.Context) error {
	set := settest.Set(setName, settest.Clique("worker", podsPerReplica).GPUs(1)).Replicas(int32(t.replicas)).Pack(grovev1.TopologyDomainRack).Build()
	set.Namespace, set.UID = namespace, ""
	began := time.Now()
	if _, err := t.cluster.Coppice.GroveV1alpha1().PodCliqueSets(namespace).Create(ctx, set, metav1.CreateOptions{}); err != nil {
		return err
	}
	err := t.awaitAvailable(ctx, t.replicas)
	t.result.elapsed = time.Since(began)
	return err
}

// awaitAvailable waits until the set reports exactly so many available replicas.
func (t *trial) awaitAvailable(ctx context.Context, want int) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stalled := time.AfterFunc(stallTimeout, func() { cancel(errors.New("its status has stopped changing")) })
	defer stalled.Stop()

	source := cache.NewListWatchFromClient(t.cluster.Coppice.GroveV1alpha1().RESTClient(), "podcliquesets", namespace, fields.Everything())
	said := time.Now()
	_, err := watchtools.UntilWithSync(ctx, source, &grovev1.PodCliqueSet{}, nil, func(event watch.Event) (bool, error) {
		stalled.Reset(stallTimeout)
		available := int(event.Object.(*grovev1.PodCliqueSet).Status.AvailableReplicas)
		if time.Since(said) > progressInterval {
			t.say("%d available", available)
			said = time.Now()
		}
		return available == want, nil
	})
	if err != nil {
		return fmt.Errorf("waiting for the set to have %d replicas available: %w", want, cmp.Or(context.Cause(ctx), err))
	}
	return nil
}

// verifyBound does not take the controller's word for it.
func (t *trial) verifyBound(ctx context.Context) error {
	pods, err := t.cluster.Kube.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	if len(pods.Items) != t.pods() {
		return fmt.Errorf("there are %d pods, not %d", len(pods.Items), t.pods())
	}
	for i := range pods.Items {
		if pod := &pods.Items[i]; pod.Spec.NodeName == "" {
			return fmt.Errorf("the set is available, but pod %s is not bound", pod.Name)
		}
	}
	return nil
}

func (t *trial) say(format string, args ...any) {
	fmt.Fprintf(t.out, "%d replicas: %s\n", t.replicas, fmt.Sprintf(format, args...))
}
