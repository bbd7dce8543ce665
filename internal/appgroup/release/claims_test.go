package release

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/yaml"
)

func TestWhichClaimsAStatefulSetHasAndScalesAway(t *testing.T) {
	const deletes = "persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}"
	for _, c := range []struct {
		spec, claim string
		ordinal     int
		scaledAway  bool
	}{
		{deletes + ", replicas: 2", "disk-db-1", 1, false},
		{deletes + ", replicas: 2", "disk-db-2", 2, true},
		{deletes + ", replicas: 2, ordinals: {start: 1}", "disk-db-0", 0, true},
		{deletes + ", replicas: 2, ordinals: {start: 1}", "disk-db-2", 2, false},
		{deletes, "disk-db-9", 9, false},
		{"replicas: 0", "disk-db-0", 0, false},
		{deletes + ", replicas: 0", "disk-db-1-0", -1, false},
		{deletes + ", replicas: 0", "other-db-0", -1, false},
	} {
		var set appsv1.StatefulSet
		if err := yaml.UnmarshalStrict([]byte("{metadata: {name: db}, spec: {volumeClaimTemplates: [{metadata: {name: disk}}], "+c.spec+"}}"), &set); err != nil {
			t.Fatal(err)
		}
		if ordinal, away := ordinalOf(&set, c.claim), scalesAway(&set, c.claim); ordinal != c.ordinal || away != c.scaledAway {
			t.Errorf("%+v: got %d, %t", c, ordinal, away)
		}
	}
}
