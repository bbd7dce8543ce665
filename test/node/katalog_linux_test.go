package node

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"coppice.dev/coppice/internal/katalog/oncop"
	"coppice.dev/coppice/internal/katalog/rbac"
	"coppice.dev/coppice/internal/katalog/spec"
	"coppice.dev/coppice/test/harness"
)

// runKatalog follows docs/katalog-operations.md.
func (c *cluster) runKatalog(t *testing.T) {
	example := filepath.Join(harness.Root(), "examples/model")
	set, err := spec.Load(example)
	harness.Must(t, err)
	rights, err := rbac.Manifest(set, rbac.Name(set), types.NamespacedName{Namespace: systemNamespace, Name: "coppice-controller"})
	harness.Must(t, err)
	rightsFile := filepath.Join(t.TempDir(), "rights.yaml")
	harness.Must(t, os.WriteFile(rightsFile, []byte(rights), 0o600))
	c.kubectl(t, "apply", "--filename="+rightsFile, "--filename="+example+"/crd.yaml")

	before := c.lives(t)
	c.helm(t, "upgrade", chartDir, "--reuse-values",
		`--set-json=topology.levels=[{"domain": "rack", "key": "example.invalid/rack"}, {"domain": "host", "key": "kubernetes.io/hostname"}]`,
		`--set-file=katalog.files.katalog\.yaml=`+example+"/katalog.yaml", `--set-file=katalog.files.crd\.yaml=`+example+"/crd.yaml")
	c.awaitCoppice(t, nextTag)
	c.expectUndisturbed(t, before)

	// The node has no GPUs, so the set's pods only wait.
	c.kubectl(t, "apply", "--filename="+example+"/model.yaml")
	c.kubectl(t, "wait", "model/chat", "--for=condition=Ready", "--timeout=90s")
	c.kubectl(t, "get", "podcliqueset/chat", "service/chat", "configmap/chat-config")

	// The Service is how the Control Center asks, and the standby has to give the leader's answer, over TLS too.
	targets := []string{"services/coppice-controller:katalog", "services/https:coppice-controller:https-katalog"}
	for _, pod := range c.pods(t, systemNamespace) {
		if pod.Spec.ServiceAccountName == "coppice-controller" {
			targets = append(targets, "pods/"+pod.Name+":2751", "pods/https:"+pod.Name+":10250")
		}
	}
	for _, target := range targets {
		c.Eventually(t, target+" reports the operator", func() error {
			reply, err := c.Kube.CoreV1().RESTClient().Get().AbsPath("/api/v1/namespaces", systemNamespace, target, "proxy/katalog").DoRaw(t.Context())
			var overview oncop.Overview
			if err == nil && json.Unmarshal(reply, &overview) == nil && overview.Leader &&
				slices.ContainsFunc(overview.Operators, func(o oncop.Operator) bool { return o.Name == "model" && o.Healthy && o.ResourceCount == 1 }) {
				return nil
			}
			return fmt.Errorf("got %s: %w", reply, err)
		})
	}
	c.kubectl(t, "delete", "model/chat", "--timeout=90s")
}
