// Package v1alpha1 is the scheduler.grove.io API: the PodGang, through which a
// workload controller tells a scheduler which pods to place together.
//
// Two writers share a PodGang's status by server-side apply. Coppice's scheduler
// owns placementScore and the Scheduled condition of the gangs that it places.
// The controller that made the gang owns the rest.
//
// +kubebuilder:object:generate=true
// +groupName=scheduler.grove.io
package v1alpha1
