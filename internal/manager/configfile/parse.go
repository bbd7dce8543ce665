// Package configfile reads the controller's configuration strictly, and reports every bad value by its key.
package configfile

import (
	"errors"

	"coppice.dev/coppice/internal/yamlfile"
	configv1 "coppice.dev/coppice/pkg/apis/config/v1alpha1"
)

// Parse reads a configuration in YAML or JSON, and returns it defaulted and valid.
// An unknown, repeated or wrongly capitalised key is an error. Each error names its line.
func Parse(data []byte) (*configv1.OperatorConfiguration, error) {
	documents, err := yamlfile.Read("", data)
	switch {
	case err != nil:
		return nil, err
	case len(documents) == 0:
		return nil, errors.New("the configuration is empty: begin it with apiVersion: " + configv1.APIVersion + " and kind: " + configv1.Kind)
	case len(documents) > 1:
		return nil, documents[1].Errorf("found several YAML documents: merge them into one")
	}
	config := &configv1.OperatorConfiguration{}
	if err := documents[0].Decode(config); err != nil {
		return nil, err
	}
	config.Default()
	var errs []error
	for _, err := range validate(config) {
		errs = append(errs, &yamlfile.Error{Line: documents[0].Nearest(err.Field).Line, Err: err})
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	return config, nil
}
