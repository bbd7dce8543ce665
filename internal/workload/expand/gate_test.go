package expand

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

// A cluster that assigns users, as OpenShift does, refuses a container that names its own.
func TestTheGateNamesAUserOnlyInAPodThatIsRoot(t *testing.T) {
	for name, c := range map[string]struct {
		pod   *corev1.PodSecurityContext
		names bool
	}{
		"no user":      {nil, false},
		"another user": {&corev1.PodSecurityContext{RunAsUser: new(int64(1000))}, false},
		"root":         {&corev1.PodSecurityContext{RunAsUser: new(int64(0))}, true},
	} {
		if gate := gateSecurity(&corev1.PodSpec{SecurityContext: c.pod}); (gate.RunAsUser != nil) != c.names || !*gate.RunAsNonRoot {
			t.Errorf("%s: got %+v", name, gate)
		}
	}
}
