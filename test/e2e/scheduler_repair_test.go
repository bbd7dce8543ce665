package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"coppice.dev/coppice/internal/sandbox/fleet"
	"coppice.dev/coppice/test/harness"
)

// refuseBinding makes the API server refuse to bind pods to a host, until the
// returned function is called.
func (s *site) refuseBinding(host int) (allow func()) {
	s.t.Helper()
	unless := fmt.Sprintf("object.target.name != '%s'", s.pool.Nodes[host].Name)
	return s.deny("CREATE", "pods/binding", unless, func() error { return s.probeBinding(host) })
}

// probeBinding sends a binding through admission, and no further.
func (s *site) probeBinding(host int) error {
	return s.Kube.CoreV1().Pods(s.ns).Bind(s.t.Context(), &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Name: "first"}, Target: corev1.ObjectReference{Name: s.pool.Nodes[host].Name},
	}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
}

// deny installs a policy that refuses requests unless an expression holds. probe makes one that it should refuse.
func (s *site) deny(operation, resource, unless string, probe func() error) (allow func()) {
	s.t.Helper()
	s.applyText(fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %[1]s}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [%[2]s], resources: [%[3]s]}]
  validations: [{expression: %[4]q, message: refused by a policy}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec: {policyName: %[1]s, validationActions: [Deny]}`, s.ns, operation, resource, unless))
	s.Eventually(s.t, "the policy is in force", func() error {
		err := probe()
		if err != nil && strings.Contains(err.Error(), "refused by a policy") {
			return nil
		}
		return fmt.Errorf("the request gave %w", err)
	})
	return func() {
		harness.Must(s.t, s.Kube.AdmissionregistrationV1().ValidatingAdmissionPolicyBindings().Delete(s.t.Context(), s.ns, metav1.DeleteOptions{}))
	}
}

func TestAFailedBindIsRetriedUntilTheGangIsWhole(t *testing.T) {
	s := newSite(t, harness.Layout{{3}})
	allow := s.refuseBinding(1)
	s.submit(gangOf("g", hosts("w", 3)))
	s.awaitReason("g", "BindFailed", "refused by a policy")
	s.submit(gangOf("newcomer", hosts("w", 1)))
	s.awaitPodsSay("newcomer", "newcomer")
	allow()
	s.awaitBound("g", 3)
}

func TestAFailedBindMovesToAnotherNodeOfTheDomain(t *testing.T) {
	s := newSite(t, harness.Layout{{3, 4}})
	s.refuseBinding(1)
	s.run(gangOf("g", hosts("w", 2)).in(fleet.RackLabel))
	s.wantIn(corev1.LabelHostname, "g", "b0-r0-h0", "b0-r0-h2")
}

// The default scheduler takes a planned node before its member is bound to it.
func testPartialGangIsReleased(t *testing.T, c *harness.Cluster) {
	s := siteIn(t, c, harness.Layout{{3}})
	allow := s.refuseBinding(2)
	s.createJob("train", 3, 3, inRackOf("3"))
	s.awaitBound("train", 2)
	s.fill(2)
	allow()

	s.awaitEvent("Pod", "train", "GangIncomplete")
	s.Eventually(t, "the Job's gang holds nothing", func() error {
		for _, pod := range s.podsNamed("train") {
			if pod.Spec.NodeName != "" && pod.Status.Phase != corev1.PodFailed {
				return fmt.Errorf("%s is on %s", pod.Name, pod.Spec.NodeName)
			}
		}
		return nil
	})
	s.run(gangOf("next", hosts("w", 2)))
}

// A volume that is never provisioned keeps a released plan from binding for as long as the test likes.
func TestAPodDeletedWhileItsGangWaitsToBindFreesEveryNode(t *testing.T) {
	s := newSite(t, harness.Layout{{3}})
	s.createAbsentStorage()
	s.submit(gangOf("g", hosts("slow", 1).with(s.claimVolume), hosts("w", 2)))
	s.awaitVolumeAskedFor("g-slow-0")
	s.awaitReason("g", "WaitingForVolumes", "volume claim g-slow-0 is being provisioned")
	s.submit(gangOf("next", hosts("w", 2)))
	s.awaitReason("next", "InsufficientCapacity", "")
	s.wantBound("g", 0)

	s.remove("g-w-0")
	s.awaitBound("next", 2)
	s.wantBound("g", 0)
	s.awaitReason("g", "WaitingForPods", "")
	s.run(gangOf("last", hosts("w", 1)))
}

// createAbsentStorage gives the site a storage class that provisions nothing.
func (s *site) createAbsentStorage() {
	s.t.Helper()
	_, err := s.Kube.StorageV1().StorageClasses().Create(s.t.Context(), &storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{Name: s.ns}, Provisioner: "example.com/absent", VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
	}, metav1.CreateOptions{})
	harness.Must(s.t, err)
}

func (s *site) awaitVolumeAskedFor(pod string) {
	s.t.Helper()
	s.Eventually(s.t, "the volume is asked for", func() error {
		claim, err := s.Kube.CoreV1().PersistentVolumeClaims(s.ns).Get(s.t.Context(), pod, metav1.GetOptions{})
		if err == nil && claim.Annotations["volume.kubernetes.io/selected-node"] == "" {
			return fmt.Errorf("its annotations are %v", claim.Annotations)
		}
		return err
	})
}

// claimVolume gives a pod a claim of its own, of the site's storage class.
func (s *site) claimVolume(pod *corev1.Pod) {
	_, err := s.Kube.CoreV1().PersistentVolumeClaims(s.ns).Create(s.t.Context(), &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: pod.Name},
		Spec: corev1.PersistentVolumeClaimSpec{
			StorageClassName: &s.ns, AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
		},
	}, metav1.CreateOptions{})
	harness.Must(s.t, err)
	pod.Spec.Volumes = []corev1.Volume{{Name: "disk", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: pod.Name}}}}
}

// The surplus pod is as old as the rest, as if binding had been cut short.
func TestARestartDoesNotLetGoOfAGangThatHasRun(t *testing.T) {
	t.Parallel()
	config := "scheduler=--config=" + filepath.Join(harness.Root(), "test/e2e/testdata/impatient-scheduler.yaml")
	s := siteIn(t, harness.Private(t, "--without", "kubelet,controller,kube-scheduler", "--arg", config), harness.Layout{{2}})
	s.submit(gangOf("g", hosts("w", 3).atLeast(2)))
	s.awaitBound("g", 2)
	for _, pod := range s.podsNamed("g") {
		if pod.Spec.NodeName != "" {
			_, err := s.Kube.CoreV1().Pods(s.ns).Patch(t.Context(), pod.Name, types.MergePatchType, []byte(`{"status":{"phase":"Running"}}`), metav1.PatchOptions{}, "status")
			harness.Must(t, err)
		}
	}
	s.Kill(t, "scheduler")
	harness.Must(t, s.Kube.CoreV1().Pods(s.ns).Delete(t.Context(), "g-w-0", metav1.DeleteOptions{}))
	s.awaitReason("g", "InsufficientCapacity", "")
	s.Consistently(t, "the healthy member stays", 7*time.Second, func() error { return s.hasBound("g", 1) })
}

func TestAConfigurationThatWouldBePassedOverIsRefused(t *testing.T) {
	t.Parallel()
	for profile, want := range map[string]string{
		`{plugins: {multiPoint: {disabled: [{name: gang}]}}}`:         "disable both gang and topologypack",
		`{plugins: {multiPoint: {disabled: [{name: topologypack}]}}}`: "has topologypack disabled at preFilter",
		`{plugins: {preBind: {enabled: [{name: gang}]}}}`:             "runs gang before VolumeBinding at preBind",
		`{pluginConfig: [{name: Gang, args: {claimAfter: 1s}}]}`:      "pluginConfig[0]: there is no plugin",
		`{pluginConfig: [{name: topologypack, args: {tight: true}}]}`: "topologypack takes no args",
		`{pluginConfig: [{name: gang, args: {claimafter: 1s}}]}`:      "claimafter",
	} {
		file := filepath.Join(t.TempDir(), "config.yaml")
		harness.Must(t, os.WriteFile(file, []byte("---\n{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration, profiles: ["+profile+"]}"), 0o600))
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		out, err := exec.CommandContext(ctx, filepath.Join(harness.Root(), "bin/scheduler"), "--config", file, "--secure-port=0", "--kubeconfig", cluster.Dir.Kubeconfig()).CombinedOutput()
		cancel()
		if err == nil || !strings.Contains(string(out), want) {
			t.Errorf("with %s it ended with %v, want %q:\n%s", profile, err, want, out)
		}
	}
}
