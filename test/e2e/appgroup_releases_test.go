package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	helmrelease "helm.sh/helm/v4/pkg/release"
	"helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage"
	"helm.sh/helm/v4/pkg/storage/driver"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"coppice.dev/coppice/internal/sandbox/fleet"
	orkestrav1 "coppice.dev/coppice/pkg/apis/orkestra/v1alpha1"
	"coppice.dev/coppice/test/harness"
)

// glance is how long a test looks for something that must not happen, and that a faulty
// controller would do at once.
const glance = 500 * time.Millisecond

// markerJournal records what happens to the markers of a namespace: "a=one" when the
// marker a gets the note "one", and "-a" when it goes.
type markerJournal struct {
	mu      sync.Mutex
	entries []string
}

func watchMarkers(w *workspace) *markerJournal {
	configMaps, options := w.Kube.CoreV1().ConfigMaps(w.ns), metav1.ListOptions{LabelSelector: "marker"}
	list, err := configMaps.List(w.t.Context(), options)
	harness.Must(w.t, err)
	options.ResourceVersion = list.ResourceVersion
	watcher, err := configMaps.Watch(w.t.Context(), options)
	harness.Must(w.t, err)
	j := &markerJournal{}
	go func() {
		latest := map[string]string{}
		for event := range watcher.ResultChan() {
			marker, ok := event.Object.(*corev1.ConfigMap)
			if !ok {
				return
			}
			entry := marker.Name + "=" + marker.Data["note"]
			if event.Type == watch.Deleted {
				entry = "-" + marker.Name
			}
			j.mu.Lock()
			if latest[marker.Name] != entry {
				j.entries = append(j.entries, entry)
			}
			j.mu.Unlock()
			latest[marker.Name] = entry
		}
	}()
	return j
}

// of returns the entries about the named markers, or about all.
func (j *markerJournal) of(names ...string) string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return strings.Join(slices.DeleteFunc(slices.Clone(j.entries), func(entry string) bool {
		name, _, _ := strings.Cut(strings.TrimPrefix(entry, "-"), "=")
		return len(names) > 0 && !slices.Contains(names, name)
	}), " ")
}

// awaitJournal waits until this is all that ever happened to the named markers, or to all.
func (g *appGroup) awaitJournal(want string, names ...string) {
	g.t.Helper()
	g.Eventually(g.t, "the journal reads "+want, func() error {
		got := g.journal.of(names...)
		if !strings.HasPrefix(want, got) {
			g.t.Fatalf("the journal reads\n\t%s, want\n\t%s", got, want)
		} else if got != want {
			return fmt.Errorf("it reads %s", got)
		}
		return nil
	})
}

// awaitJournalStart is awaitJournal for something that goes on and on.
func (g *appGroup) awaitJournalStart(want string, names ...string) {
	g.t.Helper()
	awaitEqual(g.workspace, "the journal begins as it should", want, func() string {
		return fmt.Sprintf("%.*s", len(want), g.journal.of(names...))
	})
}

// journalStays waits for the journal, and checks that nothing more happens for a while.
func (g *appGroup) journalStays(period time.Duration, want string, names ...string) {
	g.t.Helper()
	g.awaitJournal(want, names...)
	g.Consistently(g.t, "the journal reads "+want, period, func() error {
		if got := g.journal.of(names...); got != want {
			return fmt.Errorf("it reads %s", got)
		}
		return nil
	})
}

// markers returns those that exist, as "NAME=NOTE".
func (g *appGroup) markers() (markers []string) {
	g.t.Helper()
	list, err := g.Kube.CoreV1().ConfigMaps(g.ns).List(g.t.Context(), metav1.ListOptions{LabelSelector: "marker"})
	harness.Must(g.t, err)
	for _, marker := range list.Items {
		markers = append(markers, marker.Name+"="+marker.Data["note"])
	}
	return markers
}

func (g *appGroup) checkMarkers(want ...string) {
	g.t.Helper()
	checkEqual(g, "the markers", want, g.markers())
}

