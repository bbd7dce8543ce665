package process_test

import (
	"net"
	"strconv"
	"testing"

	"coppice.dev/coppice/internal/sandbox/process"
)

func TestAReservedPortGoesOnlyToWhoeverNamesIt(t *testing.T) {
	listen := func(port int) net.Listener {
		listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port))
		if err != nil {
			t.Fatal(err)
		}
		return listener
	}
	reserved := map[int]bool{}
	for range 100 {
		listener := listen(0)
		port, err := process.Reserve(listener)
		if listener.Close(); err != nil {
			t.Fatal(err)
		}
		reserved[port] = true
	}
	// Unreserved, about thirty of these would hit one.
	for range 2000 {
		listener := listen(0)
		if listener.Close(); reserved[listener.Addr().(*net.TCPAddr).Port] {
			t.Fatalf("%s was given away", listener.Addr())
		}
	}
	for port := range reserved {
		listen(port).Close()
	}
}
