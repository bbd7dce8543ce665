// Package v1alpha1 is the orkestra.azure.microsoft.com API: the ApplicationGroup,
// a graph of Helm releases that is rolled out, rolled back and removed as one.
//
// +kubebuilder:object:generate=true
// +groupName=orkestra.azure.microsoft.com
// +groupGoName=Orkestra
package v1alpha1
