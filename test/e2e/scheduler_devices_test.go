package e2e

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"coppice.dev/coppice/internal/nvidia"
	"coppice.dev/coppice/internal/sandbox/fleet"
	"coppice.dev/coppice/internal/sandbox/gpudriver"
	"coppice.dev/coppice/test/harness"
)

// These publish devices by hand, under a device class of their own, so that the
// shared cluster's other tests meet no DRA.

var installChannelClass sync.Once

// newDeviceSite has hosts whose GPUs are DRA devices, four to a host.
func newDeviceSite(t *testing.T, layout harness.Layout) *site {
	t.Helper()
	s := newSite(t, layout, func(node *corev1.Node) {
		node.Labels[nvidia.CliqueLabel] = node.Labels[fleet.RackLabel]
		delete(node.Status.Capacity, fleet.GPU)
		delete(node.Status.Allocatable, fleet.GPU)
	})
	createClass := func(name, driver, extended string) {
		class := &resourceapi.DeviceClass{ObjectMeta: metav1.ObjectMeta{Name: name}}
		class.Spec.Selectors = []resourceapi.DeviceSelector{{CEL: &resourceapi.CELDeviceSelector{Expression: fmt.Sprintf("device.driver == %q", driver)}}}
		if extended != "" {
			class.Spec.ExtendedResourceName = &extended
		}
		_, err := s.Kube.ResourceV1().DeviceClasses().Create(t.Context(), class, metav1.CreateOptions{})
		harness.Must(t, err)
	}
	createClass(s.ns, "gpu.nvidia.com", "example.com/"+s.ns)
	installChannelClass.Do(func() { createClass(nvidia.ChannelClass, "compute-domain.nvidia.com", "") })
	for _, node := range s.pool.Nodes {
		for _, slice := range []*resourceapi.ResourceSlice{gpudriver.ChannelSlice(node), gpudriver.GPUSlice(node, 4)} {
			_, err := s.Kube.ResourceV1().ResourceSlices().Create(t.Context(), slice, metav1.CreateOptions{})
			harness.Must(t, err)
		}
	}
	// Slices reach the scheduler in order, so once it can use the last, it has them all.
	s.createPod("last", 0, s.claimingEach("last", gpudriver.ClaimSpec(s.ns, 1)), func(pod *corev1.Pod) {
		pod.Spec.NodeSelector[corev1.LabelHostname] = s.pool.Nodes[len(s.pool.Nodes)-1].Name
	})
	s.awaitBound("last", 1)
	s.remove("last")
	s.awaitAllocated(0)
	return s
}

// claimingEach returns an edit that gives a pod a claim of its own, from a new template.
func (s *site) claimingEach(name string, spec resourceapi.ResourceClaimSpec) func(*corev1.Pod) {
	s.t.Helper()
	_, err := s.Kube.ResourceV1().ResourceClaimTemplates(s.ns).Create(s.t.Context(), &resourceapi.ResourceClaimTemplate{
		ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: resourceapi.ResourceClaimTemplateSpec{Spec: spec},
	}, metav1.CreateOptions{})
	harness.Must(s.t, err)
	return func(pod *corev1.Pod) {
		pod.Spec.ResourceClaims = append(pod.Spec.ResourceClaims, corev1.PodResourceClaim{Name: name, ResourceClaimTemplateName: &name})
	}
}

// sharing returns an edit that has a pod use one new claim.
func (s *site) sharing(name string, spec resourceapi.ResourceClaimSpec) func(*corev1.Pod) {
	s.t.Helper()
	_, err := s.Kube.ResourceV1().ResourceClaims(s.ns).Create(s.t.Context(), &resourceapi.ResourceClaim{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}, metav1.CreateOptions{})
	harness.Must(s.t, err)
	return func(pod *corev1.Pod) {
		pod.Spec.ResourceClaims = append(pod.Spec.ResourceClaims, corev1.PodResourceClaim{Name: name, ResourceClaimName: &name})
	}
}

