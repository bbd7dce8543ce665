package scheduler

import (
	"fmt"

	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins"

	"coppice.dev/coppice/pkg/plugins/gang"
	"coppice.dev/coppice/pkg/plugins/topologypack"
)

// checkArgs refuses the pluginConfig entries that kube-scheduler would pass over in silence.
func checkArgs(profiles []config.KubeSchedulerProfile) error {
	builtIn := plugins.NewInTreeRegistry()
	for i, profile := range profiles {
		for j, entry := range profile.PluginConfig {
			switch {
			case entry.Name == topologypack.Name:
				return fmt.Errorf("profiles[%d].pluginConfig[%d]: %s takes no args: remove the entry", i, j, entry.Name)
			case entry.Name != gang.Name && builtIn[entry.Name] == nil:
				return fmt.Errorf("profiles[%d].pluginConfig[%d]: there is no plugin %q: name %s, or one of kube-scheduler's", i, j, entry.Name, gang.Name)
			}
		}
	}
	return nil
}
