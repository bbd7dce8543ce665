package chaos

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"coppice.dev/coppice/internal/sandbox"
	"coppice.dev/coppice/test/chaos/observer"
	"coppice.dev/coppice/test/chaos/proxy"
	"coppice.dev/coppice/test/harness"
)

// TestSabotage breaks every guarantee on a live cluster, and expects the observer to say so.
func TestSabotage(t *testing.T) {
	if *seeds == 0 || *soak > 0 {
		t.Skip("run it with `make test-chaos`")
	}
	ctx, r := t.Context(), newSite(t, false).newRound(t)
	harness.Must(t, r.apply(ctx, workload{shape: steady, Name: "steady", Size: 1}))
	harness.Must(t, r.apply(ctx, workload{shape: hopeless, Name: "hopeless", Size: 1}))
	unsettled := func(s observer.Snapshot) []string { return observer.Unsettled(s, r.desiredSets()) }
	harness.Must(t, r.await(ctx, "starting", unsettled))

	// From here on Coppice is told that its writes worked, though none does.
	for _, name := range []string{sandbox.Scheduler, sandbox.Controller} {
		defer r.programs[name].inject(proxy.When(proxy.IsWrite, func(w http.ResponseWriter, req *http.Request, next http.Handler) {
			req.URL.RawQuery = "dryRun=All"
			if req.Method == http.MethodDelete { // Its options are in its body.
				proxy.Fail(w, req, next)
			} else {
				next.ServeHTTP(w, req)
			}
		}))()
	}
	pods := r.Kube.CoreV1().Pods(r.namespace)
	snapshot, err := observer.Read(ctx, r.dynamic, r.namespace)
	harness.Must(t, err)
	named := func(hostname string) corev1.Pod {
		return snapshot.Pods[slices.IndexFunc(snapshot.Pods, func(pod corev1.Pod) bool { return pod.Spec.Hostname == hostname })]
	}
	for hostname, node := range map[string]string{"hopeless-0-small-0": hosts[0].Name, "hopeless-0-huge-0": hosts[len(hosts)-1].Name} {
		harness.Must(t, pods.Bind(ctx, &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: named(hostname).Name}, Target: corev1.ObjectReference{Name: node}}, metav1.CreateOptions{}))
	}
	twin := named("hopeless-0-small-1")
	twin.ObjectMeta = metav1.ObjectMeta{Name: "twin", Labels: twin.Labels}
	_, err = pods.Create(ctx, &twin, metav1.CreateOptions{})
	harness.Must(t, err)
	harness.Must(t, pods.Delete(ctx, named("steady-0-worker-0").Name, metav1.DeleteOptions{}))
	claims := r.Kube.CoreV1().PersistentVolumeClaims(r.namespace)
	_, err = claims.Create(ctx, &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: "data"}, Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
	}}, metav1.CreateOptions{})
	harness.Must(t, err)
	harness.Must(t, claims.Delete(ctx, "data", metav1.DeleteOptions{}))

	tight := observer.Bounds{Release: bounds.Release, Slack: time.Second}
	r.Consistently(t, "the cluster does not converge", tight.Release+3*tight.Slack, func() error {
		snapshot, err := observer.Read(ctx, r.dynamic, r.namespace)
		if err == nil && len(unsettled(snapshot)) == 0 {
			return fmt.Errorf("it has, with %d pods", len(snapshot.Pods))
		}
		return err
	})
	found := fmt.Sprint(r.judge(t, tight).Violations)
	for _, want := range []string{
		"whole: gang hopeless-0 was partly bound", "though its gang fits nowhere", "repaired: gang steady-0",
		"hopeless-0 must share", "fits: binding pod hopeless-0-huge", "unique: pod twin", "spared: pod steady-0-worker",
		"kept: volume claim data",
	} {
		if !strings.Contains(found, want) {
			t.Errorf("the observer did not report %q in %s", want, found)
		}
	}
}
