package process

import (
	"errors"
	"net"
)

// Reserve keeps a listener's port for a child that will listen there within a minute, once
// the listener is closed. It leaves a connection in TIME_WAIT: the kernel then offers the
// port to nobody who asks for any free one, and still gives it to a server that names it.
func Reserve(listener net.Listener) (port int, err error) {
	client, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		return 0, err
	}
	server, err := listener.Accept()
	if err == nil {
		err = server.Close() // The side that closes first is the one that waits.
	}
	return listener.Addr().(*net.TCPAddr).Port, errors.Join(err, client.Close())
}
