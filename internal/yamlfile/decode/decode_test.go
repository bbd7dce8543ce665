package decode_test

import (
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/yaml"

	"coppice.dev/coppice/internal/yamlfile/decode"
)

func TestObjectNamesEveryBadValueAndKeepsTheRest(t *testing.T) {
	var document map[string]any
	if err := yaml.Unmarshal([]byte(`
volumes: [{name: v, emptyDir: {sizeLimit: 1 GB}}]
containers:
- name: main
  args: --help
  env: [{name: PORT, value: 8000}]
  resources: {limits: {cpu: 0.5, memory: "1e1.5", a: "1e-999999999", b: 2}}
  readinessProbe: {httpGet: {port: 99999999999}}
nodeSelector: [gpu]
hostNetwork: "yes"
unknown: {}`), &document); err != nil {
		t.Fatal(err)
	}
	spec, errs := decode.Object[corev1.PodSpec](document)
	var got []string
	for _, err := range errs {
		got = append(got, err.Field)
	}
	want := []string{
		"volumes[0].emptyDir.sizeLimit", "containers[0].args", "containers[0].env[0].value",
		"containers[0].resources.limits[a]", "containers[0].resources.limits[memory]",
		"containers[0].readinessProbe.httpGet.port", "nodeSelector", "hostNetwork",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("fields in error (-want +got):\n%s", diff)
	}
	if main := spec.Containers[0]; main.Name != "main" || main.Resources.Limits.Cpu().MilliValue() != 500 {
		t.Errorf("the good values became %+v", main)
	}
}

func TestQuantityPatternAdmitsOnlyWhatParses(t *testing.T) {
	const alphabet = "0019.+-eEiKkMm"
	random := rand.New(rand.NewPCG(1, 1))
	for range 200_000 {
		text := make([]byte, 1+random.IntN(6))
		for i := range text {
			text[i] = alphabet[random.IntN(len(alphabet))]
		}
		if !decode.IsQuantity(string(text)) {
			continue
		}
		if _, err := resource.ParseQuantity(string(text)); err != nil {
			t.Fatalf("%s: %v", text, err)
		}
	}
}
