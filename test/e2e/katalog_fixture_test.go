package e2e

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"coppice.dev/coppice/internal/sandbox/fleet"
	"coppice.dev/coppice/test/harness"
)

const katalogFinalizer = "orkestra.orkspace.io/finalizer"

// katalogTest is one test's namespace, API group and files. In the texts that it is
// given, $NS and $GROUP stand for the first two. Objects are named as "RESOURCE/NAME".
type katalogTest struct {
	*workspace
	group, dir string
	client     dynamic.Interface
	// words are pairs of a placeholder and its value.
	words []string
}

// newKatalogTest makes the test parallel, and installs a CRD for each kind.
func newKatalogTest(t *testing.T, kinds ...string) *katalogTest {
	t.Parallel()
	return katalogTestIn(t, cluster, kinds...)
}

func katalogTestIn(t *testing.T, c *harness.Cluster, kinds ...string) *katalogTest {
	t.Helper()
	config := rest.CopyConfig(c.Config)
	config.WarningHandler = rest.NoWarnings{}
	client, err := dynamic.NewForConfig(config)
	harness.Must(t, err)
	ns := c.Namespace(t)
	k := &katalogTest{workspace: &workspace{Cluster: c, t: t, ns: ns}, group: ns + ".example.invalid", dir: t.TempDir(), client: client}
	k.words = []string{"$NS", ns, "$GROUP", k.group}
	for _, kind := range kinds {
		k.install(k.crd(katalogKind{name: kind}))
	}
	return k
}

func (k *katalogTest) define(placeholder, value string) {
	k.words = append(k.words, placeholder, value)
}

func (k *katalogTest) expand(text string) string {
	return strings.NewReplacer(k.words...).Replace(text)
}

// in is the same test, looking at another namespace.
func (k *katalogTest) in(ns string) *katalogTest {
	other := *k
	other.workspace = &workspace{Cluster: k.Cluster, t: k.t, ns: ns}
	return &other
}

// another makes a further namespace, for which the placeholder then stands.
func (k *katalogTest) another(placeholder string) *katalogTest {
	ns := k.Namespace(k.t)
	k.define(placeholder, ns)
	return k.in(ns)
}

// addNode makes $ON_NODE stand for the keys that put an entry's pods on a node.
func (k *katalogTest) addNode() {
	pool := k.Pool(k.t, harness.Layout{{1}})
	k.define("$ON_NODE", fmt.Sprintf("nodeSelector: {%s: %s}, tolerations: [{key: %[1]s, operator: Exists}]", harness.PoolKey, pool.Name))
}

func (k *katalogTest) write(name, text string) string {
	k.t.Helper()
	path := filepath.Join(k.dir, name)
	harness.Must(k.t, os.WriteFile(path, []byte(k.expand(text)), 0o600))
	return path
}

// katalogKind is by default namespaced, with a status subresource, and takes any field.
type katalogKind struct {
	name, scope, spec, status string
	noSubresource             bool
}

// crd writes the kind's definition to KIND.yaml, in lower case, and returns it.
func (k *katalogTest) crd(kind katalogKind) string {
	const anything = "{type: object, x-kubernetes-preserve-unknown-fields: true}"
	lower, subresources := strings.ToLower(kind.name), "{status: {}}"
	if kind.noSubresource {
		subresources = "{}"
	}
	text := fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]ss.$GROUP}
spec:
  group: $GROUP
  names: {kind: %s, plural: %[1]ss}
  scope: %[3]s
  versions:
  - name: v1
    served: true
    storage: true
    subresources: %s
    schema:
      openAPIV3Schema: {type: object, properties: {spec: %s, status: %s}}
