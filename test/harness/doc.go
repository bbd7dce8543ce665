// Package harness gives tests a real cluster: a bin/sandbox process, with
// clients for it.
//
// Most tests share one cluster and run in parallel. Each keeps to a namespace
// and a pool of nodes of its own:
//
//	func TestSomething(t *testing.T) {
//		t.Parallel()
//		ns := cluster.Namespace(t)
//		pool := cluster.Pool(t, harness.Layout{{7, 6}}) // one block of two racks
//		pod := &corev1.Pod{ObjectMeta: ..., Spec: pool.PodSpec(8)}
//		...
//		cluster.Eventually(t, "the pod is bound", func() error { ... })
//	}
//
// A test that kills a process or needs other flags takes a Private cluster.
//
// Two environment variables put every cluster on an older Kubernetes.
// COPPICE_TEST_KUBERNETES is the version that its API server must report.
// COPPICE_TEST_CONTROL_PLANE is a directory with that version's programs; without
// it, the built-in ones emulate the version.
//
// COPPICE_TEST_BIN is a directory with Coppice's programs to use in place of bin.
package harness
