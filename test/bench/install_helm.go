package main

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"helm.sh/helm/v4/pkg/action"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/kube"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"coppice.dev/coppice/test/harness"
)

// installBackToBack times Helm's installs with nothing between them. The charts are
// loaded before the clock starts, and the installs share their clients and caches.
func installBackToBack(ctx context.Context, cluster *harness.Cluster, namespace string, s stack) (time.Duration, error) {
	var charts []*chart.Chart
	for _, release := range s.releases() {
		archive, err := s.archive(release.Name)
		if err != nil {
			return 0, err
		}
		loaded, err := loader.LoadArchive(bytes.NewReader(archive))
		if err != nil {
			return 0, err
		}
		charts = append(charts, loaded)
	}
	config, err := helmConfiguration(cluster, namespace)
	if err != nil {
		return 0, err
	}

	began := time.Now()
	for _, c := range charts {
		install := action.NewInstall(config)
		install.Namespace, install.ReleaseName = namespace, c.Name()
		install.WaitStrategy, install.WaitForJobs, install.Timeout = kube.StatusWatcherStrategy, true, stallTimeout
		if _, err := install.RunWithContext(ctx, c, nil); err != nil {
			return 0, fmt.Errorf("installing %s: %w", c.Name(), err)
		}
	}
	return time.Since(began), nil
}

// helmConfiguration acts as the administrator, with no rate limit.
func helmConfiguration(cluster *harness.Cluster, namespace string) (*action.Configuration, error) {
	client, err := discovery.NewDiscoveryClientForConfig(cluster.Config)
	if err != nil {
		return nil, err
	}
	cached := memory.NewMemCacheClient(client)
	clients := &helmClients{config: cluster.Config, namespace: namespace, discovery: cached, mapper: restmapper.NewDeferredDiscoveryRESTMapper(cached)}
	config := action.NewConfiguration()
	return config, config.Init(clients, namespace, "secret")
}

// helmClients stands in for the helm command's, whose cache on disk would slow the baseline.
type helmClients struct {
	config    *rest.Config
	namespace string
	discovery discovery.CachedDiscoveryInterface
	mapper    meta.RESTMapper
}

func (c *helmClients) ToRESTConfig() (*rest.Config, error)    { return rest.CopyConfig(c.config), nil }
func (c *helmClients) ToRESTMapper() (meta.RESTMapper, error) { return c.mapper, nil }

func (c *helmClients) ToDiscoveryClient() (discovery.CachedDiscoveryInterface, error) {
	return c.discovery, nil
}

func (c *helmClients) ToRawKubeConfigLoader() clientcmd.ClientConfig {
	return clientcmd.NewDefaultClientConfig(clientcmdapi.Config{}, &clientcmd.ConfigOverrides{Context: clientcmdapi.Context{Namespace: c.namespace}})
}
