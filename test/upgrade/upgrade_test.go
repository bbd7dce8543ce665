package upgrade

import (
	"testing"
	"time"

	"coppice.dev/coppice/test/harness"
)

// observe is how long a thing that has had its chance to happen is watched for.
const observe = 2 * time.Second

func TestUpgrade(t *testing.T) {
	dir, flags := t.TempDir(), []string{"--nodes=4", "--katalog=testdata/katalog/katalog.yaml"}
	old := site{harness.PrivateOf(t, *released, dir, flags...), t}
	old.apply("sets.yaml")
	old.apply("orphaned.yaml")
	old.apply("notebooks.yaml")
	old.apply("group.yaml", "$REPOSITORY", serveChart(t))
	old.prepareSets()
	old.prepareNotebooks()
	old.awaitGroup()
	old.awaitRest()
	before := old.inventory("")
	harness.Must(t, old.Stop())

	s := site{harness.PrivateIn(t, dir, flags...), t}
	s.awaitRest()
	s.Consistently(t, "no pod restarts, and no release gains a revision", observe, func() error { return s.changed("", before) })
	t.Logf("%d objects were taken over", len(before))

	for name, use := range map[string]func(site){
		"a set scales, updates and goes":           site.useSet,
		"an update goes on":                        site.finishUpdate,
		"a run finishes":                           site.finishRun,
		"a set is orphaned and adopts":             site.orphanSet,
		"a group scales, updates and keeps claims": site.useGroup,
		"a resource scales and updates":            site.editNotebook,
		"a deletion goes on in order":              func(s site) { s.finishDeletion("leaving") },
		"a background deletion keeps order":        func(s site) { s.deleteNotebook("background") },
		"a foreground deletion keeps order":        func(s site) { s.deleteNotebook("foreground") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			use(site{s.Cluster, t})
		})
	}
}