// checkEqual compares at once. Lists of strings may be in any order.
func checkEqual[T any](g *appGroup, what string, want, got T) {
	g.t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.SortSlices(strings.Compare)); diff != "" {
		g.t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (g *appGroup) configMap(name string) *corev1.ConfigMap {
	g.t.Helper()
	configMap, err := g.Kube.CoreV1().ConfigMaps(g.ns).Get(g.t.Context(), name, metav1.GetOptions{})
	harness.Must(g.t, err)
	return configMap
}

func (g *appGroup) patchConfigMap(name, patch string) {
	g.t.Helper()
	_, err := g.Kube.CoreV1().ConfigMaps(g.ns).Patch(g.t.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	harness.Must(g.t, err)
}

// Merge patches that keep an object from going, and let it go.
const (
	addFinalizer  = `{"metadata": {"finalizers": ["test.coppice.dev/hold"]}}`
	dropFinalizer = `{"metadata": {"finalizers": null}}`
)

// mend makes broken applications work, with no change to the group.
func (g *appGroup) mend() {
	g.t.Helper()
	_, err := g.Kube.CoreV1().ConfigMaps(g.ns).Create(g.t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "mended"}}, metav1.CreateOptions{})
	harness.Must(g.t, err)
}

// awaitPod waits for a pod of the release that is staged as given.
func (g *appGroup) awaitPod(release string, state fleet.State) (found *corev1.Pod) {
	g.t.Helper()
	g.Eventually(g.t, fmt.Sprintf("%s has a pod that is staged as %q", release, state), func() error {
		for _, pod := range g.pods() {
			if pod.Labels["release"] == release && fleet.StateOf(&pod) == state && pod.Status.Phase == corev1.PodRunning {
				found = &pod
				return nil
			}
		}
		return fmt.Errorf("the group's conditions are %+v", g.get().Status.Conditions)
	})
	return found
}

// letReady makes the unready pod of each release ready.
func (g *appGroup) letReady(releases ...string) {
	g.t.Helper()
	for _, release := range releases {
		g.Stage(g.t, g.awaitPod(release, fleet.Unready), "")
	}
}

// in is a view of the same group that looks at another namespace.
func (g *appGroup) in(namespace string) *appGroup {
	view, w := *g, *g.workspace
	view.workspace, w.ns = &w, namespace
	return &view
}

func (g *appGroup) helmStorage() *storage.Storage {
	return storage.Init(driver.NewSecrets(g.Kube.CoreV1().Secrets(g.ns)))
}

// records returns Helm's records of a release, oldest first.
func (g *appGroup) records(release string) (records []*releasev1.Release) {
	g.t.Helper()
	history, err := g.helmStorage().History(release)
	if !errors.Is(err, driver.ErrReleaseNotFound) {
		harness.Must(g.t, err)
	}
	for _, record := range history {
		records = append(records, record.(*releasev1.Release))
	}
	slices.SortFunc(records, func(a, b *releasev1.Release) int { return a.Version - b.Version })
	return records
}

func (g *appGroup) latest(release string) *releasev1.Release {
	g.t.Helper()
	records := g.records(release)
	if len(records) == 0 {
		g.t.Fatalf("%s has no record", release)
	}
	return records[len(records)-1]
}

// history reads like "1 superseded, 2 deployed".
func (g *appGroup) history(release string) string {
	g.t.Helper()
	var revisions []string
	for _, record := range g.records(release) {
		revisions = append(revisions, fmt.Sprint(record.Version, " ", record.Info.Status))
	}
	return strings.Join(revisions, ", ")
}

func (g *appGroup) checkHistory(release, want string) {
	g.t.Helper()
	checkEqual(g, "the history of "+release, want, g.history(release))
}

// releases returns the names that have any record in the namespace.
func (g *appGroup) releases() (names []string) {
	g.t.Helper()
	records, err := g.helmStorage().List(func(helmrelease.Releaser) bool { return true })
	harness.Must(g.t, err)
	for _, record := range records {
		names = append(names, record.(*releasev1.Release).Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (g *appGroup) checkReleases(want ...string) {
	g.t.Helper()
	checkEqual(g, "the releases", want, g.releases())
}

// plantRelease writes the record of an empty release, as made by hand or by the named group.
func (g *appGroup) plantRelease(name string, status common.Status, owner string) {
	g.t.Helper()
	record := &releasev1.Release{
		Name: name, Namespace: g.ns, Version: 1, Info: &releasev1.Info{Status: status},
		Chart: &chart.Chart{Metadata: &chart.Metadata{APIVersion: chart.APIVersionV2, Name: "planted", Version: "0.1.0"}},
	}
	if owner != "" {
		record.Labels = map[string]string{orkestrav1.LabelOwner: owner}
	}
	harness.Must(g.t, g.helmStorage().Create(record))
}
