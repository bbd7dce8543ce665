package e2e

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
	"coppice.dev/coppice/test/harness"
)

// applicant writes grove.io objects as YAML, which can say what Go types cannot.
type applicant struct {
	t        *testing.T
	ns       string
	client   dynamic.Interface
	warnings []string
}

func newApplicant(t *testing.T, c *harness.Cluster, ns string) *applicant {
	a, config := &applicant{t: t, ns: ns}, rest.CopyConfig(c.Config)
	config.WarningHandler = a
	a.client = dynamic.NewForConfigOrDie(config)
	return a
}

func (a *applicant) HandleWarningHeader(_ int, _, text string) { a.warnings = append(a.warnings, text) }

// apply is a server-side apply. In spec, POD stands for a minimal podSpec.
func (a *applicant) apply(kind, name, spec string, dryRun ...string) (*unstructured.Unstructured, error) {
	a.t.Helper()
	spec = strings.ReplaceAll(spec, "POD", "podSpec: {containers: [{name: main, image: example.invalid/model}]}")
	body, err := yaml.YAMLToJSONStrict([]byte("apiVersion: grove.io/v1alpha1\nkind: " + kind + "\nmetadata: {name: " + name + "}\nspec:\n " + strings.ReplaceAll(spec, "\n", "\n ")))
	harness.Must(a.t, err)
	ns := a.ns
	if strings.HasPrefix(kind, "Cluster") {
		ns = ""
	}
	return a.client.Resource(grovev1.SchemeGroupVersion.WithResource(strings.ToLower(kind)+"s")).Namespace(ns).
		Patch(a.t.Context(), name, types.ApplyPatchType, body, metav1.PatchOptions{FieldManager: "test", DryRun: dryRun})
}

// applySet applies the set "s" with no replicas, so that nothing comes of it.
func (a *applicant) applySet(template string, dryRun ...string) (*unstructured.Unstructured, error) {
	a.t.Helper()
	return a.apply("PodCliqueSet", "s", "template:\n "+strings.ReplaceAll(template, "\n", "\n "), dryRun...)
}

// wantRefusal checks that err is about exactly these fields, below spec.template.
// After a space, each may give some words that its message must have.
func wantRefusal(t *testing.T, err error, want ...string) {
	t.Helper()
	if len(want) == 0 {
		harness.Must(t, err)
		return
	}
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsInvalid(err) {
		t.Fatalf("got %v, want a refusal of %q", err, want)
	}
	var got []string
	for _, cause := range status.ErrStatus.Details.Causes {
		entry := strings.TrimPrefix(cause.Field, "spec.template.")
		if i := slices.IndexFunc(want, func(wanted string) bool {
			words, prefixed := strings.CutPrefix(wanted, entry+" ")
			return prefixed && strings.Contains(cause.Message, words)
		}); i >= 0 {
			entry = want[i]
		}
		got = append(got, entry)
	}
	if diff := cmp.Diff(want, got, cmpopts.SortSlices(strings.Compare)); diff != "" {
		t.Errorf("fields in error (-want +got):\n%s\n%v", diff, err)
	}
}
