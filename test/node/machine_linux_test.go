package node

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"coppice.dev/coppice/test/harness"
)

const (
	// nodeIP is on the bridge of testdata/cni, where it is the pods' gateway.
	nodeIP = "10.88.0.1"
	// serviceRange is the sandbox's, and kubernetesIP is its first address.
	serviceRange = "10.96.0.0/16"
	kubernetesIP = "10.96.0.1"
)

// kubeletSysctls are the values that a kubelet either finds or sets, for the whole machine.
var kubeletSysctls = map[string]string{
	"vm/overcommit_memory":      "1",
	"vm/panic_on_oom":           "0",
	"kernel/panic":              "10",
	"kernel/panic_on_oops":      "1",
	"kernel/keys/root_maxkeys":  "1000000",
	"kernel/keys/root_maxbytes": "25000000",
}

// furnishNamespaces makes the test's empty namespaces look like a machine of their
// own. It returns the directory that has the images, and is to get the logs.
func furnishNamespaces(t *testing.T) (dir string) {
	dir = os.Getenv("COPPICE_NODE_DIR")
	if dir == "" || os.Getpid() != 1 {
		t.Skip("this needs namespaces of its own: run `make test-node`")
	}
	// Pods' logs stay on disk, to be read after a failure.
	harness.Must(t, os.Mkdir(filepath.Join(dir, "log"), 0o755))
	harness.Must(t, syscall.Mount(filepath.Join(dir, "log"), "/var/log", "", syscall.MS_BIND, ""))
	for _, path := range []string{"/run", "/var/lib"} {
		harness.Must(t, syscall.Mount("tmpfs", path, "tmpfs", 0, "mode=755"))
		harness.Must(t, syscall.Mount("", path, "", syscall.MS_SHARED, ""))
	}
	for name, value := range kubeletSysctls {
		standIn := filepath.Join("/run", filepath.Base(name))
		harness.Must(t, os.WriteFile(standIn, []byte(value), 0o644))
		harness.Must(t, syscall.Mount(standIn, "/proc/sys/"+name, "", syscall.MS_BIND, ""))
	}
	for _, command := range []string{
		"link set lo up",
		// A bridge otherwise takes the address of a pod's port, and changes it when the pod goes.
		"link add pods address 02:00:00:00:00:01 up type bridge",
		"address add " + nodeIP + "/24 dev pods",
		// Without a route, a connection would fail before kube-proxy's rules saw it.
		"route add " + serviceRange + " dev pods",
	} {
		run(t, "ip", strings.Fields(command)...)
	}
	return dir
}

// run returns what a program printed, and ends the test if it fails.
func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	output, err := exec.Command(program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", program, strings.Join(args, " "), err, output)
	}
	return string(output)
}
