package adapter

import (
	"fmt"
	"slices"

	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"coppice.dev/coppice/pkg/plugins/gang"
	"coppice.dev/coppice/pkg/plugins/topologypack"
)

// checkProfile refuses a profile that would bind gangs without their guarantees.
func checkProfile(profile string, plugins *config.Plugins) error {
	type need struct {
		point, name string
		at          int
	}
	needs := []need{
		{"preFilter", topologypack.Name, index(plugins.PreFilter, topologypack.Name)},
		{"filter", topologypack.Name, index(plugins.Filter, topologypack.Name)},
		{"preBind", gang.Name, index(plugins.PreBind, gang.Name)},
		{"permit", gang.Name, index(plugins.Permit, gang.Name)},
	}
	if !slices.ContainsFunc(needs, func(n need) bool { return n.at >= 0 }) {
		return nil
	}
	for _, n := range needs {
		if n.at < 0 {
			return fmt.Errorf("profile %s has %s disabled at %s: enable it there, or disable both %s and %s under multiPoint to schedule without gangs",
				profile, n.name, n.point, gang.Name, topologypack.Name)
		}
	}
	for _, provisioner := range []string{names.VolumeBinding, names.DynamicResources} {
		if index(plugins.PreBind, provisioner) > index(plugins.PreBind, gang.Name) {
			return fmt.Errorf("profile %s runs %s before %s at preBind, so members would be bound while others still lack their volumes or devices: put %[2]s after it",
				profile, gang.Name, provisioner)
		}
	}
	if index(plugins.PostFilter, names.DefaultPreemption) >= 0 {
		return fmt.Errorf("profile %s enables %s, which would break gangs pod by pod: remove it, since the gang queue preempts for all pods", profile, names.DefaultPreemption)
	}
	return nil
}

func index(set config.PluginSet, name string) int {
	return slices.IndexFunc(set.Enabled, func(plugin config.Plugin) bool { return plugin.Name == name })
}
