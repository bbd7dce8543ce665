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
	etcdPeer           = "etcd-peer"
	controllerMetrics  = "controller-metrics"
	controllerWebhooks = "controller-webhooks"
	chartRepository    = "chart-repository"
	controlCenter      = "control-center"
)

// ControllerProfiling is the listener with the controller's pprof pages.
const ControllerProfiling = "controller-profiling"

var otherListeners = []string{etcdPeer, controllerMetrics, controllerWebhooks, ControllerProfiling, chartRepository, controlCenter}

// assignPorts gives every listener a free port: its old one where possible.
func assignPorts(ports map[string]int) error {
	for _, name := range slices.Concat(Processes, otherListeners) {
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
