package upgrade

import (
	"fmt"
	"os"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"coppice.dev/coppice/internal/sandbox/chartserver"
	"coppice.dev/coppice/test/harness"
)

// serveChart returns the URL of a repository that outlasts both sandboxes.
func serveChart(t *testing.T) string {
	server, err := chartserver.Start(chartserver.Options{})
	harness.Must(t, err)
	t.Cleanup(server.Close)
	archive, err := chartserver.Package(os.DirFS("testdata/store"))
	harness.Must(t, err)
	_, err = server.Publish(archive)
	harness.Must(t, err)
	return server.RepositoryURL()
}

func (s site) awaitGroup() {
	s.t.Helper()
	s.Eventually(s.t, "the group is rolled out", func() error {
		group, err := s.Coppice.OrkestraV1alpha1().ApplicationGroups().Get(s.t.Context(), "stores", metav1.GetOptions{})
		if err == nil && group.Status.LastSucceededGeneration != group.Generation {
			return fmt.Errorf("it has %+v", group.Status.Conditions)
		}
		return err
	})
}

func (s site) editGroup(values string) {
	s.t.Helper()
	s.kubectl("patch ag/stores --type=json --patch", `[{"op": "replace", "path": "/spec/applications/0/spec/release/values", "value": `+values+`}]`)
	s.awaitGroup()
}

func (s site) useGroup() {
	archive, pods := s.inventory("archive"), s.inventory("pods/live")
	claims := inventory{}
	for _, name := range []string{"persistentvolumeclaims/live", "persistentvolumeclaims/archive"} {
		claims[name] = identity{UID: s.inventory(name)[name].UID}
		if claims[name].UID == "" {
			s.t.Fatalf("%s is missing", name)
		}
	}

	s.editGroup(`{"replicas": 2, "tag": "v1"}`)
	s.awaitPods("store=live", census{"v1 Ready": 2})
	harness.Must(s.t, s.lost(pods))
	s.editGroup(`{"replicas": 1, "tag": "v2"}`)
	s.awaitPods("store=live", census{"v2 Ready": 1})
	harness.Must(s.t, s.changed("archive", archive))

	s.kubectl("delete ag/stores --timeout=90s")
	s.awaitPods("store", census{})
	s.awaitNone("secrets/sh.helm.release")
	s.Consistently(s.t, "the claims are kept", observe, func() error { return s.lost(claims) })
}
