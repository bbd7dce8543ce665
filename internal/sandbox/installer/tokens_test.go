package installer_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"coppice.dev/coppice/internal/katalog/oncop"
	"coppice.dev/coppice/manifests"
)

func TestKatalogRoutesAreOfferedOverTLS(t *testing.T) {
	const bundle = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
	values := fmt.Sprintf("certificates: {mode: cert-manager}\nkatalog: {caBundle: %q}", bundle)
	ports := objects[corev1.Service](t, values, "Service")[manifests.ControllerService].Spec.Ports
	if !slices.ContainsFunc(ports, func(p corev1.ServicePort) bool { return p.Port == 8443 && p.TargetPort.StrVal == "webhooks" }) {
		t.Errorf("the Service has the ports %v", ports)
	}
	if spec := objects[map[string]any](t, values, "Certificate")["coppice-webhooks"]["spec"]; !strings.Contains(fmt.Sprint(spec), "coppice-controller.coppice-system.svc") {
		t.Errorf("the certificate is not for that Service: %v", spec)
	}
	env := objects[appsv1.Deployment](t, values, "Deployment")["coppice-controller"].Spec.Template.Spec.Containers[0].Env
	if !slices.Contains(env, corev1.EnvVar{Name: oncop.AuthoritiesVariable, Value: bundle}) {
		t.Errorf("the controller has the variables %v", env)
	}
}

func TestAnUnverifiedServerIsShownATokenForMetricsAlone(t *testing.T) {
	const values, name = "monitoring: {serviceMonitor: {enabled: true}}", "coppice-metrics"
	monitor := fmt.Sprint(objects[map[string]any](t, values, "ServiceMonitor")["coppice"])
	if strings.Contains(monitor, "bearerTokenFile") || !strings.Contains(monitor, "key:token name:"+name) {
		t.Errorf("the ServiceMonitor is %s", monitor)
	}
	account := objects[corev1.Secret](t, values, "Secret")[name].Annotations[corev1.ServiceAccountNameKey]
	var rules []rbacv1.PolicyRule
	for _, binding := range objects[rbacv1.ClusterRoleBinding](t, values, "ClusterRoleBinding") {
		if slices.ContainsFunc(binding.Subjects, func(subject rbacv1.Subject) bool { return subject.Name == account }) {
			rules = append(rules, objects[rbacv1.ClusterRole](t, values, "ClusterRole")[binding.RoleRef.Name].Rules...)
		}
	}
	if diff := cmp.Diff([]rbacv1.PolicyRule{{NonResourceURLs: []string{"/metrics"}, Verbs: []string{"get"}}}, rules); diff != "" {
		t.Errorf("the token's rights (-want +got):\n%s", diff)
	}
}
