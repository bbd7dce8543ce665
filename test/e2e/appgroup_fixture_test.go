package e2e

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/yaml"

	"coppice.dev/coppice/internal/sandbox/chartserver"
	orkestrav1 "coppice.dev/coppice/pkg/apis/orkestra/v1alpha1"
	orkestraclient "coppice.dev/coppice/pkg/client/clientset/versioned/typed/orkestra/v1alpha1"
	"coppice.dev/coppice/test/harness"
)

// appBuilder is an application. Its methods return a changed copy.
type appBuilder struct{ orkestrav1.Application }

// app is the chart "app" from the test's repository, in the test's namespace.
func app(name string) appBuilder {
	var a appBuilder
	a.Name, a.Spec.Chart.Name = name, "app"
	return a
}

func (a appBuilder) after(names ...string) appBuilder {
	a.Dependencies = names
	return a
}

func (a appBuilder) chart(name, version string) appBuilder {
	a.Spec.Chart.Name, a.Spec.Chart.Version = name, version
	return a
}

func (a appBuilder) from(url string) appBuilder {
	a.Spec.Chart.URL = url
	return a
}

func (a appBuilder) secret(ref *corev1.ObjectReference) appBuilder {
	a.Spec.Chart.AuthSecretRef = ref
	return a
}

// values, like release and subcharts, takes the inside of a YAML flow collection.
// It adds to the values so far.
func (a appBuilder) values(entries string) appBuilder {
	values, added := map[string]any{}, map[string]any{}
	utilruntime.Must(yaml.UnmarshalStrict([]byte("{"+entries+"}"), &added))
	if a.Spec.Release.Values != nil {
		utilruntime.Must(json.Unmarshal(a.Spec.Release.Values.Raw, &values))
	}
	maps.Copy(values, added)
	raw, err := json.Marshal(values)
	utilruntime.Must(err)
	a.Spec.Release.Values = &apiextensionsv1.JSON{Raw: raw}
	return a
}

func (a appBuilder) note(note string) appBuilder { return a.values("note: " + note) }
func (a appBuilder) broken() appBuilder          { return a.values("broken: true") }
func (a appBuilder) unready() appBuilder         { return a.values("pod: unready") }

func (a appBuilder) release(entries string) appBuilder {
	a.Spec.Release = *a.Spec.Release.DeepCopy()
	utilruntime.Must(yaml.UnmarshalStrict([]byte("{"+entries+"}"), &a.Spec.Release))
	return a
}

func (a appBuilder) subcharts(entries string) appBuilder {
	a.Spec.Subcharts = nil
	utilruntime.Must(yaml.UnmarshalStrict([]byte("["+entries+"]"), &a.Spec.Subcharts))
	return a
}

// appGroup is one test's ApplicationGroup, with a chart server that has "app" 1.0.0.
type appGroup struct {
	*workspace
	name   string
	charts *chartserver.Server
	// interval and policy go into the spec at the next apply.
	interval *metav1.Duration
	policy   orkestrav1.VolumeClaimPolicy
	journal  *markerJournal
}

// parallelGroup starts a parallel test on the shared cluster.
func parallelGroup(t *testing.T) *appGroup {
	t.Parallel()
	return newAppGroup(t, cluster, serveCharts(t, chartserver.Options{}))
}

func newAppGroup(t *testing.T, c *harness.Cluster, charts *chartserver.Server) *appGroup {
	g := &appGroup{workspace: newWorkspace(t, c, harness.Layout{{1}}), charts: charts}
	g.name, g.journal = g.ns, watchMarkers(g.workspace)
	g.publish(g.appChart("1.0.0"))
	t.Cleanup(g.cleanUp)
	return g
}

func serveCharts(t *testing.T, options chartserver.Options) *chartserver.Server {
	server, err := chartserver.Start(options)
	harness.Must(t, err)
	t.Cleanup(server.Close)
	return server
}

// rival is a second group with the same namespace and charts.
func (g *appGroup) rival() *appGroup {
	rival := *g
	rival.name += "-rival"
	g.t.Cleanup(rival.cleanUp)
	return &rival
}

// cleanUp also shows that a group can be deleted from whatever state a test leaves it in.
func (g *appGroup) cleanUp() {
	ctx := context.WithoutCancel(g.t.Context())
	if err := g.api().Delete(ctx, g.name, metav1.DeleteOptions{}); err == nil && !g.t.Failed() {
		g.awaitGone()
	}
}

