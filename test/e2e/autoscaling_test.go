package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"coppice.dev/coppice/test/harness"
)

// The cluster is private because a metrics API that goes away stalls the deletion of
// every namespace. Its authorizer is on, and must not stand in the way.
func TestAutoscalerScalesAGroupFromServedMetrics(t *testing.T) {
	t.Parallel()
	config := filepath.Join(t.TempDir(), "config.yaml")
	harness.Must(t, os.WriteFile(config, []byte("authorizer: {enabled: true}"), 0o600))
	c := harness.Private(t, "--config", config, "--nodes=1", "--without=kube-scheduler",
		"--arg=kube-controller-manager=--horizontal-pod-autoscaler-sync-period=300ms",
		"--arg=kube-controller-manager=--horizontal-pod-autoscaler-downscale-stabilization=0s")
	w := &workspace{Cluster: c, t: t, ns: corev1.NamespaceDefault}
	queued := serveQueueLength(w)

	apply := func(image string) {
		_, err := newApplicant(t, c, w.ns).apply("PodCliqueSet", "s", `
replicas: 1
template:
  cliques:
  - {name: leader, spec: {POD}}
  - {name: worker, spec: {podSpec: {containers: [{name: main, image: `+image+`}]}}}
  podCliqueScalingGroups:
  - name: g
    cliqueNames: [leader, worker]
    scaleConfig:
      maxReplicas: 3
      metrics: [{type: External, external: {metric: {name: queued}, target: {type: AverageValue, averageValue: "10"}}}]`)
		harness.Must(t, err)
	}
	awaitCopies := func(n int, image string) {
		t.Helper()
		var want []string
		for i := range n {
			want = append(want, fmt.Sprintf("s-0-g-%d-leader-0", i), fmt.Sprintf("s-0-g-%d-worker-0", i))
		}
		awaitEqual(w, fmt.Sprintf("%d copies run %s", n, image), want, func() []string {
			return w.hostnames(func(pod *corev1.Pod) bool {
				running := pod.Spec.Containers[0].Image
				return podutil.IsPodReady(pod) && (running == image || running == "example.invalid/model")
			})
		})
		w.awaitPods(want...)
	}
	apply("v1")
	awaitCopies(1, "v1")
	first := w.pod("s-0-g-0-worker-0").UID

	if output, _ := w.Kubectl(t, "delete", "hpa/s-0-g"); !strings.Contains(output, "managed through PodCliqueSet") {
		t.Errorf("deleting the autoscaler printed: %s", output)
	}

	queued.Store(100)
	awaitCopies(3, "v1")
	queued.Store(20)
	awaitCopies(2, "v1")
	if w.pod("s-0-g-0-worker-0").UID != first {
		t.Error("scaling restarted a pod that stayed")
	}

	// The template still says one copy, and an update must not go back to that.
	generation := func() string { return w.kubectl("get", "pcsg/s-0-g", "--output=jsonpath={.metadata.generation}") }
	before := generation()
	apply("v2")
	awaitCopies(2, "v2")
	if after := generation(); after != before {
		t.Errorf("the update changed the group's spec, from generation %s to %s", before, after)
	}

	w.kubectl("delete", "pcs/s", "--cascade=foreground")
	awaitEqual(w, "the children are collected", "", func() string { return w.kubectl("get", "hpa,pcsg,pclq,pg,pods", "--output=name") })
}

// serveQueueLength serves the external metric "queued" through the aggregation layer.
func serveQueueLength(w *workspace) *atomic.Int64 {
	const api = "external.metrics.k8s.io/v1beta1"
	queued, routes := &atomic.Int64{}, http.NewServeMux()
	serve := func(route string, body func() string) {
		routes.HandleFunc("GET /apis/"+api+route, func(response http.ResponseWriter, _ *http.Request) {
			response.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(response, `{"apiVersion": %s}`, body())
		})
	}
	serve("", func() string {
		return fmt.Sprintf(`"v1", "kind": "APIResourceList", "groupVersion": %q,
			"resources": [{"name": "queued", "namespaced": true, "kind": "ExternalMetricValueList", "verbs": ["get"]}]`, api)
	})
	serve("/namespaces/"+w.ns+"/queued", func() string {
		return fmt.Sprintf(`%q, "kind": "ExternalMetricValueList", "items": [{"metricName": "queued", "timestamp": %q, "value": "%d"}]`,
			api, time.Now().Format(time.RFC3339), queued.Load())
	})
	server := httptest.NewTLSServer(routes)
	w.t.Cleanup(server.Close)

	manifest := filepath.Join(w.t.TempDir(), "metrics.yaml")
	harness.Must(w.t, os.WriteFile(manifest, fmt.Appendf(nil, `
apiVersion: v1
kind: Service
metadata: {name: metrics}
spec: {type: ExternalName, externalName: 127.0.0.1}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1beta1.external.metrics.k8s.io}
spec:
  group: external.metrics.k8s.io
  version: v1beta1
  groupPriorityMinimum: 100
  versionPriority: 100
  insecureSkipTLSVerify: true
  service: {namespace: %s, name: metrics, port: %d}`, w.ns, server.Listener.Addr().(*net.TCPAddr).Port), 0o600))
	w.kubectl("create", "--filename", manifest)
	return queued
}
