// Package sandbox runs a Kubernetes cluster with Coppice on one machine. All of
// it is real except the kubelets.
//
// Start works in this order, and each step waits for the one before:
//
//  1. Lock the directory, and make the keys and tokens that it lacks. Serve
//     the example charts.
//  2. Start etcd and the API server.
//  3. Apply the shipped manifests, and register the nodes.
//  4. Start the simulated kubelet, the controller manager, the default
//     scheduler, and Coppice's scheduler and controller. The last two run under
//     their shipped ServiceAccounts.
//  5. Write the kubeconfig.
//
// Stop goes the other way. Everything listens on loopback only, and what shows
// the cluster's data asks for credentials. Secrets travel in files that only
// their owner can read, never in arguments.
package sandbox
