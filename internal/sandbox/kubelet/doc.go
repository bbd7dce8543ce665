// Package kubelet simulates the kubelet of every node in a cluster. It writes
// what a kubelet would write to the API, and runs no container.
//
// The unit of work is a node with its pods, so admission on one node is never
// concurrent. Everything is derived from the API objects, which lets a resumed
// sandbox carry on where it stopped:
//
//   - A node is given a size and turned Ready.
//   - A new pod passes the kubelet's own admission check against the pods
//     already there, and then runs; or it fails, as OutOfcpu for example.
//   - A pod with a start gate stays in that init container until the file that it
//     mounts would say to go on.
//   - A deleted pod's containers end, and the pod is removed.
//   - The annotation fleet.StateAnnotation overrides a pod's or a node's health.
//
// There are no heartbeats, so thousands of idle nodes cost nothing. The node
// lifecycle controller therefore has to be off, and for a node that is down
// this package does its part: it taints the node and marks its pods not ready.
// Nothing else happens there, so deleted pods stay terminating.
package kubelet
