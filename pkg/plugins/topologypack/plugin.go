package topologypack

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	schedcache "k8s.io/kubernetes/pkg/scheduler/backend/cache"

	"coppice.dev/coppice/pkg/topology"
)

// Name is the plugin's name in a scheduler configuration.
const Name = "topologypack"

// Plugin plans gangs and holds their members to the plan. All profiles share one.
type Plugin struct {
	sched    *scheduler.Scheduler
	snapshot *schedcache.Snapshot
	mirror

	// The member whose cycle is next, and its node.
	directed types.UID
	node     string
}

var (
	_ fwk.PreFilterPlugin   = &Plugin{}
	_ fwk.FilterPlugin      = &Plugin{}
	_ fwk.SignPlugin        = &Plugin{}
	_ fwk.EnqueueExtensions = &Plugin{}
)

// New returns a plugin, which needs [Plugin.Attach] before it can plan.
func New() *Plugin {
	return &Plugin{mirror: mirror{cluster: topology.NewCluster(), names: sets.New[string](), selected: sets.New[string]()}}
}

// Factory adds the plugin to a profile.
func (p *Plugin) Factory(_ context.Context, _ runtime.Object, handle fwk.Handle) (fwk.Plugin, error) {
	snapshot, ok := handle.SnapshotSharedLister().(*schedcache.Snapshot)
	if !ok {
		return nil, fmt.Errorf("%s needs the scheduler's own snapshot, got %T", Name, handle.SnapshotSharedLister())
	}
	p.snapshot = snapshot
	return p, nil
}

// Attach gives the plugin the scheduler that it was built into.
func (p *Plugin) Attach(sched *scheduler.Scheduler) { p.sched = sched }

// Name returns [Name].
func (p *Plugin) Name() string { return Name }

// Direct holds the pod of the next cycle to a node. An empty UID frees the cycle.
func (p *Plugin) Direct(pod types.UID, node string) { p.directed, p.node = pod, node }

// PreFilter narrows a member's search to its planned node.
func (p *Plugin) PreFilter(_ context.Context, _ fwk.CycleState, pod *corev1.Pod, _ []fwk.NodeInfo) (*fwk.PreFilterResult, *fwk.Status) {
	if p.directed == "" || pod.UID != p.directed {
		return nil, fwk.NewStatus(fwk.Skip)
	}
	return &fwk.PreFilterResult{NodeNames: sets.New(p.node)}, nil
}

// PreFilterExtensions returns nil: the plan does not depend on a node's pods.
func (p *Plugin) PreFilterExtensions() fwk.PreFilterExtensions { return nil }

// Filter enforces the plan again, because a nominated node is tried without
// regard to what PreFilter returned.
func (p *Plugin) Filter(_ context.Context, _ fwk.CycleState, _ *corev1.Pod, info fwk.NodeInfo) *fwk.Status {
	if info.Node().Name != p.node {
		return fwk.NewStatus(fwk.UnschedulableAndUnresolvable, "node(s) were not the one planned for this pod")
	}
	return nil
}

// SignPod keeps batching on for pods in no gang. Members are handed to the
// scheduler unsigned.
func (p *Plugin) SignPod(context.Context, *corev1.Pod) ([]fwk.SignFragment, *fwk.Status) {
	return nil, nil
}

// EventsToRegister returns no events: members do not wait in the pod queue.
func (p *Plugin) EventsToRegister(context.Context) ([]fwk.ClusterEventWithHint, error) {
	return nil, nil
}