func (s *site) gpusEach(n int64) func(*corev1.Pod) {
	return s.claimingEach(fmt.Sprint("gpus-", n), gpudriver.ClaimSpec(s.ns, n))
}

func (s *site) inDomain(name string) func(*corev1.Pod) {
	return s.claimingEach(name, gpudriver.ClaimSpec(nvidia.ChannelClass, 1))
}

// awaitAllocated waits until the namespace's claims hold n devices, and fails if two hold the same.
func (s *site) awaitAllocated(n int) {
	s.t.Helper()
	s.Eventually(s.t, fmt.Sprint(n, " devices are allocated"), func() error {
		claims, err := s.Kube.ResourceV1().ResourceClaims(s.ns).List(s.t.Context(), metav1.ListOptions{})
		if err != nil {
			return err
		}
		held := sets.New[string]()
		for _, claim := range slices.DeleteFunc(claims.Items, func(c resourceapi.ResourceClaim) bool { return c.Status.Allocation == nil }) {
			for _, result := range claim.Status.Allocation.Devices.Results {
				device := result.Pool + "/" + result.Device
				if held.Has(device) {
					s.t.Fatalf("%s is allocated twice", device)
				}
				held.Insert(device)
			}
		}
		if held.Len() != n {
			return fmt.Errorf("these are: %v", sets.List(held))
		}
		return nil
	})
}

// requireExtendedResources skips the rest of a test on an API server that drops the field.
func (s *site) requireExtendedResources() {
	s.t.Helper()
	if minor := s.Minor(s.t); minor < 36 {
		s.t.Skipf("Kubernetes 1.%d has no DeviceClass.spec.extendedResourceName", minor)
	}
}

func TestThePlannerCountsDRADevices(t *testing.T) {
	s := newDeviceSite(t, harness.Layout{{1, 2}})
	three, one := s.gpusEach(3), s.gpusEach(1)
	s.run(gangOf("g", hosts("large", 2).of(0).with(three), hosts("small", 2).of(0).with(one)).in(fleet.RackLabel))
	s.wantIn(fleet.RackLabel, "g", "b0-r1")
	s.awaitAllocated(8)

	// Asked for as an extended resource, they are the same devices.
	s.requireExtendedResources()
	s.submit(gangOf("next", hosts("w", 2).of(0).with(func(pod *corev1.Pod) {
		pod.Spec.Containers[0].Resources.Limits = corev1.ResourceList{corev1.ResourceName("example.com/" + s.ns): harness.PodSpec(4).Containers[0].Resources.Limits[fleet.GPU]}
	})))
	s.awaitReason("next", "InsufficientCapacity", "the cluster has room for 1")
	s.remove("g")
	s.awaitBound("next", 2)
	s.awaitAllocated(8)
}

func TestTheAllocatorHasTheLastWord(t *testing.T) {
	// By count, both pods fit on one host. But each host has one GPU with index 0.
	s := newDeviceSite(t, harness.Layout{{1, 2}})
	spec := gpudriver.ClaimSpec(s.ns, 1)
	spec.Devices.Requests[0].Exactly.Selectors = []resourceapi.DeviceSelector{{CEL: &resourceapi.CELDeviceSelector{Expression: "device.attributes['gpu.nvidia.com'].index == 0"}}}
	s.run(gangOf("g", hosts("w", 2).of(0).with(s.claimingEach("first-gpu", spec))).in(fleet.RackLabel))
	s.wantIn(corev1.LabelHostname, "g", "b0-r1-h0", "b0-r1-h1")
}

func TestTwoChannelsNeverFitOnOneHost(t *testing.T) {
	s := newDeviceSite(t, harness.Layout{{2}})
	s.submit(gangOf("g", hosts("w", 2).of(0).with(s.inDomain("domain"))).in(corev1.LabelHostname))
	s.awaitReason("g", "NeverFits", "g needs 2 hosts (1 compute-domain-default-channel.nvidia.com each) in one host")
}

