// Package settest builds PodCliqueSets for tests, so that a fixture shows only the
// fields that matter.
package settest

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
)

// SetBuilder is a PodCliqueSet under construction.
type SetBuilder struct{ set grovev1.PodCliqueSet }

// Set starts a set of one replica in the namespace "ns".
func Set(name string, cliques ...*CliqueBuilder) *SetBuilder {
	b := &SetBuilder{}
	b.set.ObjectMeta = metav1.ObjectMeta{Namespace: "ns", Name: name, UID: types.UID("uid-" + name)}
	b.set.Spec.Replicas = 1
	for _, clique := range cliques {
		b.set.Spec.Template.Cliques = append(b.set.Spec.Template.Cliques, clique.clique)
	}
	return b
}

// Build returns a copy of the set, without defaults.
func (b *SetBuilder) Build() *grovev1.PodCliqueSet { return b.set.DeepCopy() }

// Replicas sets the number of set replicas.
func (b *SetBuilder) Replicas(n int32) *SetBuilder {
	b.set.Spec.Replicas = n
	return b
}

// Pack constrains each set replica.
func (b *SetBuilder) Pack(domain grovev1.TopologyDomain) *SetBuilder {
	b.set.Spec.Template.TopologyConstraint = pack(domain)
	return b
}

// Priority sets the template's PriorityClass.
func (b *SetBuilder) Priority(class string) *SetBuilder {
	b.set.Spec.Template.PriorityClassName = class
	return b
}

// With makes any other change.
func (b *SetBuilder) With(change func(*grovev1.PodCliqueSet)) *SetBuilder {
	change(&b.set)
	return b
}

// Startup sets the order in which cliques start.
func (b *SetBuilder) Startup(order grovev1.CliqueStartupType) *SetBuilder {
	b.set.Spec.Template.StartupType = &order
	return b
}

// HealAfter sets the terminationDelay.
func (b *SetBuilder) HealAfter(delay time.Duration) *SetBuilder {
	b.set.Spec.Template.TerminationDelay = &metav1.Duration{Duration: delay}
	return b
}

// Group adds a scaling group. An empty domain leaves it unconstrained.
func (b *SetBuilder) Group(name string, replicas, minAvailable int32, domain grovev1.TopologyDomain, members ...string) *SetBuilder {
	groups := &b.set.Spec.Template.PodCliqueScalingGroupConfigs
	*groups = append(*groups, grovev1.PodCliqueScalingGroupConfig{
		Name: name, CliqueNames: members, Replicas: &replicas, MinAvailable: &minAvailable, TopologyConstraint: pack(domain),
	})
	return b
}

// CliqueBuilder is a clique template under construction.
type CliqueBuilder struct{ clique grovev1.PodCliqueTemplateSpec }

// Clique starts a clique whose pods have one container and ask for nothing.
func Clique(name string, replicas int32) *CliqueBuilder {
	return &CliqueBuilder{grovev1.PodCliqueTemplateSpec{Name: name, Spec: grovev1.PodCliqueSpec{
		Replicas: replicas,
		PodSpec:  corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "example.invalid/model"}}},
	}}}
}

// With makes any other change.
func (b *CliqueBuilder) With(change func(*grovev1.PodCliqueTemplateSpec)) *CliqueBuilder {
	change(&b.clique)
	return b
}

// Min sets minAvailable.
func (b *CliqueBuilder) Min(n int32) *CliqueBuilder {
	b.clique.Spec.MinAvailable = &n
	return b
}

// Pack constrains the clique.
func (b *CliqueBuilder) Pack(domain grovev1.TopologyDomain) *CliqueBuilder {
	b.clique.TopologyConstraint = pack(domain)
	return b
}

// After sets startsAfter.
func (b *CliqueBuilder) After(parents ...string) *CliqueBuilder {
	b.clique.Spec.StartsAfter = parents
	return b
}

// GPUs makes each pod ask for GPUs.
func (b *CliqueBuilder) GPUs(n int64) *CliqueBuilder {
	b.clique.Spec.PodSpec.Containers[0].Resources.Limits = corev1.ResourceList{"nvidia.com/gpu": *resource.NewQuantity(n, resource.DecimalSI)}
	return b
}

// Scheduler sets the pods' schedulerName.
func (b *CliqueBuilder) Scheduler(name string) *CliqueBuilder {
	b.clique.Spec.PodSpec.SchedulerName = name
	return b
}

func pack(domain grovev1.TopologyDomain) *grovev1.TopologyConstraint {
	if domain == "" {
		return nil
	}
	return &grovev1.TopologyConstraint{PackDomain: domain}
}