func (g *appGroup) api() orkestraclient.ApplicationGroupInterface {
	return g.Coppice.OrkestraV1alpha1().ApplicationGroups()
}

func (g *appGroup) get() *orkestrav1.ApplicationGroup {
	g.t.Helper()
	group, err := g.api().Get(g.t.Context(), g.name, metav1.GetOptions{})
	harness.Must(g.t, err)
	return group
}

func (g *appGroup) build(apps ...appBuilder) *orkestrav1.ApplicationGroup {
	group := &orkestrav1.ApplicationGroup{ObjectMeta: metav1.ObjectMeta{Name: g.name}}
	group.Spec.Interval, group.Spec.VolumeClaimPolicy = g.interval, g.policy
	for _, a := range apps {
		a.Spec.Chart.URL = cmp.Or(a.Spec.Chart.URL, g.charts.RepositoryURL())
		a.Spec.Release.TargetNamespace = cmp.Or(a.Spec.Release.TargetNamespace, g.ns)
		group.Spec.Applications = append(group.Spec.Applications, a.Application)
	}
	return group
}

// submit is a server-side apply.
func (g *appGroup) submit(group *orkestrav1.ApplicationGroup, dryRun ...string) error {
	group.SetGroupVersionKind(orkestrav1.SchemeGroupVersion.WithKind("ApplicationGroup"))
	body, err := json.Marshal(group)
	harness.Must(g.t, err)
	_, err = g.api().Patch(g.t.Context(), group.Name, types.ApplyPatchType, body, metav1.PatchOptions{FieldManager: "test", DryRun: dryRun})
	return err
}

// apply creates the group with these applications, or replaces those that it has.
func (g *appGroup) apply(apps ...appBuilder) {
	g.t.Helper()
	harness.Must(g.t, g.submit(g.build(apps...)))
}

func (g *appGroup) checkEverySecond() { g.interval = &metav1.Duration{Duration: time.Second} }

// rollOut applies a new spec, and waits for it to succeed.
func (g *appGroup) rollOut(apps ...appBuilder) {
	g.t.Helper()
	g.apply(apps...)
	g.awaitVerdict("True Succeeded")
}

// failToPull applies a new spec that is to fail in step 1, with a message that has these words.
func (g *appGroup) failToPull(words string, apps ...appBuilder) {
	g.t.Helper()
	g.apply(apps...)
	g.checkSays(g.awaitVerdict("False ChartPullFailed"), words)
}

// failCheck is failToPull for step 2.
func (g *appGroup) failCheck(words string, apps ...appBuilder) {
	g.t.Helper()
	g.apply(apps...)
	g.checkSays(g.awaitVerdict("False WorkflowTemplateGenerationFailed"), words)
}

// rollBack applies a new spec in which an action is to fail, and waits until it is undone.
func (g *appGroup) rollBack(apps ...appBuilder) {
	g.t.Helper()
	undoing := orkestrav1.ConditionReverse
	if group, err := g.api().Get(g.t.Context(), g.name, metav1.GetOptions{}); err == nil && group.Status.LastSucceededGeneration > 0 {
		undoing = orkestrav1.ConditionRollback
	}
	g.apply(apps...)
	g.awaitVerdict("False WorkflowFailed")
	g.await(undoing, "True Succeeded")
}

// thenFailure adds an application that fails once all of these are ready.
func thenFailure(apps ...appBuilder) []appBuilder {
	last := app("last").broken()
	for _, a := range apps {
		last.Dependencies = append(last.Dependencies, a.Name)
	}
	return append(slices.Clone(apps), last)
}

// await waits for the current generation to have a condition, given as "STATUS REASON",
// and returns its message.
func (g *appGroup) await(conditionType, state string) string {
	g.t.Helper()
	return g.awaitMatch(conditionType, state, func(got string) bool { return got == state })
}

// awaitVerdict waits for the current generation to be Ready or not, and ends the test
// at once if that is not the state wanted.
func (g *appGroup) awaitVerdict(state string) (message string) {
	g.t.Helper()
	var verdict string
	message = g.awaitMatch(orkestrav1.ConditionReady, state, func(got string) bool {
		verdict = got
		return !strings.HasPrefix(got, string(metav1.ConditionUnknown))
	})
	if verdict != state {
		g.t.Fatalf("Ready is %s, want %s: %s", verdict, state, message)
	}
	return message
}