func TestAComputeDomainKeepsToFewNVLinkDomains(t *testing.T) {
	s := newDeviceSite(t, harness.Layout{{2, 2, 4, 5}})
	// With no desired to be close, these would fill the gaps in the first racks.
	for _, host := range []int{0, 2} {
		s.createPod(fmt.Sprint("resident-", host), 0, s.onHost(host))
	}
	domain := s.inDomain("small")
	s.run(gangOf("small", hosts("router", 1).of(0), hosts("a", 2).of(0).with(domain), hosts("b", 1).of(0).with(domain)))
	s.wantIn(nvidia.CliqueLabel, "small-a", "b0-r2")
	s.wantIn(nvidia.CliqueLabel, "small-b", "b0-r2")
	s.run(gangOf("scaled", hosts("a", 1).of(0).with(domain)).scaling("small"))
	s.wantIn(nvidia.CliqueLabel, "scaled", "b0-r2")

	s.run(gangOf("large", hosts("w", 7).of(0).with(s.inDomain("large"))))
	if got := s.domains(nvidia.CliqueLabel, "large"); len(got) != 2 {
		t.Errorf("seven pods are in %v, want two NVLink domains", got)
	}
}

func TestMembersShareOneAllocation(t *testing.T) {
	s := newDeviceSite(t, harness.Layout{{3}})
	s.run(gangOf("g", hosts("w", 12).of(0).with(s.sharing("gpus", gpudriver.ClaimSpec(s.ns, 2)))))
	s.wantTogether(corev1.LabelHostname, "g")
	s.awaitAllocated(2)
	s.remove("g")
	s.awaitAllocated(0)
}

func TestAnAbortedPlanReleasesItsDevices(t *testing.T) {
	s := newDeviceSite(t, harness.Layout{{18}})
	_, err := s.Kube.StorageV1().StorageClasses().Create(t.Context(), &storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{Name: s.ns}, Provisioner: "example.com/absent", VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
	}, metav1.CreateOptions{})
	harness.Must(t, err)

	// A volume that never comes stops the plan after the others' devices are written.
	helpers := hosts("helper", 2).of(0).with(s.sharing("gpu", gpudriver.ClaimSpec(s.ns, 1)))
	g := gangOf("g", hosts("w", 17).of(0).with(s.inDomain("domain")), helpers, hosts("slow", 1).of(0).with(s.claimVolume)).in(fleet.RackLabel)
	s.submit(g)
	s.awaitAllocated(18)
	s.wantBound("g", 0)

	s.remove("g-slow")
	s.awaitAllocated(0)
	s.createMember(g, hosts("slow", 1).of(0), 0)
	s.awaitBound("g", 20)
	s.awaitAllocated(18)
}

func TestPreemptionCountsTheDevicesThatVictimsFree(t *testing.T) {
	s := newDeviceSite(t, harness.Layout{{3}})
	whole := s.gpusEach(4)
	s.run(gangOf("dear", hosts("w", 2).of(0).with(whole)), gangOf("cheap", hosts("w", 1).of(0).with(whole)))
	s.run(gangOf("urgent", hosts("w", 2).of(0).with(s.gpusEach(2), s.priority(10, corev1.PreemptLowerPriority))))
	s.wantBound("cheap", 0)
	s.wantBound("dear", 2)
	s.awaitAllocated(12)
}

func TestANewDeviceClassWakesAGang(t *testing.T) {
	s := newDeviceSite(t, harness.Layout{{1}})
	s.requireExtendedResources()
	name := "example.com/late-" + s.ns
	s.submit(gangOf("g", hosts("w", 1).of(0).with(func(pod *corev1.Pod) {
		pod.Spec.Containers[0].Resources = corev1.ResourceRequirements{Limits: corev1.ResourceList{corev1.ResourceName(name): resource.MustParse("1")}}
	})))
	s.awaitReason("g", "NeverFits", "")
	s.applyText(fmt.Sprintf("---\n{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: late-%s}, spec: {extendedResourceName: %s}}", s.ns, name))
	s.awaitReason("g", "Scheduled", "")
}
