package sandbox

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"coppice.dev/coppice/internal/katalog/rbac"
	"coppice.dev/coppice/internal/katalog/spec"
	"coppice.dev/coppice/internal/sandbox/apply"
	"coppice.dev/coppice/manifests"
)

func (s *Sandbox) loadKatalogs() (err error) {
	if s.katalogs, err = spec.Load(s.options.Katalogs...); err != nil {
		return fmt.Errorf("--katalog:\n%w", err)
	}
	return nil
}

// installKatalogs does what an administrator would before starting the controller. It grants
// the rights that `katalog rbac` prints and no more, so that a missing one shows here.
func (s *Sandbox) installKatalogs(ctx context.Context) error {
	if !s.options.runs(Controller) {
		return nil
	}
	var crds, setup []string
	for _, operator := range s.katalogs.Operators {
		crds, setup = append(crds, operator.CRDFile), append(setup, operator.Setup...)
	}
	if err := s.applyFiles(ctx, slices.Concat(crds, setup)); err != nil {
		return err
	}
	// One name for all runs, so that each takes back what the last one granted.
	rights, err := rbac.Manifest(s.katalogs, "coppice-katalogs", types.NamespacedName{Namespace: manifests.Namespace, Name: "coppice-" + Controller})
	if err != nil {
		return err
	}
	return apply.YAML(ctx, s.Config, rights)
}

func (s *Sandbox) applyResources(ctx context.Context) error {
	var files []string
	for _, operator := range s.katalogs.Operators {
		files = append(files, operator.CRFiles...)
	}
	return s.applyFiles(ctx, files)
}

func (s *Sandbox) applyFiles(ctx context.Context, paths []string) error {
	for i, path := range paths {
		if path == "" || slices.Contains(paths[:i], path) {
			continue
		}
		fmt.Fprintln(s.progress, "Applying", path)
		if err := apply.File(ctx, s.Config, path); err != nil {
			return fmt.Errorf("--katalog: %w", err)
		}
	}
	return nil
}
