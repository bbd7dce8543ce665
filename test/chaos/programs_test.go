package chaos

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"text/template"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"coppice.dev/coppice/internal/sandbox"
	"coppice.dev/coppice/internal/sandbox/process"
	"coppice.dev/coppice/test/chaos/proxy"
	"coppice.dev/coppice/test/harness"
)

const (
	lease         = 4 * time.Second
	renewDeadline = 3 * time.Second
	retryPeriod   = 400 * time.Millisecond
)

// program is the replicas of the scheduler or of the controller. Each is restarted when it ends.
type program struct{ replicas []replica }

type replica struct {
	// name is that of its log and pid file.
	name  string
	proxy *proxy.Proxy
}

func (p *program) leader() replica {
	return slices.MaxFunc(p.replicas, func(a, b replica) int { return a.proxy.Renewed().Compare(b.proxy.Renewed()) })
}

// inject applies a fault to all replicas, so that it follows a change of leader.
func (p *program) inject(fault proxy.Fault) (lift func()) {
	var lifts []func()
	for _, r := range p.replicas {
		lifts = append(lifts, r.proxy.Inject(fault))
	}
	return func() {
		for _, lift := range lifts {
			lift()
		}
	}
}

// startProgram moves the sandbox's own replica behind a proxy, and with elect adds another.
func startProgram(t *testing.T, c *harness.Cluster, name string, elect bool) *program {
	p := &program{replicas: []replica{behindProxy(t, c, name, name)}}
	harness.Must(t, signal(t.Context(), c, name, syscall.SIGTERM))
	if elect {
		p.replicas = append(p.replicas, behindProxy(t, c, name, name+"-2"))
		startSecond(t, c, name, name+"-2")
	}
	return p
}

func behindProxy(t *testing.T, c *harness.Cluster, program, name string) replica {
	p, err := proxy.Start(c.Config)
	harness.Must(t, err)
	t.Cleanup(p.Close)
	config, err := clientcmd.LoadFromFile(c.Dir.KubeconfigOf(program))
	harness.Must(t, err)
	for _, cluster := range config.Clusters {
		cluster.Server, cluster.CertificateAuthorityData = p.URL(), p.CA()
	}
	harness.Must(t, clientcmd.WriteToFile(*config, c.Dir.KubeconfigOf(name)))
	return replica{name, p}
}

func startSecond(t *testing.T, c *harness.Cluster, program, name string) {
	spec, port := process.Spec{Name: name, Path: harness.Binary(program)}, harness.UnusedPort(t)
	if program == sandbox.Scheduler {
		spec.ReadyURL = fmt.Sprintf("https://127.0.0.1:%d/healthz", port)
		spec.Args = append(schedulerFlags(true), "--bind-address=127.0.0.1", fmt.Sprint("--secure-port=", port),
			"--tls-cert-file="+c.Dir.Path("secrets", "tls.crt"), "--tls-private-key-file="+c.Dir.Path("secrets", "tls.key"))
	} else {
		spec.ReadyURL = fmt.Sprintf("http://127.0.0.1:%d/healthz", port)
		spec.Args = []string{"--katalog=" + katalog(), "--config=" + controllerConfigAt(t, true, port)}
	}
	spec.Args = append(spec.Args, "--kubeconfig="+c.Dir.KubeconfigOf(name))
	child := process.Start(t.Context(), c.Dir, spec)
	t.Cleanup(func() {
		child.Stop()
		if err := harness.Crash(c.Dir.Log(name)); err != nil {
			t.Error(err)
		}
	})
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	harness.Must(t, child.WaitReady(ctx, prober(t, c)))
}

// prober trusts the certificate that the sandbox's programs serve.
func prober(t *testing.T, c *harness.Cluster) *http.Client {
	client, err := rest.HTTPClientFor(rest.AnonymousClientConfig(c.Config))
	harness.Must(t, err)
	return client
}

// signal ends a child of this test's sandbox, and waits until there is another.
func signal(ctx context.Context, c *harness.Cluster, name string, sig syscall.Signal) error {
	var old int
	if err := persist(ctx, func() (err error) {
		if old, err = c.Dir.PID(name); err != nil {
			return err
		}
		return syscall.Kill(old, sig)
	}); err != nil {
		return err
	}
	return persist(ctx, func() error {
		pid, err := c.Dir.PID(name)
		if err == nil && pid == old {
			return fmt.Errorf("%s still has the pid %d", name, old)
		}
		return err
	})
}

func schedulerFlags(elect bool) []string {
	return []string{
		"--config=" + filepath.Join(harness.Root(), "test", "chaos", "testdata", "scheduler.yaml"), "-v=2",
		fmt.Sprint("--leader-elect=", elect), fmt.Sprint("--leader-elect-lease-duration=", lease),
		fmt.Sprint("--leader-elect-renew-deadline=", renewDeadline), fmt.Sprint("--leader-elect-retry-period=", retryPeriod),
	}
}

func controllerConfig(t *testing.T, elect bool) (path string) {
	return controllerConfigAt(t, elect, harness.UnusedPort(t))
}

func controllerConfigAt(t *testing.T, elect bool, healthPort int) (path string) {
	var text bytes.Buffer
	harness.Must(t, template.Must(template.ParseFiles("testdata/controller.tpl")).Execute(&text, map[string]any{
		"Elect": elect, "Lease": lease, "Renew": renewDeadline, "Retry": retryPeriod,
		"Health": healthPort, "Metrics": harness.UnusedPort(t), "Webhooks": harness.UnusedPort(t),
	}))
	path = filepath.Join(t.TempDir(), "controller.yaml")
	harness.Must(t, os.WriteFile(path, text.Bytes(), 0o600))
	return path
}
