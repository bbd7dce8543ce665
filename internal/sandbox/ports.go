package sandbox

import (
	"fmt"
	"net"
	"slices"
	"strconv"

	"coppice.dev/coppice/internal/sandbox/process"
)

const loopback = "127.0.0.1"

// Listeners besides the one that each process has under its own name.
const (
	etcdProbes        = "etcd-probes"
	etcdPeer          = "etcd-peer"
	controllerMetrics = "controller-metrics"
	chartRepository   = "chart-repository"
	controlCenter     = "control-center"
)

// The controller's listeners that take a token.
const (
	// ControllerWebhooks has the /katalog routes too.
	ControllerWebhooks = "controller-webhooks"
	// ControllerProfiling has its pprof pages.
	ControllerProfiling = "controller-profiling"
)

var otherListeners = []string{etcdPeer, etcdProbes, controllerMetrics, ControllerWebhooks, ControllerProfiling, chartRepository, controlCenter}

// assignPorts gives every listener a free port: its old one where possible.
func assignPorts(ports map[string]int) error {
	// Those that have one come first, or a listener that is new to the directory might be given it.
	names := slices.Concat(Processes, otherListeners)
	slices.SortStableFunc(names, func(a, b string) int { return ports[b] - ports[a] })
	for _, name := range names {
		listener, err := listen(ports[name])
		if err != nil {
			listener, err = listen(0)
		}
		if err != nil {
			return fmt.Errorf("finding a port for %s: %w", name, err)
		}
		// Holding each port until all are chosen keeps them distinct.
		defer listener.Close()
		if ports[name], err = process.Reserve(listener); err != nil {
			return fmt.Errorf("reserving a port for %s: %w", name, err)
		}
	}
	return nil
}

func listen(port int) (net.Listener, error) {
	return net.Listen("tcp", address(port))
}

func address(port int) string {
	return net.JoinHostPort(loopback, strconv.Itoa(port))
}

func (s *Sandbox) url(scheme, listener string) string {
	return scheme + "://" + address(s.state.Ports[listener])
}