`, lower, kind.name, cmp.Or(kind.scope, "Namespaced"), subresources, cmp.Or(kind.spec, anything), cmp.Or(kind.status, anything))
	k.write(lower+".yaml", text)
	return text
}

// install applies CRDs, waits until they are served, and removes them with the test.
func (k *katalogTest) install(crds string) {
	k.t.Helper()
	for _, crd := range k.apply(crds) {
		plural, group, _ := strings.Cut(crd.GetName(), ".")
		api := k.client.Resource(schema.GroupVersionResource{Group: group, Version: "v1", Resource: plural})
		k.Eventually(k.t, crd.GetName()+" is served", func() error {
			_, err := api.List(k.t.Context(), metav1.ListOptions{})
			return err
		})
		// The operator has stopped by then, and its finalizers would hold the namespace for ever.
		k.t.Cleanup(func() {
			ctx := context.WithoutCancel(k.t.Context())
			list, err := api.List(ctx, metav1.ListOptions{})
			if err != nil {
				return // The test removed the CRD, or the cluster.
			}
			for _, item := range list.Items {
				_, err := api.Namespace(item.GetNamespace()).Patch(ctx, item.GetName(), types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`), metav1.PatchOptions{})
				if err != nil && !apierrors.IsNotFound(err) {
					k.t.Errorf("cleaning up: %v", err)
				}
			}
		})
	}
}

var katalogResources = map[string]schema.GroupVersion{
	"configmaps": {Version: "v1"}, "secrets": {Version: "v1"}, "services": {Version: "v1"}, "pods": {Version: "v1"},
	"serviceaccounts": {Version: "v1"}, "namespaces": {Version: "v1"}, "persistentvolumeclaims": {Version: "v1"},
	"deployments": {Group: "apps", Version: "v1"}, "statefulsets": {Group: "apps", Version: "v1"},
	"jobs": {Group: "batch", Version: "v1"}, "cronjobs": {Group: "batch", Version: "v1"},
	"roles": {Group: "rbac.authorization.k8s.io", Version: "v1"}, "rolebindings": {Group: "rbac.authorization.k8s.io", Version: "v1"},
	"ingresses":                {Group: "networking.k8s.io", Version: "v1"},
	"horizontalpodautoscalers": {Group: "autoscaling", Version: "v2"},
	"poddisruptionbudgets":     {Group: "policy", Version: "v1"},
	"leases":                   {Group: "coordination.k8s.io", Version: "v1"},
	"podcliquesets":            {Group: "grove.io", Version: "v1alpha1"},
}

// katalogUnscoped are the resources in no namespace. "regions" is for a test's own CRD.
var katalogUnscoped = []string{"namespaces", "customresourcedefinitions", "clusterroles", "clusterrolebindings", "regions"}

func (k *katalogTest) api(ref string) (api dynamic.ResourceInterface, name string) {
	resource, name, _ := strings.Cut(k.expand(ref), "/")
	version, builtIn := katalogResources[resource]
	if !builtIn {
		version = schema.GroupVersion{Group: k.group, Version: "v1"}
	}
	if slices.Contains(katalogUnscoped, resource) {
		return k.client.Resource(version.WithResource(resource)), name
	}
	return k.client.Resource(version.WithResource(resource)).Namespace(k.ns), name
}

// apply takes YAML documents. Those in no namespace are deleted with the test.
func (k *katalogTest) apply(manifests string) (applied []*unstructured.Unstructured) {
	k.t.Helper()
	for document := range strings.SplitSeq(k.expand(manifests), "\n---\n") {
		object := &unstructured.Unstructured{}
		harness.Must(k.t, yaml.Unmarshal([]byte(document), &object.Object))
		if object.Object == nil {
			continue
		}
		resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
		var api dynamic.ResourceInterface = k.client.Resource(resource)
		if slices.Contains(katalogUnscoped, resource.Resource) {
			k.removeLater(api, object.GetName())
		} else {
			api = k.client.Resource(resource).Namespace(cmp.Or(object.GetNamespace(), k.ns))
		}
		stored, err := api.Apply(k.t.Context(), object.GetName(), object, metav1.ApplyOptions{FieldManager: "test", Force: true})
		harness.Must(k.t, err)
		applied = append(applied, stored)
	}
	return applied
}

