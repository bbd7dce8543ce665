package sandbox

import (
	"slices"
	"strconv"
	"strings"

	"coppice.dev/coppice/internal/sandbox/process"
)

// lazyGC trades some memory for CPU in the two processes that bound throughput.
var lazyGC = []string{"GOGC=200"}

func (s *Sandbox) apiServer() process.Spec {
	// Nothing here would lift the taint that this plugin puts on a new node.
	disabled := []string{"TaintNodesByCondition"}
	if !s.options.runs(ControllerManager) {
		disabled = append(disabled, "ServiceAccount")
	}
	return s.kubernetes(process.Spec{
		Name: APIServer, Env: lazyGC, ReadyURL: s.url("https", APIServer) + "/readyz",
		Args: slices.Concat(s.servingFlags(APIServer), []string{
			"--etcd-servers=" + s.url("https", Etcd),
			"--etcd-cafile=" + s.secret(etcdCertFile),
			"--etcd-certfile=" + s.secret(etcdCertFile),
			"--etcd-keyfile=" + s.secret(etcdKeyFile),
			"--authorization-mode=RBAC",
			"--token-auth-file=" + s.secret(tokensFile),
			"--service-account-issuer=https://kubernetes.default.svc",
			"--service-account-key-file=" + s.secret(serviceAccountKey),
			"--service-account-signing-key-file=" + s.secret(serviceAccountKey),
			"--service-cluster-ip-range=10.96.0.0/16",
			"--allow-privileged",
			// The strictest clusters have this on, so our RBAC has to satisfy it.
			"--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
			"--disable-admission-plugins=" + strings.Join(disabled, ","),
			// A loopback address cannot be a Service's endpoint.
			"--advertise-address=" + loopback,
			"--endpoint-reconciler-type=none",
			// Open watches would otherwise hold up the stop.
			"--shutdown-watch-termination-grace-period=1s",
		}),
	})
}

// idleControllers would need real kubelets, or would write to or poll every node for nothing.
var idleControllers = []string{
	"node-lifecycle-controller",
	"node-ipam-controller",
	"ttl-controller",
	"persistentvolume-attach-detach-controller",
	"persistentvolume-expander-controller",
}

func (s *Sandbox) controllerManager() process.Spec {
	return s.kubernetes(process.Spec{
		Name: ControllerManager, ReadyURL: s.url("https", ControllerManager) + "/healthz",
		Args: slices.Concat(s.componentFlags(ControllerManager), []string{
			"--controllers=*,-" + strings.Join(idleControllers, ",-"),
			"--root-ca-file=" + s.secret(caFile),
			"--service-account-private-key-file=" + s.secret(serviceAccountKey),
			"--flex-volume-plugin-dir=" + s.Dir.Path("flexvolume"),
			"--kube-api-qps=500",
			"--kube-api-burst=1000",
		}),
	})
}

func (s *Sandbox) defaultScheduler() process.Spec {
	return s.kubernetes(process.Spec{
		Name: DefaultScheduler, ReadyURL: s.url("https", DefaultScheduler) + "/readyz",
		Args: s.componentFlags(DefaultScheduler),
	})
}

// kubernetes completes the spec of one of Kubernetes' servers with the program to run.
func (s *Sandbox) kubernetes(spec process.Spec) process.Spec {
	if s.options.ControlPlane != "" {
		spec.Path = s.options.outside(spec.Name)
	} else {
		spec.Path, spec.Args = s.executable, append([]string{spec.Name}, spec.Args...)
	}
	return spec
}

// componentFlags are those that the controller manager and both schedulers share.
func (s *Sandbox) componentFlags(name string) []string {
	return append(s.servingFlags(name),
		"--kubeconfig="+s.Dir.KubeconfigOf(name),
		"--leader-elect=false",
		// For all else, such as the profiles, the API server is asked about the caller's token.
		"--authorization-always-allow-paths=/healthz,/readyz,/livez,/metrics",
		"--authentication-kubeconfig="+s.Dir.KubeconfigOf(name),
		"--authorization-kubeconfig="+s.Dir.KubeconfigOf(name),
		// The cluster has no authority for client certificates.
		"--authentication-skip-lookup")
}

func (s *Sandbox) servingFlags(name string) []string {
	return []string{
		"--bind-address=" + loopback,
		"--secure-port=" + strconv.Itoa(s.state.Ports[name]),
		"--tls-cert-file=" + s.secret(certFile),
		"--tls-private-key-file=" + s.secret(keyFile),
	}
}
