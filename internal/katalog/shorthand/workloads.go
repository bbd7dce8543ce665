package shorthand

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// labelWorkload keeps apart the pods of one owner's several workloads.
const labelWorkload = "coppice.dev/workload"

func (k podKeys) selected(place Place) (*metav1.LabelSelector, corev1.PodTemplateSpec) {
	selector := place.ownerSelector()
	selector[labelWorkload] = LabelValue(place.Name)
	return &metav1.LabelSelector{MatchLabels: selector}, k.template(place.Name, labels.Merge(place.Labels, selector))
}

type deploymentKeys struct {
	podKeys
	Replicas      *int32             `json:"replicas"`
	RollingUpdate *rollingUpdateKeys `json:"rollingUpdate"`
}

type rollingUpdateKeys struct {
	profiled
	appsv1.RollingUpdateDeployment
}

func buildDeployment(keys deploymentKeys, place Place) *appsv1.Deployment {
	spec := appsv1.DeploymentSpec{Replicas: keys.Replicas}
	spec.Selector, spec.Template = keys.selected(place)
	if keys.RollingUpdate != nil {
		spec.Strategy.RollingUpdate = &keys.RollingUpdate.RollingUpdateDeployment
	}
	return &appsv1.Deployment{Spec: spec}
}

type statefulSetKeys struct {
	podKeys
	Replicas             *int32 `json:"replicas"`
	ServiceName          string `json:"serviceName"`
	VolumeClaimTemplates []struct {
		claimKeys
		Name      string `json:"name"`
		MountPath string `json:"mountPath"`
	} `json:"volumeClaimTemplates"`
}

func buildStatefulSet(keys statefulSetKeys, place Place) *appsv1.StatefulSet {
	spec := appsv1.StatefulSetSpec{Replicas: keys.Replicas, ServiceName: cmp.Or(keys.ServiceName, place.Name)}
	for _, template := range keys.VolumeClaimTemplates {
		claim := buildClaim(template.claimKeys, place)
		claim.Name = cmp.Or(template.Name, "data")
		spec.VolumeClaimTemplates = append(spec.VolumeClaimTemplates, *claim)
		if template.MountPath != "" {
			keys.VolumeMounts = append(keys.VolumeMounts, corev1.VolumeMount{Name: claim.Name, MountPath: template.MountPath})
		}
	}
	spec.Selector, spec.Template = keys.selected(place)
	return &appsv1.StatefulSet{Spec: spec}
}

type jobKeys struct {
	podKeys
	BackoffLimit          *int32 `json:"backoffLimit"`
	ActiveDeadlineSeconds *int64 `json:"activeDeadlineSeconds"`
}

// buildJob keeps the owner's label off the pods, where it would draw its Services' traffic.
func buildJob(keys jobKeys, place Place) *batchv1.Job {
	template := keys.template(place.Name, place.Labels)
	template.Spec.RestartPolicy = corev1.RestartPolicyNever
	return &batchv1.Job{Spec: batchv1.JobSpec{
		Template: template, BackoffLimit: cmp.Or(keys.BackoffLimit, new(int32(3))), ActiveDeadlineSeconds: keys.ActiveDeadlineSeconds,
	}}
}

type cronJobKeys struct {
	jobKeys
	Schedule          string                    `json:"schedule"`
	Suspend           *bool                     `json:"suspend"`
	ConcurrencyPolicy batchv1.ConcurrencyPolicy `json:"concurrencyPolicy"`
}

func buildCronJob(keys cronJobKeys, place Place) *batchv1.CronJob {
	return &batchv1.CronJob{Spec: batchv1.CronJobSpec{
		Schedule: keys.Schedule, Suspend: keys.Suspend, ConcurrencyPolicy: keys.ConcurrencyPolicy,
		JobTemplate: batchv1.JobTemplateSpec{Spec: buildJob(keys.jobKeys, place).Spec},
	}}
}

type autoscalerKeys struct {
	Target      autoscalingv2.CrossVersionObjectReference `json:"scaleTargetRef"`
	MinReplicas *int32                                    `json:"minReplicas"`
	MaxReplicas int32                                     `json:"maxReplicas"`
	TargetCPU   *int32                                    `json:"targetCPUUtilizationPercentage"`
	Behavior    *behaviorKeys                             `json:"behavior"`
}

type behaviorKeys struct {
	profiled
	autoscalingv2.HorizontalPodAutoscalerBehavior
}

func buildAutoscaler(keys autoscalerKeys, place Place) *autoscalingv2.HorizontalPodAutoscaler {
	spec := autoscalingv2.HorizontalPodAutoscalerSpec{
		MinReplicas: keys.MinReplicas, MaxReplicas: keys.MaxReplicas,
		ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{
			APIVersion: cmp.Or(keys.Target.APIVersion, appsv1.SchemeGroupVersion.String()),
			Kind:       cmp.Or(keys.Target.Kind, "Deployment"),
			Name:       cmp.Or(keys.Target.Name, place.Owner+deploymentSuffix),
		},
	}
	if keys.TargetCPU != nil {
		spec.Metrics = []autoscalingv2.MetricSpec{{Type: autoscalingv2.ResourceMetricSourceType, Resource: &autoscalingv2.ResourceMetricSource{
			Name: corev1.ResourceCPU, Target: autoscalingv2.MetricTarget{Type: autoscalingv2.UtilizationMetricType, AverageUtilization: keys.TargetCPU},
		}}}
	}
	if keys.Behavior != nil {
		spec.Behavior = &keys.Behavior.HorizontalPodAutoscalerBehavior
	}
	return &autoscalingv2.HorizontalPodAutoscaler{Spec: spec}
}

type budgetKeys struct {
	profiled
	MinAvailable   *intstr.IntOrString `json:"minAvailable"`
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable"`
	Selector       map[string]string   `json:"selector"`
}

func buildBudget(keys budgetKeys, place Place) *policyv1.PodDisruptionBudget {
	if len(keys.Selector) == 0 {
		keys.Selector = place.ownerSelector()
	}
	return &policyv1.PodDisruptionBudget{Spec: policyv1.PodDisruptionBudgetSpec{
		MinAvailable: keys.MinAvailable, MaxUnavailable: keys.MaxUnavailable, Selector: &metav1.LabelSelector{MatchLabels: keys.Selector},
	}}
}
