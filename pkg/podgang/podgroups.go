package podgang

import (
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	schedulingv1beta1 "k8s.io/api/scheduling/v1beta1"
	coscheduling "sigs.k8s.io/scheduler-plugins/apis/scheduling/v1alpha1"

	grove "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
)

// FromPodGroup reads a PodGroup of scheduler-plugins. Its minResources is not
// needed, since the pods themselves are planned.
func FromPodGroup(pg *coscheduling.PodGroup, members []*corev1.Pod, levels Levels) (*Gang, error) {
	gang, err := oneRole(Key{Source: SourcePodGroup, Namespace: pg.Namespace, Name: pg.Name}, &pg.ObjectMeta, members, levels)
	if err != nil {
		return nil, err
	}
	if gang.Root.Min = max(int(pg.Spec.MinMember), 1); gang.Root.Min > grove.MaxGangPods {
		return nil, fmt.Errorf("spec.minMember is %d, and %s", gang.Root.Min, tooLarge)
	}
	return gang, nil
}

// FromNativePodGroup reads a PodGroup of Kubernetes itself.
func FromNativePodGroup(pg *schedulingv1beta1.PodGroup, members []*corev1.Pod, levels Levels) (*Gang, error) {
	if pg.Spec.ParentCompositePodGroupName != nil {
		return nil, errors.New("spec.parentCompositePodGroupName is not supported: describe a nested gang with a PodGang or a PodCliqueSet")
	}
	gang, err := oneRole(Key{Source: SourceNativePodGroup, Namespace: pg.Namespace, Name: pg.Name}, &pg.ObjectMeta, members, levels)
	if err != nil {
		return nil, err
	}
	gang.Root.Min = 1
	if policy := pg.Spec.SchedulingPolicy.Gang; policy != nil {
		if gang.Root.Min = int(policy.MinCount); gang.Root.Min > grove.MaxGangPods {
			return nil, fmt.Errorf("spec.schedulingPolicy.gang.minCount is %d, and %s", gang.Root.Min, tooLarge)
		}
	}
	if constraints := pg.Spec.SchedulingConstraints; constraints != nil && len(constraints.Topology) > 0 {
		gang.Root.Required = constraints.Topology[0].Key // the API allows one
	}
	gang.Indivisible = pg.Spec.DisruptionMode != nil && pg.Spec.DisruptionMode.All != nil
	return gang, nil
}