func (k *katalogTest) removeLater(api dynamic.ResourceInterface, name string) {
	k.t.Cleanup(func() {
		err := api.Delete(context.WithoutCancel(k.t.Context()), name, metav1.DeleteOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			k.t.Errorf("cleaning up: %v", err)
		}
	})
}

// put creates a resource of the test's group, or replaces its spec.
func (k *katalogTest) put(kind, name, spec string) {
	k.t.Helper()
	k.apply(fmt.Sprintf("{apiVersion: $GROUP/v1, kind: %s, metadata: {name: %s}, spec: %s}", kind, name, spec))
}

// patch sends YAML as a merge patch.
func (k *katalogTest) patch(ref, patch string, subresources ...string) {
	k.t.Helper()
	data, err := yaml.YAMLToJSON([]byte(k.expand(patch)))
	harness.Must(k.t, err)
	api, name := k.api(ref)
	_, err = api.Patch(k.t.Context(), name, types.MergePatchType, data, metav1.PatchOptions{FieldManager: "someone-else"}, subresources...)
	harness.Must(k.t, err)
}

func (k *katalogTest) remove(ref string) {
	k.t.Helper()
	api, name := k.api(ref)
	harness.Must(k.t, api.Delete(k.t.Context(), name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}))
}

// await returns the object once it exists and passes the check.
func (k *katalogTest) await(ref, what string, check func(*unstructured.Unstructured) error) (object *unstructured.Unstructured) {
	k.t.Helper()
	api, name := k.api(ref)
	k.Eventually(k.t, ref+" "+what, func() (err error) {
		if object, err = api.Get(k.t.Context(), name, metav1.GetOptions{}); err != nil {
			return err
		}
		return check(object)
	})
	return object
}

// expect waits until the object has the fields in want. See differs.
func (k *katalogTest) expect(ref, want string) *unstructured.Unstructured {
	k.t.Helper()
	return k.await(ref, "is as expected", func(object *unstructured.Unstructured) error { return k.differs(want, object) })
}

func (k *katalogTest) get(ref string) *unstructured.Unstructured {
	k.t.Helper()
	return k.expect(ref, "{}")
}

// check is expect without the wait, for what must not have changed.
func (k *katalogTest) check(ref, want string) {
	k.t.Helper()
	api, name := k.api(ref)
	object, err := api.Get(k.t.Context(), name, metav1.GetOptions{})
	if err == nil {
		err = k.differs(want, object)
	}
	if err != nil {
		k.t.Errorf("%s: %v", ref, err)
	}
}

// differs compares only the keys that want has, and takes null for absent. Lists must be as long.
func (k *katalogTest) differs(want string, got any) error {
	k.t.Helper()
	var wanted, found any
	harness.Must(k.t, yaml.Unmarshal([]byte(k.expand(want)), &wanted))
	data, err := json.Marshal(got)
	harness.Must(k.t, errors.Join(err, json.Unmarshal(data, &found)))
	if diff := gocmp.Diff(wanted, katalogShaped(wanted, found)); diff != "" {
		return fmt.Errorf("(-want +got):\n%s", diff)
	}
	return nil
}

// katalogShaped drops from value the keys that shape lacks.
func katalogShaped(shape, value any) any {
	switch shape := shape.(type) {
	case map[string]any:
		if fields, ok := value.(map[string]any); ok {
			kept := map[string]any{}
			for key := range shape {
				kept[key] = katalogShaped(shape[key], fields[key])
			}
			return kept
		}
	case []any:
		items, _ := value.([]any)
		for i := range min(len(shape), len(items)) {
			items[i] = katalogShaped(shape[i], items[i])
		}
	}
	return value
}

func (k *katalogTest) exists(ref string) bool {
	k.t.Helper()
	api, name := k.api(ref)
	_, err := api.Get(k.t.Context(), name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return false
	}
	harness.Must(k.t, err)
	return true
}

