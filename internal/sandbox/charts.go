package sandbox

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"path"

	"coppice.dev/coppice/examples"
	"coppice.dev/coppice/internal/sandbox/chartserver"
	"coppice.dev/coppice/internal/sandbox/statedir"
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