func (g *appGroup) awaitMatch(conditionType, wanted string, matches func(state string) bool) (message string) {
	g.t.Helper()
	g.Eventually(g.t, conditionType+" is "+wanted, func() error {
		group := g.get()
		found := meta.FindStatusCondition(group.Status.Conditions, conditionType)
		if found == nil || found.ObservedGeneration != group.Generation || !matches(string(found.Status)+" "+found.Reason) {
			return fmt.Errorf("generation %d has the conditions %+v", group.Generation, group.Status.Conditions)
		}
		message = found.Message
		return nil
	})
	return message
}

func (g *appGroup) awaitSuccess() {
	g.t.Helper()
	g.await(orkestrav1.ConditionReady, "True Succeeded")
}

func (g *appGroup) checkSays(message string, words ...string) {
	g.t.Helper()
	for _, word := range words {
		if !strings.Contains(message, word) {
			g.t.Errorf("the message lacks %q: %s", word, message)
		}
	}
}

func (g *appGroup) statusOf(name string) orkestrav1.ApplicationStatus {
	g.t.Helper()
	all := g.get().Status.Applications
	i := slices.IndexFunc(all, func(status orkestrav1.ApplicationStatus) bool { return status.Name == name })
	if i < 0 {
		g.t.Fatalf("%s has no entry in %+v", name, all)
	}
	return all[i]
}

func (g *appGroup) retry(token string) {
	g.t.Helper()
	g.patch(fmt.Sprintf(`{"metadata": {"annotations": {%q: %q}}}`, orkestrav1.AnnotationRetry, token))
}

func (g *appGroup) patch(patch string) {
	g.t.Helper()
	_, err := g.api().Patch(g.t.Context(), g.name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	harness.Must(g.t, err)
}

func (g *appGroup) delete() {
	g.t.Helper()
	harness.Must(g.t, g.api().Delete(g.t.Context(), g.name, metav1.DeleteOptions{}))
}

func (g *appGroup) awaitGone() {
	g.t.Helper()
	g.Eventually(g.t, "the group is gone", func() error {
		group, err := g.api().Get(context.WithoutCancel(g.t.Context()), g.name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return nil
		} else if err != nil {
			return err
		}
		return fmt.Errorf("its conditions are %+v", group.Status.Conditions)
	})
}

// events returns the group's events as "TYPE REASON: MESSAGE".
func (g *appGroup) events() (events []string) {
	g.t.Helper()
	list, err := g.Kube.CoreV1().Events("").List(g.t.Context(), metav1.ListOptions{FieldSelector: "involvedObject.kind=ApplicationGroup,involvedObject.name=" + g.name})
	harness.Must(g.t, err)
	for _, event := range list.Items {
		events = append(events, event.Type+" "+event.Reason+": "+event.Message)
	}
	return events
}

// awaitReleaseEvent waits for an event, given as "TYPE REASON", that names a release.
func (g *appGroup) awaitReleaseEvent(kind, release string) {
	g.t.Helper()
	g.Eventually(g.t, "an event "+kind+" names "+release, func() error {
		events := g.events()
		if !slices.ContainsFunc(events, func(e string) bool { return strings.HasPrefix(e, kind+":") && strings.Contains(e, g.ns+"/"+release) }) {
			return fmt.Errorf("the events are %q", events)
		}
		return nil
	})
}

// storeSecret makes a Secret, which goes when the test ends.
func (g *appGroup) storeSecret(namespace, suffix string, data map[string][]byte) *corev1.ObjectReference {
	g.t.Helper()
	ref, secrets := &corev1.ObjectReference{Namespace: namespace, Name: g.name + suffix}, g.Kube.CoreV1().Secrets(cmp.Or(namespace, metav1.NamespaceDefault))
	_, err := secrets.Create(g.t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: ref.Name}, Data: data}, metav1.CreateOptions{})
	harness.Must(g.t, err)
	g.t.Cleanup(func() {
		harness.Must(g.t, secrets.Delete(context.WithoutCancel(g.t.Context()), ref.Name, metav1.DeleteOptions{}))
	})
	return ref
}