func (k *katalogTest) checkAbsent(refs ...string) {
	k.t.Helper()
	for _, ref := range refs {
		if k.exists(ref) {
			k.t.Errorf("%s exists in %s", ref, k.ns)
		}
	}
}

func (k *katalogTest) awaitGone(refs ...string) {
	k.t.Helper()
	for _, ref := range refs {
		awaitEqual(k.workspace, ref+" is gone", false, func() bool { return k.exists(ref) })
	}
}

// awaitChildren waits until an owner's children of one resource have exactly these names.
func (k *katalogTest) awaitChildren(owner, resource string, names ...string) {
	k.t.Helper()
	api, _ := k.api(resource)
	awaitEqual(k.workspace, owner+" has its "+resource, names, func() (found []string) {
		list, err := api.List(k.t.Context(), metav1.ListOptions{LabelSelector: "orkestra-owner=" + owner})
		harness.Must(k.t, err)
		for _, item := range list.Items {
			found = append(found, item.GetName())
		}
		return found
	})
}

// awaitReady waits for a pass to succeed with the present spec.
func (k *katalogTest) awaitReady(ref string) *unstructured.Unstructured {
	k.t.Helper()
	return k.awaitVerdict(ref, metav1.ConditionTrue, "")
}

// awaitFailure waits for a pass to fail with the present spec, and with the text in its message.
func (k *katalogTest) awaitFailure(ref, text string) *unstructured.Unstructured {
	k.t.Helper()
	return k.awaitVerdict(ref, metav1.ConditionFalse, text)
}

func (k *katalogTest) awaitVerdict(ref string, want metav1.ConditionStatus, text string) *unstructured.Unstructured {
	k.t.Helper()
	return k.await(ref, fmt.Sprintf("is Ready=%s %s", want, text), func(object *unstructured.Unstructured) error {
		ready := k.readyCondition(object)
		if ready.Status != want || ready.ObservedGeneration != object.GetGeneration() || !strings.Contains(ready.Message, k.expand(text)) {
			return fmt.Errorf("at generation %d, its status is %v", object.GetGeneration(), object.Object["status"])
		}
		return nil
	})
}

func (k *katalogTest) readyCondition(object *unstructured.Unstructured) metav1.Condition {
	var parsed struct {
		Status struct{ Conditions []metav1.Condition }
	}
	data, err := object.MarshalJSON()
	harness.Must(k.t, errors.Join(err, json.Unmarshal(data, &parsed)))
	return *cmp.Or(meta.FindStatusCondition(parsed.Status.Conditions, "Ready"), &metav1.Condition{})
}

func (k *katalogTest) events() []corev1.Event {
	k.t.Helper()
	list, err := k.Kube.CoreV1().Events(k.ns).List(k.t.Context(), metav1.ListOptions{})
	harness.Must(k.t, err)
	return list.Items
}

// awaitEvent waits for an event about the named object, with the text in its message.
func (k *katalogTest) awaitEvent(name, reason, text string) {
	k.t.Helper()
	k.Eventually(k.t, fmt.Sprintf("%s has an event %s %s", name, reason, text), func() error {
		var seen []string
		for _, event := range k.events() {
			if event.InvolvedObject.Name != name {
				continue
			}
			if event.Reason == reason && strings.Contains(event.Message, text) {
				return nil
			}
			seen = append(seen, event.Reason+": "+event.Message)
		}
		return fmt.Errorf("it has %q", seen)
	})
}

// endJob has the job's running pod succeed or fail.
func (k *katalogTest) endJob(name string, state fleet.State) {
	k.t.Helper()
	k.Eventually(k.t, "job "+name+" has a running pod", func() error {
		for _, pod := range k.pods() {
			if pod.Labels["job-name"] == name && pod.Status.Phase == corev1.PodRunning {
				k.Stage(k.t, &pod, state)
				return nil
			}
		}
		return errors.New("it has none")
	})
}
