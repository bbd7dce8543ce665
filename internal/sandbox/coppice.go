package sandbox

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"coppice.dev/coppice/internal/apply"
	"coppice.dev/coppice/internal/sandbox/process"
	"coppice.dev/coppice/manifests"
)

// binary is the path of one of Coppice's programs, beside the sandbox's own.
func (s *Sandbox) binary(name string) string {
	return filepath.Join(filepath.Dir(s.executable), name)
}

// coppiceProcesses are those of Coppice's programs that this sandbox runs.
func (s *Sandbox) coppiceProcesses() []string {
	return slices.DeleteFunc([]string{Scheduler, Controller}, func(name string) bool { return !s.options.runs(name) })
}

func (s *Sandbox) checkBinaries() error {
	for _, name := range s.coppiceProcesses() {
		if _, err := os.Stat(s.binary(name)); err != nil {
			return fmt.Errorf("%w: build it with `make build`, or pass --without %s", err, name)
		}
	}
	return nil
}

// install applies the shipped manifests and gives each of Coppice's programs a
// token of its ServiceAccount.
func (s *Sandbox) install(ctx context.Context) error {
	if s.options.Bare {
		return nil
	}
	fmt.Fprintln(s.progress, "Installing Coppice's CRDs and RBAC")
	patterns := manifests.InstallOrder
	if s.applicationGroups {
		patterns = append(slices.Clone(patterns), "applicationgroups/*.yaml")
	}
	if err := apply.Files(ctx, s.Config, manifests.FS, patterns...); err != nil {
		return err
	}
	for _, name := range s.coppiceProcesses() {
		request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
			ExpirationSeconds: new(int64(credentialLifetime.Seconds())),
		}}
		issued, err := s.client.CoreV1().ServiceAccounts(manifests.Namespace).CreateToken(ctx, "coppice-"+name, request, metav1.CreateOptions{})
		if err != nil {
			return fmt.Errorf("getting a token for the %s: %w", name, err)
		}
		if err := s.writeKubeconfig(s.Dir.KubeconfigOf(name), issued.Status.Token); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sandbox) scheduler() process.Spec {
	return process.Spec{
		Name: Scheduler, Path: s.binary(Scheduler), ReadyURL: s.url("https", Scheduler) + "/readyz",
		Args: s.componentFlags(Scheduler),
	}
}

func (s *Sandbox) controller() process.Spec {
	return process.Spec{
		Name: Controller, Path: s.binary(Controller), ReadyURL: s.url("http", Controller) + "/readyz",
		Args: []string{"--config=" + s.controllerConfigPath(), "--kubeconfig=" + s.Dir.KubeconfigOf(Controller)},
	}
}
