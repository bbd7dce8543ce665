// Package startgate is the protocol between the controller and cmd/startgate.
//
// The controller keeps a pod annotation that says whom the pod waits for, and in
// the end sets it to Open. The kubelet projects it into a file, which the pod's
// last init container reads. So the pod needs no token, no Role and no watch.
// A gate that has opened never closes.
//
// The package imports only the standard library, which keeps the binary small.
package startgate
