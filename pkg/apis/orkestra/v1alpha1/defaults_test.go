package v1alpha1

import (
	"testing"
	"time"

	"sigs.k8s.io/yaml"
)

func TestAGroupIsDueAsOftenAsAnyRelease(t *testing.T) {
	const plain, hourly = "{name: a}", "{name: b, spec: {release: {interval: 1h}}}"
	for spec, want := range map[string]time.Duration{
		"{applications: [" + plain + "]}":                 5 * time.Minute,
		"{applications: [" + hourly + "]}":                time.Hour,
		"{applications: [" + hourly + "," + plain + "]}":  5 * time.Minute,
		"{applications: [" + plain + "], interval: 2h}":   2 * time.Hour,
		"{applications: [" + hourly + "], interval: 2h}":  time.Hour,
		"{applications: [" + hourly + "], interval: 10s}": 10 * time.Second,
		"{applications: [" + plain + "], interval: 1ms}":  time.Second,
	} {
		var parsed ApplicationGroupSpec
		if err := yaml.UnmarshalStrict([]byte(spec), &parsed); err != nil {
			t.Fatal(err)
		}
		if got := parsed.CheckInterval(); got != want {
			t.Errorf("%s: got %s, want %s", spec, got, want)
		}
	}
}
