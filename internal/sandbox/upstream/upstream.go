// Package upstream holds the main functions of the programs that the sandbox
// borrows unchanged: etcd, the Kubernetes control plane and kubectl.
//
// They are linked into one binary, which starts itself once for each of them.
// Only cmd/sandbox imports this package, because it is slow to link.
package upstream

import (
	"os"

	"go.etcd.io/etcd/server/v3/etcdmain"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/component-base/cli"
	_ "k8s.io/component-base/logs/json/register"          // --logging-format=json
	_ "k8s.io/component-base/metrics/prometheus/clientgo" // client and work queue metrics
	kubectl "k8s.io/kubectl/pkg/cmd"
	kubectlutil "k8s.io/kubectl/pkg/cmd/util"
	apiserver "k8s.io/kubernetes/cmd/kube-apiserver/app"
	controllermanager "k8s.io/kubernetes/cmd/kube-controller-manager/app"
	scheduler "k8s.io/kubernetes/cmd/kube-scheduler/app"

	"coppice.dev/coppice/internal/sandbox"
)

// Servers are the main functions by name. Each reads os.Args and returns an exit code.
var Servers = map[string]func() int{
	sandbox.Etcd: func() int {
		etcdmain.Main(os.Args)
		return 0
	},
	sandbox.APIServer:         func() int { return cli.Run(apiserver.NewAPIServerCommand()) },
	sandbox.ControllerManager: func() int { return cli.Run(controllermanager.NewControllerManagerCommand()) },
	sandbox.DefaultScheduler:  func() int { return cli.Run(scheduler.NewSchedulerCommand()) },
}

// Kubectl runs kubectl, and exits if it fails. The given kubeconfig takes the
// place of the one in the home directory, so that a command meant for the
// sandbox does not reach a real cluster by default.
func Kubectl(args []string, kubeconfig string) {
	if os.Getenv(clientcmd.RecommendedConfigPathEnvVar) == "" {
		kubectlutil.CheckErr(os.Setenv(clientcmd.RecommendedConfigPathEnvVar, kubeconfig))
	}
	// With no kubeconfig at all, kubectl would try whatever listens on port 8080.
	clientcmd.ClusterDefaults.Server = ""
	genericclioptions.ErrEmptyConfig = clientcmd.NewEmptyConfigError(
		"no sandbox is running here: start one with `make sandbox`, or point KUBECONFIG at the kubeconfig in its directory")
	os.Args = append([]string{"kubectl"}, args...)
	kubectlutil.CheckErr(cli.RunNoErrOutput(kubectl.NewDefaultKubectlCommand()))
}
