package devices

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/dynamic-resource-allocation/structured"
	"k8s.io/utils/ptr"

	"coppice.dev/coppice/pkg/topology"
)

// allocateTime bounds the allocator on one node, as the DRA plugin does.
const allocateTime = time.Second

// Trial allocates devices tentatively. It works in its inventory's record, and
// must undo all that it did before that is used for anything else.
type Trial struct {
	inv   *Inventory
	uses  map[types.UID]*Use // by claim
	gone  sets.Set[types.UID]
	freed map[types.UID]*resourceapi.AllocationResult // by claim
}

// Use is a claim as a trial's pods use it.
type Use struct {
	Claim      *resourceapi.ResourceClaim
	Allocation *resourceapi.AllocationResult
	Pods       []*corev1.Pod
	fresh      bool // the trial made the allocation
}

// Trial starts a trial.
func (inv *Inventory) Trial() *Trial {
	return &Trial{inv: inv, uses: map[types.UID]*Use{}, gone: sets.New[types.UID](), freed: map[types.UID]*resourceapi.AllocationResult{}}
}

// Place gives a pod its claims' devices on a node, and those of the extended
// resources in its request that the node has only as DRA devices. It returns why
// it cannot, or else a function that undoes it.
func (t *Trial) Place(ctx context.Context, pod *corev1.Pod, claims []*resourceapi.ResourceClaim, request topology.Resources, node *corev1.Node) (undo func(), refusal string) {
	var uses []*Use
	var wanted []*resourceapi.ResourceClaim
	for _, claim := range slices.Concat(claims, t.claimsFor(pod, request, node)) {
		use := t.uses[claim.UID]
		if use == nil {
			use = &Use{Claim: claim, Allocation: claim.Status.Allocation, fresh: claim.Status.Allocation == nil}
		}
		if refusal := t.refuse(use, node); refusal != "" {
			return nil, refusal
		}
		if uses = append(uses, use); use.Allocation == nil {
			wanted = append(wanted, claim)
		}
	}
	results, refusal := t.allocate(ctx, node, wanted)
	if refusal != "" {
		return nil, refusal
	}

	for _, use := range uses {
		if use.Allocation == nil {
			use.Allocation, results = &results[0], results[1:]
			t.record(use.Allocation, true)
		}
		use.Pods, t.uses[use.Claim.UID] = append(use.Pods, pod), use
	}
	return func() {
		for _, use := range uses {
			if use.Pods = use.Pods[:len(use.Pods)-1]; len(use.Pods) > 0 {
				continue
			}
			if delete(t.uses, use.Claim.UID); use.fresh {
				t.record(use.Allocation, false)
			}
		}
	}, ""
}

// refuse says why one more pod on a node could not join in a claim, or returns "".
func (t *Trial) refuse(use *Use, node *corev1.Node) string {
	switch {
	case len(use.Claim.Status.ReservedFor)+len(use.Pods) >= resourceapi.ResourceClaimReservedForMaxSize:
		return fmt.Sprintf("node(s) were of no use, as claim %s can serve only %d pods", use.Claim.Name, resourceapi.ResourceClaimReservedForMaxSize)
	case use.Allocation == nil && t.inv.allocationOf(use.Claim) != nil:
		return "node(s) had to wait for claim " + use.Claim.Name + ", which another pod is being given"
	case use.Allocation == nil || use.Allocation.NodeSelector == nil:
		return ""
	}
	if selector, err := nodeaffinity.NewNodeSelector(use.Allocation.NodeSelector); err != nil || !selector.Match(node) {
		return "node(s) could not reach the devices of claim " + use.Claim.Name
	}
	return ""
}

