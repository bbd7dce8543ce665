package v1alpha1

import "slices"

// Clique returns the clique of that name, or nil.
func (t *PodCliqueSetTemplateSpec) Clique(name string) *PodCliqueTemplateSpec {
	for i := range t.Cliques {
		if t.Cliques[i].Name == name {
			return &t.Cliques[i]
		}
	}
	return nil
}

// ScalingGroupOf returns the scaling group that lists a clique, or nil.
func (t *PodCliqueSetTemplateSpec) ScalingGroupOf(clique string) *PodCliqueScalingGroupConfig {
	for i := range t.PodCliqueScalingGroupConfigs {
		if group := &t.PodCliqueScalingGroupConfigs[i]; slices.Contains(group.CliqueNames, clique) {
			return group
		}
	}
	return nil
}

func (t *PodCliqueSetTemplateSpec) cliqueNames() (names []string) {
	for i := range t.Cliques {
		names = append(names, t.Cliques[i].Name)
	}
	return names
}

func (t *PodCliqueSetTemplateSpec) groupNames() (names []string) {
	for _, group := range t.PodCliqueScalingGroupConfigs {
		names = append(names, group.Name)
	}
	return names
}
