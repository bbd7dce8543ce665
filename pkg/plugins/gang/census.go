package gang

import (
	"cmp"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	corehelpers "k8s.io/component-helpers/scheduling/corev1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"

	"coppice.dev/coppice/internal/scheduler/placement"
	"coppice.dev/coppice/pkg/podgang"
	"coppice.dev/coppice/pkg/topology"
)

const (
	// A pod this long past its grace period is stuck, and its room is not counted on.
	overdue         = time.Minute
	maxGraceSeconds = 24 * 60 * 60
)

// census describes the pods on nodes for the planner, which knows them by UID.
type census struct {
	placement.Occupancy
	q       *queue
	pods    map[string]*corev1.Pod
	leaving []*corev1.Pod
	budgets map[string][]budget // by namespace
}

type budget struct {
	*policyv1.PodDisruptionBudget
	selector labels.Selector
}

func (q *queue) newCensus() *census {
	return &census{q: q, pods: map[string]*corev1.Pod{}, budgets: map[string][]budget{}, Occupancy: placement.Occupancy{Budgets: map[string]int{}}}
}

func (c *census) resident(pod *corev1.Pod, request topology.Resources) placement.Resident {
	c.pods[string(pod.UID)] = pod
	return placement.Resident{Name: string(pod.UID), Node: pod.Spec.NodeName, Request: request}
}

func (c *census) podsOf(uids []string) []*corev1.Pod {
	pods := make([]*corev1.Pod, len(uids))
	for i, uid := range uids {
		pods[i] = c.pods[uid]
	}
	return pods
}

// below takes a census of what a gang or pod of this priority may preempt.
func (q *queue) below(priority int32) *census {
	q.pruneDoomed()
	c := q.newCensus()
	members := map[podgang.Key][]placement.Resident{}
	var gangs []podgang.Key
	for pod, request := range q.planner.Residents(q.dir.exists) {
		// The informer is ahead of the scheduler's cache.
		latest := q.dir.current(pod)
		if latest == nil || latest.DeletionTimestamp != nil || q.doomed[pod.UID] != nil {
			if latest == nil || latest.DeletionTimestamp == nil || time.Since(latest.DeletionTimestamp.Time) < overdue {
				c.Leaving, c.leaving = append(c.Leaving, c.resident(pod, request)), append(c.leaving, pod)
			}
			continue
		}
		if corehelpers.PodPriority(pod) >= priority {
			continue
		}
		resident := c.resident(pod, request)
		resident.Budgets = c.budgetsOf(latest)
		key, ok := q.dir.gangOf(latest)
		if !ok {
			c.Groups = append(c.Groups, placement.VictimGroup{Priority: corehelpers.PodPriority(pod), Pods: []placement.Resident{resident}})
			continue
		}
		if members[key] == nil {
			gangs = append(gangs, key)
		}
		members[key] = append(members[key], resident)
	}
	for _, key := range gangs {
		// A gang that the queue has yet to hear of is in its inbox.
		if g := q.gangs[key]; g != nil {
			c.addGang(g, members[key], priority)
		}
	}
	return c
}

// addGang adds a gang's residents as one tenant, unless the gang has a member
// that may not be preempted: it could then only be left half alive.
func (c *census) addGang(g *gang, residents []placement.Resident, priority int32) {
	t := placement.VictimGroup{Priority: math.MinInt32, Gangs: 1, Pods: residents, Surplus: map[string]int{}}
	for _, pod := range g.bound {
		t.Priority = max(t.Priority, corehelpers.PodPriority(pod))
	}
	for _, resident := range residents {
		t.Priority = max(t.Priority, corehelpers.PodPriority(c.pods[resident.Name]))
	}
	if t.Priority >= priority {
		return
	}
	// Its scaled gangs are of little use without it.
	t.Gangs += len(c.q.followers[g.key])

	if g.roster != nil && !g.roster.Indivisible {
		markSpare(&t, g.roster)
	}
	c.Groups = append(c.Groups, t)
}

// markSpare sorts a tenant's pods into roles and counts those beyond each
// minimum. Pods that are being bound are still pending in the roster.
func markSpare(t *placement.VictimGroup, roster *podgang.Roster) {
	at := map[string]int{}
	for i, pod := range t.Pods {
		at[pod.Name] = i
	}
	order := map[string]int{}
	for role := range roster.Root.Roles() {
		members := roster.Of(role)
		spare := members.Surplus - members.Need - len(members.Bound)
		for i, pod := range slices.Concat(members.Bound, members.Pending) {
			if j, resident := at[string(pod.UID)]; resident {
				t.Pods[j].Role, order[string(pod.UID)] = role.Name, i
				spare++
			}
		}
		if spare < 0 {
			clear(t.Surplus) // it is broken already, and should go altogether
			return
		}
		t.Surplus[role.Name] = spare
	}
	slices.SortFunc(t.Pods, func(a, b placement.Resident) int { return cmp.Compare(order[a.Name], order[b.Name]) })
}

// budgetsOf names the disruption budgets that evicting a pod would spend. As
// with the eviction API, a pod that is not Ready spends none that is being met.
func (c *census) budgetsOf(pod *corev1.Pod) []string {
	budgets, known := c.budgets[pod.Namespace]
	if !known {
		for _, pdb := range c.q.dir.budgets.inNamespace(pod.Namespace) {
			if selector, err := metav1.LabelSelectorAsSelector(pdb.Spec.Selector); err == nil {
				b := budget{pdb, selector}
				budgets, c.Budgets[b.name()] = append(budgets, b), c.allowance(b)
			}
		}
		c.budgets[pod.Namespace] = budgets
	}
	var names []string
	for _, b := range budgets {
		met := b.Status.ObservedGeneration == b.Generation && b.Status.CurrentHealthy >= b.Status.DesiredHealthy
		lenient := ptr.Deref(b.Spec.UnhealthyPodEvictionPolicy, policyv1.IfHealthyBudget) == policyv1.AlwaysAllow
		if b.selector.Matches(labels.Set(pod.Labels)) && (podutil.IsPodReady(pod) || !met && !lenient) {
			names = append(names, b.name())
		}
	}
	return names
}

func (b budget) name() string { return b.Namespace + "/" + b.Name }

// allowance is how many pods a budget lets go. Its status lags behind our own
// evictions, so the healthy pods are counted again.
func (c *census) allowance(b budget) int {
	if b.Status.ObservedGeneration < b.Generation {
		return 0
	}
	healthy := 0
	for _, pod := range c.q.dir.pods.inNamespace(b.Namespace) {
		if pod.DeletionTimestamp == nil && c.q.doomed[pod.UID] == nil && podutil.IsPodReady(pod) && b.selector.Matches(labels.Set(pod.Labels)) {
			healthy++
		}
	}
	return max(min(int(b.Status.DisruptionsAllowed), healthy-int(b.Status.DesiredHealthy)), 0)
}
