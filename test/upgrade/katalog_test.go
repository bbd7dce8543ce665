package upgrade

import (
	"fmt"

	batchv1 "k8s.io/api/batch/v1"

	"coppice.dev/coppice/internal/sandbox/fleet"
	"coppice.dev/coppice/test/harness"
)

func serversOf(notebook string) string { return "coppice.dev/workload=" + notebook + "-deployment" }
func backupOf(notebook string) string  { return batchv1.JobNameLabel + "=" + notebook + "-backup" }

func (s site) prepareNotebooks() {
	for _, name := range []string{"edited", "background", "foreground", "leaving"} {
		s.awaitPods(serversOf(name), census{"v1 Ready": 1})
		s.awaitPods(partOf(name), census{"v1 Ready": 1})
	}
	s.kubectl("delete notebook/leaving --wait=false")
	s.awaitPods(backupOf("leaving"), census{"Ready": 1})
}

func (s site) editNotebook() {
	before, password := s.inventory("/edited"), s.password("edited")
	s.kubectl(`patch notebook/edited --type=merge --patch={"spec":{"replicas":2}}`)
	s.awaitPods(serversOf("edited"), census{"v1 Ready": 2})
	harness.Must(s.t, s.lost(before))
	s.kubectl(`patch notebook/edited --type=merge --patch={"spec":{"tag":"v2"}}`)
	s.awaitPods(serversOf("edited"), census{"v2 Ready": 2})
	s.awaitPods(partOf("edited"), census{"v2 Ready": 1})
	if s.password("edited") != password {
		s.t.Error("the password was made anew")
	}
}

func (s site) password(notebook string) string {
	s.t.Helper()
	password, err := s.Kubectl(s.t, "get", "secret/"+notebook+"-secret", "--output=jsonpath={.data.password}")
	harness.Must(s.t, err)
	return password
}

// deleteNotebook deletes the one that is named for the cascade mode.
func (s site) deleteNotebook(mode string) {
	s.kubectl(fmt.Sprintf("delete notebook/%s --cascade=%[1]s --wait=false", mode))
	s.finishDeletion(mode)
}

func (s site) finishDeletion(name string) {
	s.awaitPods(backupOf(name), census{"Ready": 1})
	s.Consistently(s.t, "the later steps wait for the backup", observe, func() error {
		all := s.inventory("/" + name)
		for _, child := range []string{"deployments/" + name + "-deployment", "persistentvolumeclaims/" + name + "-pvc"} {
			if found, ok := all[child]; !ok || found.Deleting {
				return fmt.Errorf("%s is deleted", child)
			}
		}
		return nil
	})
	s.Stage(s.t, &s.pods(backupOf(name))[0], fleet.Succeeded)
	s.awaitNone("/" + name)
}
