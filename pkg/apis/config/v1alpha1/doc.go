// Package v1alpha1 is the controller's configuration file,
// operator.config.grove.io/v1alpha1. Parse reads one strictly, fills in the
// defaults and reports every bad value by its key.
package v1alpha1
