package topologypack

import (
	"context"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"coppice.dev/coppice/internal/devices"
	"coppice.dev/coppice/pkg/placement"
	"coppice.dev/coppice/pkg/topology"
)

// judge puts a plan to the real filters. Each pod that passes is assumed in the
// snapshot, as in Kubernetes' own gang cycle, so that the next pod's filters
// see it. Nothing reaches the scheduler's cache or the API server.
type judge struct {
	*Planner
	ctx     context.Context // A judge lives for one call of Plan.
	avoid   sets.Set[string]
	members map[string]*member
	placed  []trialPod
	trial   *devices.Trial
	vacated map[types.UID]fwk.PodInfo

	// asked keeps the latest pod's PreFilter results until the snapshot changes,
	// since the search usually goes on to ask about the same pod elsewhere.
	asked *question
}

var _ placement.Filters = &judge{}

type member struct {
	pod     *corev1.Pod
	profile framework.Framework
	shape   *shape
	// info is the pod as the filters see it: without its devices, which the judge allocates itself.
	info          *framework.PodInfo
	request       topology.Resources
	claims        []*resourceapi.ResourceClaim
	computeDomain string
}

type trialPod struct {
	*member
	assumed *corev1.Pod
	state   fwk.CycleState
	release func() // its devices
}

// question is a pod that has been through PreFilter.
type question struct {
	pod       *corev1.Pod
	screening bool
	profile   framework.Framework
	state     fwk.CycleState
	nodes     *fwk.PreFilterResult
	status    *fwk.Status
}

func (p *Planner) newJudge(ctx context.Context, pods []*corev1.Pod, avoid sets.Set[string]) *judge {
	j := &judge{Planner: p, ctx: ctx, avoid: avoid, members: make(map[string]*member, len(pods)), trial: p.devices.Trial(), vacated: map[types.UID]fwk.PodInfo{}}
	j.sortIntoShapes(pods)
	return j
}

// ask runs PreFilter, and has the filters named in skip left out afterwards.
func (j *judge) ask(profile framework.Framework, pod *corev1.Pod, skip ...string) *question {
	q := &question{pod: pod, profile: profile, state: framework.NewCycleState()}
	q.nodes, q.status, _ = profile.RunPreFilterPlugins(j.ctx, q.state, pod)
	q.state.GetSkipFilterPlugins().Insert(skip...)
	return q
}

// refusal returns why the filters refuse a node, or "".
func (j *judge) refusal(q *question, node string, filter func(context.Context, fwk.CycleState, *corev1.Pod, fwk.NodeInfo) *fwk.Status) string {
	status := q.status
	if status.IsSuccess() {
		info, err := j.snapshot.Get(node)
		if err != nil {
			return "node(s) were gone"
		}
		status = filter(j.ctx, q.state, q.pod, info)
	}
	switch {
	case !status.IsSuccess():
		return reasonOf(status)
	case !q.nodes.AllNodes() && !q.nodes.NodeNames.Has(node):
		return "node(s) were ruled out by name"
	default:
		return ""
	}
}

func reasonOf(status *fwk.Status) string {
	if i := slices.IndexFunc(status.Reasons(), func(reason string) bool { return reason != "" }); i >= 0 {
		return status.Reasons()[i]
	}
	return "node(s) were refused by " + status.Plugin()
}

// refuser returns a class's verdicts. They are cached across plans, so the
// filters that look at a node's pods are left out.
func (j *judge) refuser(profile framework.Framework, probe *corev1.Pod) func(node string) string {
	j = &judge{Planner: j.Planner, ctx: j.ctx} // the cache should not keep the gang's pods alive
	q := sync.OnceValue(func() *question {
		return j.ask(profile, probe, names.NodeResourcesFit, names.InterPodAffinity, names.PodTopologySpread)
	})
	return func(node string) string { return j.refusal(q(), node, profile.RunFilterPlugins) }
}

func (j *judge) judge(m *member, node string, screening bool, skip ...string) string {
	if j.avoid.Has(node) {
		return "node(s) failed this gang a moment ago"
	}
	if j.asked == nil || j.asked.pod != m.info.Pod || j.asked.screening != screening {
		j.asked = j.ask(m.profile, m.info.Pod, skip...)
		j.asked.screening = screening
	}
	return j.refusal(j.asked, node, m.profile.RunFilterPluginsWithNominatedPods)
}

// allocate gives a member its devices on a node.
func (j *judge) allocate(m *member, node string) (release func(), refusal string) {
	info, err := j.snapshot.Get(node)
	if err != nil || m.info.Pod == m.pod {
		return func() {}, ""
	}
	return j.trial.Place(j.ctx, m.pod, m.claims, m.request, info.Node())
}

// Screen leaves out the filters that other members could bring round.
func (j *judge) Screen(pod, node string) string {
	m, skip := j.members[pod], []string{names.PodTopologySpread}
	if m.shape.follows {
		skip = append(skip, names.InterPodAffinity)
	}
	if refusal := j.judge(m, node, true, skip...); refusal != "" {
		return refusal
	}
	release, refusal := j.allocate(m, node)
	if refusal == "" {
		release()
	}
	return refusal
}

func (j *judge) Place(pod, node string) string {
	m := j.members[pod]
	if refusal := j.judge(m, node, false); refusal != "" {
		return refusal
	}
	release, refusal := j.allocate(m, node)
	if refusal != "" {
		return refusal
	}
	assumed, info := *m.info.Pod, *m.info
	assumed.Spec.NodeName, info.Pod = node, &assumed
	if err := j.snapshot.AssumePod(&info); err != nil {
		release()
		return err.Error()
	}
	trial := trialPod{m, &assumed, j.asked.state, release}
	j.placed, j.asked = append(j.placed, trial), nil
	if m.shape.reserves && j.mayReserve {
		if status := m.profile.RunReservePluginsReserve(j.ctx, trial.state, trial.assumed, node); !status.IsSuccess() {
			j.Undo()
			return reasonOf(status)
		}
	}
	return ""
}

func (j *judge) Undo() {
	last := len(j.placed) - 1
	trial := j.placed[last]
	j.placed, j.asked = j.placed[:last], nil
	trial.release()
	if trial.shape.reserves && j.mayReserve {
		trial.profile.RunReservePluginsUnreserve(j.ctx, trial.state, trial.assumed, trial.assumed.Spec.NodeName)
	}
	if err := j.snapshot.ForgetPod(klog.FromContext(j.ctx), trial.assumed); err != nil {
		utilruntime.HandleErrorWithContext(j.ctx, err, "Could not take a trial pod out of the snapshot", "pod", klog.KObj(trial.assumed))
	}
}

// vacate takes a resident out of the snapshot, or puts it back.
func (j *judge) vacate(pod *corev1.Pod, gone bool) {
	j.trial.Vacate(pod, gone)
	found, _ := j.snapshot.Get(pod.Spec.NodeName)
	node, ok := found.(*framework.NodeInfo)
	if !ok {
		return
	}
	// The cache must not see this as a change.
	defer func(generation int64) { node.Generation, j.asked = generation, nil }(node.Generation)
	if !gone {
		if info := j.vacated[pod.UID]; info != nil {
			node.AddPodInfo(info)
			delete(j.vacated, pod.UID)
		}
		return
	}
	if i := slices.IndexFunc(node.Pods, func(info fwk.PodInfo) bool { return info.GetPod().UID == pod.UID }); i >= 0 {
		if info := node.Pods[i]; node.RemovePod(klog.FromContext(j.ctx), info.GetPod()) == nil {
			j.vacated[pod.UID] = info
		}
	}
}
