package sandbox

import (
	"context"
	"encoding/json"
	"fmt"
	"os"

	"coppice.dev/coppice/internal/cli/controlcenter"
	"coppice.dev/coppice/internal/sandbox/statedir"
)

// serveControlCenter costs the cluster nothing until somebody opens the page.
func (s *Sandbox) serveControlCenter(ctx context.Context) error {
	options := controlcenter.Options{Config: s.Config, Context: "coppice-sandbox", Port: s.state.Ports[controlCenter]}
	signpost := controlcenter.Signpost{APIServer: s.Config.Host}
	if s.options.runs(Controller) {
		signpost.Controller = s.url("http", Controller)
		controller, err := controlcenter.RuntimeAt(signpost.Controller)
		if err != nil {
			return err
		}
		options.Runtimes = append(options.Runtimes, controller)
	}
	server, err := controlcenter.Listen(options)
	if err != nil {
		options.Port = 0 // Its own was taken while the cluster started.
		server, err = controlcenter.Listen(options)
	}
	if err != nil {
		return fmt.Errorf("serving the Control Center: %w", err)
	}
	s.runInside(ctx, "The Control Center", server.Serve)

	signpost.Address = server.Address()
	data, err := json.MarshalIndent(signpost, "", "  ")
	if err != nil {
		return err
	}
	path := s.Dir.Path(controlcenter.SignpostFile)
	s.stops = append(s.stops, func() { os.Remove(path) })
	return statedir.WriteFile(path, append(data, '\n'))
}
