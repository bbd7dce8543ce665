package sandbox

import (
	"context"
	"fmt"

	"coppice.dev/coppice/internal/sandbox/gpudriver"
)

// startGPUDriver stands in for NVIDIA's DRA driver if the configuration needs one.
func (s *Sandbox) startGPUDriver(ctx context.Context) error {
	if !s.mnnvl {
		return nil
	}
	fmt.Fprintln(s.progress, "Standing in for NVIDIA's DRA driver")
	if err := gpudriver.Install(ctx, s.Config); err != nil {
		return err
	}
	s.runInside(ctx, "The stand-in for NVIDIA's driver", func(ctx context.Context) error { return gpudriver.Run(ctx, s.Config, s.client) })
	return nil
}
