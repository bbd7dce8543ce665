package harness

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"coppice.dev/coppice/manifests"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
)

const bypassLabel = "test.coppice.dev/no-webhooks"

// BypassWebhooks makes a namespace behave as if no webhook were installed, so that a
// test can see what the controllers do with a set that admission would refuse.
func (c *Cluster) BypassWebhooks(t testing.TB, namespace string) {
	t.Helper()
	exclude := func(webhooks ...string) []byte {
		for i, name := range webhooks {
			webhooks[i] = fmt.Sprintf(`{"name": "%s.coppice.dev", "namespaceSelector": {"matchExpressions": [{"key": %q, "operator": "DoesNotExist"}]}}`, name, bypassLabel)
		}
		return fmt.Appendf(nil, `{"webhooks": [%s]}`, strings.Join(webhooks, ", "))
	}
	api := c.Kube.AdmissionregistrationV1()
	_, err := api.MutatingWebhookConfigurations().Patch(t.Context(), manifests.WebhookConfiguration, types.StrategicMergePatchType, exclude("default.podcliquesets"), metav1.PatchOptions{})
	Must(t, err)
	_, err = api.ValidatingWebhookConfigurations().Patch(t.Context(), manifests.WebhookConfiguration, types.StrategicMergePatchType, exclude("validate.podcliquesets", "validate.scale"), metav1.PatchOptions{})
	Must(t, err)
	_, err = c.Kube.CoreV1().Namespaces().Patch(t.Context(), namespace, types.MergePatchType,
		fmt.Appendf(nil, `{"metadata": {"labels": {%q: ""}}}`, bypassLabel), metav1.PatchOptions{})
	Must(t, err)

	probe := &grovev1.PodCliqueSet{ObjectMeta: metav1.ObjectMeta{GenerateName: "probe-"}}
	probe.Spec.Template.Cliques = []grovev1.PodCliqueTemplateSpec{{Name: "a", Spec: grovev1.PodCliqueSpec{PodSpec: PodSpec(0)}}}
	probe.Spec.Template.Cliques[0].Spec.PodSpec.Containers[0].Image = ""
	c.Eventually(t, "the webhooks pass over the namespace", func() error {
		set, err := c.Coppice.GroveV1alpha1().PodCliqueSets(namespace).Create(t.Context(), probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err == nil && set.Spec.Template.Cliques[0].Spec.MinAvailable != nil {
			return errors.New("a set was defaulted")
		}
		return err
	})
}
