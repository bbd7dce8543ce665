package setcheck

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"

	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
)

// maxCliques also bounds the scaling groups, and so the cost of checks that compare all pairs.
const maxCliques = 256

// validateLengths comes before all else, since a long list would make the rest slow.
func validateLengths(template *grovev1.PodCliqueSetTemplateSpec) (errs field.ErrorList) {
	tooMany := func(path *field.Path, length int) {
		if length > maxCliques {
			errs = append(errs, field.Invalid(path, field.OmitValueType{}, fmt.Sprintf("has %d items, and may have %d: use replicas for parts that are alike, or split the set", length, maxCliques)))
		}
	}
	tooMany(cliquesPath, len(template.Cliques))
	tooMany(groupsPath, len(template.PodCliqueScalingGroupConfigs))
	for i, group := range template.PodCliqueScalingGroupConfigs[:min(len(template.PodCliqueScalingGroupConfigs), maxCliques)] {
		tooMany(groupsPath.Index(i).Child("cliqueNames"), len(group.CliqueNames))
	}
	for i, clique := range template.Cliques[:min(len(template.Cliques), maxCliques)] {
		tooMany(cliquesPath.Index(i).Child("spec", "startsAfter"), len(clique.Spec.StartsAfter))
	}
	return errs
}

// validatePodCounts checks the products of counts that are each valid.
func validatePodCounts(set *grovev1.PodCliqueSet) field.ErrorList {
	template := &set.Spec.Template
	var inGang, inReplica int64
	for _, clique := range template.Cliques {
		pods, most := int64(clique.Spec.Replicas), int64(clique.Spec.Replicas)
		if scale := clique.Spec.ScaleConfig; scale != nil {
			most = int64(scale.MaxReplicas)
		}
		if group := template.ScalingGroupOf(clique.Name); group != nil {
			pods, most = pods*int64(*group.Replicas), most*int64(*group.MinAvailable)
		}
		inGang, inReplica = inGang+most, inReplica+pods
	}
	if inGang > grovev1.MaxGangPods {
		return field.ErrorList{field.Invalid(cliquesPath, field.OmitValueType{}, fmt.Sprintf(
			"one gang would have up to %d pods, and may have %d: put the cliques that scale into a scaling group, with a low minAvailable", inGang, grovev1.MaxGangPods))}
	}
	if total := inReplica * int64(set.Spec.Replicas); total > grovev1.MaxSetPods {
		return field.ErrorList{field.Invalid(field.NewPath("spec", "replicas"), set.Spec.Replicas, fmt.Sprintf(
			"the set would have %d pods, and may have %d: lower this, or the replicas of its scaling groups", total, grovev1.MaxSetPods))}
	}
	return nil
}
