package gang

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"k8s.io/utils/ptr"

	"coppice.dev/coppice/internal/scheduler/fragmentation"
	"coppice.dev/coppice/internal/scheduler/planner"
	"coppice.dev/coppice/pkg/client/clientset/versioned"
	"coppice.dev/coppice/pkg/plugins/topologypack"
	"coppice.dev/coppice/pkg/topology"
)

// Name is the plugin's name in a scheduler configuration.
const Name = "gang"

// permitTimeout is a last resort. Members wait only for the rest of their plan,
// which follows at once, and for their base gang to finish binding.
const permitTimeout = 2 * time.Minute

// Plugin binds gangs whole. All profiles share one.
type Plugin struct {
	packer  *topologypack.Plugin
	args    *Args
	handles []fwk.Handle
	queue   *queue
}

var (
	_ fwk.PostFilterPlugin  = &Plugin{}
	_ fwk.PermitPlugin      = &Plugin{}
	_ fwk.PreBindPlugin     = &Plugin{}
	_ fwk.EnqueueExtensions = &Plugin{}
)

// New returns a plugin, which does nothing until [Plugin.Attach] is called.
func New(packer *topologypack.Plugin) *Plugin { return &Plugin{packer: packer} }

// Factory adds the plugin to a profile.
func (p *Plugin) Factory(_ context.Context, obj runtime.Object, handle fwk.Handle) (fwk.Plugin, error) {
	if raw, ok := obj.(*runtime.Unknown); ok {
		args, err := decodeArgs(raw)
		if err != nil {
			return nil, err
		}
		if p.args != nil && *p.args != args {
			return nil, errors.New("args differ between profiles, which share one queue: give them in one profile only")
		}
		p.args = &args
	}
	p.handles = append(p.handles, handle)
	return p, nil
}

// Attach puts the gang queue in front of a scheduler that has been built from
// the profiles and not yet started. It returns once the gangs that exist have been read.
func (p *Plugin) Attach(ctx context.Context, sched *scheduler.Scheduler, profiles []config.KubeSchedulerProfile) error {
	for _, profile := range sched.Profiles {
		if err := checkProfile(profile); err != nil {
			return err
		}
	}
	if len(p.handles) == 0 {
		return nil
	}
	q := &queue{
		args: ptr.Deref(p.args, defaultArgs), lifetime: ctx, handle: p.handles[0], profiles: map[string]framework.Framework{},
		pods: sched.SchedulingQueue, cache: sched.Cache, plugin: p.packer,
		inbox: newInbox(sched.SchedulingQueue, p.handles[0].ProfileName()),
	}
	for _, handle := range p.handles {
		q.profiles[handle.ProfileName()] = sched.Profiles[handle.ProfileName()]
	}

	connection := rest.CopyConfig(q.handle.KubeConfig())
	connection.ContentType, connection.AcceptContentTypes = runtime.ContentTypeJSON, "" // custom resources have no protobuf
	client, err := versioned.NewForConfig(connection)
	if err != nil {
		return fmt.Errorf("making a client for gangs: %w", err)
	}
	if q.planner, err = planner.New(sched, q.handle); err != nil {
		return err
	}
	if q.side.planner, err = planner.NewSidePlanner(ctx, sched, profiles); err != nil {
		return err
	}
	if q.dir, err = newDirectory(ctx, q.handle, client); err != nil {
		return err
	}
	q.reporter, p.queue = newReporter(q.handle, client, q.dir), q
	levels := func() []topology.Level { return q.dir.levels("") }
	q.metrics = newMetrics(backlog{q.reporter}, fragmentation.NewCollector(sched.Cache, q.handle.SharedDRAManager(), levels))

	announcer := newAnnouncer(ctx, &q.reporter.burst)
	for name, profile := range q.profiles {
		sched.Profiles[name] = announcing{confirming{profile}, announcer}
	}
	sched.SchedulingQueue, sched.Cache = queueTap{sched.SchedulingQueue, q}, cacheTap{sched.Cache, q}
	sched.NextEntity = func(klog.Logger) (framework.QueuedEntityInfo, error) { return q.next(ctx) }
	requeue := sched.FailureHandler
	sched.FailureHandler = func(ctx context.Context, profile framework.Framework, info *framework.QueuedPodInfo, status *fwk.Status, nominating *fwk.NominatingInfo, start time.Time) {
		if isPlanned(info) {
			q.inbox.failed(info.Pod.UID, status)
			return
		}
		requeue(ctx, profile, info, status, nominating, start)
	}
	return nil
}

// checkProfile refuses a profile that would bind gangs without their guarantees.
func checkProfile(profile framework.Framework) error {
	plugins := profile.ListPlugins()
	type need struct {
		point, name string
		enabled     bool
	}
	needs := []need{
		{"preFilter", topologypack.Name, enabled(plugins.PreFilter, topologypack.Name)},
		{"filter", topologypack.Name, enabled(plugins.Filter, topologypack.Name)},
		{"postFilter", Name, enabled(plugins.PostFilter, Name)},
		{"preBind", Name, enabled(plugins.PreBind, Name)},
		{"permit", Name, enabled(plugins.Permit, Name)},
	}
	if !slices.ContainsFunc(needs, func(n need) bool { return n.enabled }) {
		return nil
	}
	for _, n := range needs {
		if !n.enabled {
			return fmt.Errorf("profile %s has %s disabled at %s: enable it there, or disable both %s and %s under multiPoint to schedule without gangs",
				profile.ProfileName(), n.name, n.point, Name, topologypack.Name)
		}
	}
	if enabled(plugins.PostFilter, names.DefaultPreemption) {
		return fmt.Errorf("profile %s enables %s, which would break gangs pod by pod: remove it, since %s preempts for all pods",
			profile.ProfileName(), names.DefaultPreemption, Name)
	}
	return nil
}

func enabled(set config.PluginSet, name string) bool {
	return slices.ContainsFunc(set.Enabled, func(plugin config.Plugin) bool { return plugin.Name == name })
}

// Name returns [Name].
func (p *Plugin) Name() string { return Name }

// PostFilter preempts for a pod in no gang. A member that gets here has failed
// its plan, and any preempting is for its whole gang to do.
func (p *Plugin) PostFilter(ctx context.Context, _ fwk.CycleState, pod *corev1.Pod, _ fwk.NodeToStatusReader) (*fwk.PostFilterResult, *fwk.Status) {
	if p.queue.tickets[pod.UID] != nil {
		return nil, fwk.NewStatus(fwk.UnschedulableAndUnresolvable)
	}
	return p.queue.preemptForLoner(ctx, pod)
}

// Permit makes a member wait until its plan is released.
func (p *Plugin) Permit(_ context.Context, state fwk.CycleState, pod *corev1.Pod, _ string) (*fwk.Status, time.Duration) {
	t := p.queue.tickets[pod.UID]
	if t == nil {
		return nil, 0
	}
	t.permitted = true
	if t.plan.barrier != nil {
		state.Write(barrierKey, t.plan.barrier)
	}
	return fwk.NewStatus(fwk.Wait), permitTimeout
}

// EventsToRegister returns no events: members do not wait in the pod queue.
func (p *Plugin) EventsToRegister(context.Context) ([]fwk.ClusterEventWithHint, error) {
	return nil, nil
}