// claimsFor returns claims like those that the scheduler will make for a pod's extended resources.
func (t *Trial) claimsFor(pod *corev1.Pod, request topology.Resources, node *corev1.Node) []*resourceapi.ResourceClaim {
	var claims []*resourceapi.ResourceClaim
	for _, name := range slices.Sorted(maps.Keys(request)) {
		if advertised := node.Status.Allocatable[name]; advertised.IsZero() && t.inv.Serves(name) {
			claim := &resourceapi.ResourceClaim{}
			claim.Namespace, claim.Name, claim.UID = pod.Namespace, string(name), pod.UID+types.UID(name)
			claim.Spec.Devices.Requests = []resourceapi.DeviceRequest{{Name: "devices", Exactly: &resourceapi.ExactDeviceRequest{
				DeviceClassName: t.inv.dra.DeviceClassResolver().GetDeviceClass(name).Name,
				AllocationMode:  resourceapi.DeviceAllocationModeExactCount, Count: request[name],
			}}}
			claims = append(claims, claim)
		}
	}
	return claims
}

func (t *Trial) allocate(ctx context.Context, node *corev1.Node, claims []*resourceapi.ResourceClaim) ([]resourceapi.AllocationResult, string) {
	if len(claims) == 0 {
		return nil, ""
	}
	ctx, cancel := context.WithTimeout(ctx, allocateTime)
	defer cancel()
	inv := t.inv
	allocator, err := structured.NewAllocator(ctx, inv.features, *inv.state, inv.dra.DeviceClasses(), slices.Concat(inv.slices[node.Name], inv.slices[""]), inv.cel)
	if err != nil {
		return nil, "node(s) had no allocator: " + err.Error()
	}
	results, err := allocator.Allocate(ctx, node, claims)
	switch {
	case err != nil:
		return nil, "node(s) could not allocate devices: " + err.Error()
	case len(results) < len(claims):
		return nil, "node(s) had no devices to suit the claims"
	default:
		return results, ""
	}
}

// record marks an allocation's devices as taken, or as free again.
func (t *Trial) record(allocation *resourceapi.AllocationResult, taken bool) {
	state := t.inv.state
	for _, result := range allocation.Devices.Results {
		id := idOf(result)
		share, consumed := structured.MakeSharedDeviceID(id, result.ShareID), structured.NewDeviceConsumedCapacity(id, result.ConsumedCapacity)
		switch {
		case ptr.Deref(result.AdminAccess, false):
		case result.ShareID == nil && taken:
			state.AllocatedDevices.Insert(id)
		case result.ShareID == nil:
			state.AllocatedDevices.Delete(id)
		case taken:
			state.AllocatedSharedDeviceIDs.Insert(share)
			state.AggregatedCapacity.Insert(consumed)
		default:
			state.AllocatedSharedDeviceIDs.Delete(share)
			state.AggregatedCapacity.Remove(consumed)
		}
	}
}

// Vacate supposes that a running pod has gone, or is back. A claim's devices are
// free while all of its consumers are gone.
func (t *Trial) Vacate(pod *corev1.Pod, gone bool) {
	if t.gone.Delete(pod.UID); gone {
		t.gone.Insert(pod.UID)
	}
	for _, claim := range t.inv.ClaimsOf(pod) {
		unused := !slices.ContainsFunc(claim.Status.ReservedFor, func(c resourceapi.ResourceClaimConsumerReference) bool { return !t.gone.Has(c.UID) })
		if freed := t.freed[claim.UID]; freed != nil && !gone {
			t.record(freed, true)
			delete(t.freed, claim.UID)
		} else if allocation := t.inv.allocationOf(claim); freed == nil && gone && unused && allocation != nil {
			t.record(allocation, false)
			t.freed[claim.UID] = allocation
		}
	}
}

// Uses returns the claims that the placed pods use. It is a copy, and outlasts the trial.
func (t *Trial) Uses() []Use {
	var uses []Use
	for _, uid := range slices.Sorted(maps.Keys(t.uses)) {
		use := *t.uses[uid]
		use.Pods = slices.Clone(use.Pods)
		uses = append(uses, use)
	}
	return uses
}
