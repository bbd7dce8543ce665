package sandbox

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"path"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"coppice.dev/coppice/examples"
	"coppice.dev/coppice/internal/sandbox/apply"
	"coppice.dev/coppice/internal/sandbox/chartserver"
	"coppice.dev/coppice/internal/sandbox/statedir"
	"coppice.dev/coppice/pkg/client/clientset/versioned"
)

// StackFile, in a sandbox's directory, is the example ApplicationGroup, ready to apply.
const StackFile = "stack.yaml"

// The example, as examples.FS has it.
const (
	stackManifest   = "stack/stack.yaml"
	stackCharts     = "stack/charts/*"
	stackRepository = "https://charts.example.invalid"
)

// serveCharts runs a repository with the example's charts, and writes the example with
// its URL. It comes before the controller, which fetches a resumed group's charts at once.
func (s *Sandbox) serveCharts(context.Context) error {
	if !s.options.runs(Controller) {
		return nil
	}
	server, err := chartserver.Start(chartserver.Options{Address: address(s.state.Ports[chartRepository])})
	if err != nil {
		return fmt.Errorf("serving the example charts: %w", err)
	}
	s.stops = append(s.stops, server.Close)

	dirs, err := fs.Glob(examples.FS, stackCharts)
	if err != nil {
		return err
	}
	for _, dir := range dirs {
		if err := publishExample(server, dir); err != nil {
			return fmt.Errorf("publishing the example chart %s: %w", path.Base(dir), err)
		}
	}
	manifest, err := examples.FS.ReadFile(stackManifest)
	if err != nil {
		return err
	}
	return statedir.WriteFile(s.Dir.Path(StackFile), bytes.ReplaceAll(manifest, []byte(stackRepository), []byte(server.RepositoryURL())))
}

func publishExample(server *chartserver.Server, dir string) error {
	chart, err := fs.Sub(examples.FS, dir)
	if err != nil {
		return err
	}
	archive, err := chartserver.Package(chart)
	if err != nil {
		return err
	}
	_, err = server.Publish(archive)
	return err
}

// followRepository moves the groups to the repository's new port, before the controller starts.
// Whoever has taken the old one would otherwise choose what Helm installs, as the administrator.
func (s *Sandbox) followRepository(ctx context.Context) error {
	if !s.options.runs(Controller) || len(s.state.LostRepositoryPorts) == 0 {
		return nil
	}
	fmt.Fprintln(s.progress, "Moving ApplicationGroups to the chart repository's new port")
	// Nothing answers them yet, and a later step installs them again.
	if err := RemoveWebhooks(ctx, s.client); err != nil {
		return err
	}
	if err := waitFor(ctx, "the ApplicationGroups to move", s.moveGroups); err != nil {
		return err
	}
	s.state.LostRepositoryPorts = nil
	return s.Dir.Save(s.state)
}

func (s *Sandbox) moveGroups(ctx context.Context) error {
	var moves []string
	for _, port := range s.state.LostRepositoryPorts {
		moves = append(moves, "://"+address(port)+"/", "://"+address(s.state.Ports[chartRepository])+"/")
	}
	client, err := versioned.NewForConfig(s.Config)
	if err != nil {
		return err
	}
	api := client.OrkestraV1alpha1().ApplicationGroups()
	groups, err := api.List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, group := range groups.Items {
		for i, application := range group.Spec.Applications {
			moved := strings.NewReplacer(moves...).Replace(application.Spec.Chart.URL)
			if moved == application.Spec.Chart.URL {
				continue
			}
			patch := fmt.Appendf(nil, `[{"op": "replace", "path": "/spec/applications/%d/spec/chart/url", "value": %q}]`, i, moved)
			if _, err := api.Patch(ctx, group.Name, types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: apply.FieldManager}); err != nil {
				return err
			}
		}
	}
	return nil
}
