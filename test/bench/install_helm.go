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

	"coppice.dev/coppice/internal/appgroup/release"
	"coppice.dev/coppice/test/harness"
)

// installBackToBack times Helm's installs with nothing between them. The charts are
// loaded before the clock starts, and the installs share their clients and caches.
func installBackToBack(ctx context.Context, cluster *harness.Cluster, namespace string, s stack) (time.Duration, error) {
	var charts []*chart.Chart
	for _, node := range s.releases() {
		archive, err := s.archive(node.Name)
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

// helmConfiguration acts as the administrator, with no rate limit and no cache on disk to slow the baseline.
func helmConfiguration(cluster *harness.Cluster, namespace string) (*action.Configuration, error) {
	clients, err := release.NewCluster(cluster.Config)
	if err != nil {
		return nil, err
	}
	config, objects := action.NewConfiguration(), kube.New(clients)
	err = config.Init(clients, namespace, "secret")
	config.KubeClient, objects.Namespace = objects, namespace
	return config, err
}
