package manager

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"coppice.dev/coppice/internal/katalog/box"
	"coppice.dev/coppice/internal/katalog/oncop"
	"coppice.dev/coppice/internal/katalog/routes"
	"coppice.dev/coppice/internal/katalog/spec"
	"coppice.dev/coppice/internal/katalog/typed"
	"coppice.dev/coppice/internal/manager/operator"
	configv1 "coppice.dev/coppice/pkg/apis/config/v1alpha1"
)

// tokenVariable is the environment variable whose value opens every /katalog route.
const tokenVariable = "COPPICE_KATALOG_TOKEN"

// addKatalogs gives the process a box for each operator. It comes after addBuiltIn.
func (p *process) addKatalogs(server *rest.Config, config *configv1.OperatorConfiguration, set *spec.Set, code typed.Registry) error {
	if len(set.Operators) == 0 {
		return nil
	}
	for _, o := range set.Operators {
		if slices.ContainsFunc(p.builtIn, func(other operator.Runner) bool { return other.Health().Name == o.Name }) {
			return o.Node.Errorf("a built-in controller has this name: choose another")
		}
	}
	if _, err := oncop.Authorities(); err != nil {
		return err
	}
	// A limit of their own keeps a busy Katalog from delaying pods.
	server = rest.CopyConfig(server)
	server.QPS, server.Burst = config.ClientConnection.QPS, config.ClientConnection.Burst
	runtime, err := box.New(server, set, code)
	if err != nil {
		return err
	}
	p.boxes = runtime.Boxes
	p.caches, p.duties = append(p.caches, runtime.RunCaches), append(p.duties, runtime.Run)
	return nil
}

// katalogRoutes serves /katalog, and guards the profiles.
func (p *process) katalogRoutes(server *rest.Config, config *configv1.OperatorConfiguration, set *spec.Set) (*routes.Server, error) {
	// Callers whom nobody knows yet cause these requests, so they have a limit of their own too.
	server = rest.CopyConfig(server)
	server.QPS, server.Burst = 50, 100
	connection, err := rest.HTTPClientFor(server)
	if err != nil {
		return nil, fmt.Errorf("build API clients: %w", err)
	}
	kinds, kindsErr := apiutil.NewDynamicRESTMapper(server, connection)
	kube, kubeErr := kubernetes.NewForConfig(server)
	client, clientErr := dynamic.NewForConfig(server)
	if err := errors.Join(kindsErr, kubeErr, clientErr); err != nil {
		return nil, fmt.Errorf("build API clients: %w", err)
	}
	options := routes.Options{
		Katalogs: set, Kube: kube, Kinds: kinds, Token: strings.TrimSpace(os.Getenv(tokenVariable)), WhereTLS: p.whereTLS(config),
		Ready: func() bool { return p.ready() == nil }, Leader: p.leading.Load,
	}
	for _, runner := range p.builtIn {
		options.Operators = append(options.Operators, routes.BuiltIn{Runner: runner, Client: client, Configured: configured(config, runner.Subject().Kind.Kind)})
	}
	for _, b := range p.boxes {
		options.Operators = append(options.Operators, b)
	}
	return routes.New(options), nil
}

// configured reports whether the controllers of a kind have other than the default number of workers.
func configured(config *configv1.OperatorConfiguration, kind string) bool {
	workers := func(config *configv1.OperatorConfiguration) *int {
		return map[string]*int{
			"PodCliqueSet":          config.Controllers.PodCliqueSet.ConcurrentSyncs,
			"PodCliqueScalingGroup": config.Controllers.PodCliqueScalingGroup.ConcurrentSyncs,
			"PodClique":             config.Controllers.PodClique.ConcurrentSyncs,
			"PodGang":               config.Controllers.PodGang.ConcurrentSyncs,
			"ApplicationGroup":      config.Controllers.ApplicationGroup.ConcurrentSyncs,
		}[kind]
	}
	return !ptr.Equal(workers(config), workers(defaultConfig()))
}
