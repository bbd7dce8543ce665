package harness

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"coppice.dev/coppice/internal/kube/served"
)

const (
	releaseVariable      = "COPPICE_TEST_KUBERNETES"
	controlPlaneVariable = "COPPICE_TEST_CONTROL_PLANE"
)

// releaseFlags make a sandbox run the Kubernetes that the environment asks for.
func releaseFlags() (flags []string) {
	if dir := os.Getenv(controlPlaneVariable); dir != "" {
		return []string{"--control-plane=" + dir}
	}
	if release := os.Getenv(releaseVariable); release != "" {
		for _, name := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
			flags = append(flags, "--arg="+name+"=--emulated-version="+release)
		}
	}
	return flags
}

// checkRelease keeps a run from passing on another Kubernetes than it claims.
func (c *Cluster) checkRelease() error {
	want := os.Getenv(releaseVariable)
	if want == "" {
		return nil
	}
	info, err := c.Kube.Discovery().ServerVersion()
	if err != nil {
		return err
	}
	got := info.EmulationMajor + "." + info.EmulationMinor
	if os.Getenv(controlPlaneVariable) != "" {
		got = strings.TrimPrefix(info.GitVersion, "v")
		got, _, _ = strings.Cut(got, "-")
	}
	if got != want {
		return fmt.Errorf("%s is %s, but the API server reports %s", releaseVariable, want, got)
	}
	return nil
}

// Minor is the release whose APIs the server has, such as 34.
func (c *Cluster) Minor(t testing.TB) int {
	t.Helper()
	info, err := c.Kube.Discovery().ServerVersion()
	Must(t, err)
	minor, err := strconv.Atoi(info.EmulationMinor)
	Must(t, err)
	return minor
}

// Require skips the test on an API server that is too old for a resource. On the
// built-in release it fails instead, so that a mistake cannot retire a test.
func (c *Cluster) Require(t testing.TB, resource schema.GroupVersionResource) {
	t.Helper()
	has, err := served.Has(t.Context(), c.Kube.Discovery(), resource)
	if Must(t, err); has {
		return
	}
	if len(releaseFlags()) == 0 {
		t.Fatalf("the API server does not serve %s", resource)
	}
	t.Skipf("the API server does not serve %s", resource)
}
