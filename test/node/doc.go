// Package node tests Coppice's images and chart on a real node.
//
// The sandbox supplies a bare control plane. A kubelet, kube-proxy and containerd
// join it, and Helm installs the chart, so that Coppice runs as it would for an
// administrator: in pods, behind Services, with its ServiceAccounts' tokens.
//
// Run it with `make test-node`. The test changes mounts and routes, so it runs
// only as the first process of the namespaces that hack/test-node.sh makes.
// Anywhere else, it is skipped.
package node
