// Package fieldcheck holds the checks of single fields that all of Coppice's APIs make.
package fieldcheck

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// OneOf refuses a value that is not allowed, and lists those that are.
func OneOf[T ~string](path *field.Path, value T, allowed ...T) field.ErrorList {
	if slices.Contains(allowed, value) {
		return nil
	}
	return field.ErrorList{field.NotSupported(path, value, allowed)}
}

// By returns an error for each complaint of a function such as validation.IsDNS1123Label.
func By[T any](path *field.Path, value T, complaints func(T) []string) (errs field.ErrorList) {
	for _, complaint := range complaints(value) {
		errs = append(errs, field.Invalid(path, value, complaint))
	}
	return errs
}
