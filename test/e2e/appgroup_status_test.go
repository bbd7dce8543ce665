package e2e

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	orkestrav1 "coppice.dev/coppice/pkg/apis/orkestra/v1alpha1"
	"coppice.dev/coppice/test/harness"
)

func TestGroupReportsEachAction(t *testing.T) {
	g := parallelGroup(t)
	summary := func(name string) string {
		status := g.statusOf(name)
		ready, _, _ := strings.Cut(stateOfCondition(status.Conditions, orkestrav1.ConditionReady), " ")
		return fmt.Sprintf("%s staged=%t Ready=%s Released=%s", status.Version, status.Staged, ready, stateOfCondition(status.Conditions, orkestrav1.ConditionReleased))
	}
	g.rollOut(app("a"), app("b"))
	checkEqual(g, "the status of a", "1.0.0 staged=true Ready=True Released=True InstallSucceeded", summary("a"))
	g.awaitReleaseEvent("Normal InstallSucceeded", "a")
	g.awaitReleaseEvent("Normal InstallSucceeded", "b")

	g.publish(g.appChart("1.1.0"))
	g.rollOut(app("a"))
	checkEqual(g, "the status of a", "1.1.0 staged=true Ready=True Released=True UpgradeSucceeded", summary("a"))
	g.awaitReleaseEvent("Normal UpgradeSucceeded", "a")
	g.awaitReleaseEvent("Normal UninstallSucceeded", "b")
	g.await(orkestrav1.ConditionForward, "True Succeeded")
	status := g.get().Status
	checkEqual(g, "the copy under the older name", status.Applications, status.Status)
	checkEqual(g, "the observed and the last good generation", []int64{2, 2}, []int64{status.ObservedGeneration, status.LastSucceededGeneration})

	g.rollBack(app("a").broken())
	checkEqual(g, "the status of a", "1.1.0 staged=true Ready=False Released=False UpgradeFailed", summary("a"))
	g.checkSays(g.statusOf("a").Error, "not a key")
	g.awaitReleaseEvent("Warning UpgradeFailed", "a")
	g.awaitReleaseEvent("Normal RollbackSucceeded", "a")
	g.checkSays(g.kubectl("get", "ag", g.name), "READY", "ROLLEDBACK", "WorkflowFailed", "True")
}

func TestGroupHasAnEventForEveryRelease(t *testing.T) {
	g := parallelGroup(t)
	// Together these are more than an event recorder lets through for one object by default.
	var apps []appBuilder
	for i := range 13 {
		apps = append(apps, app(fmt.Sprintf("a%02d", i)).release("install: {disableWait: true}"))
	}
	g.rollOut(apps...)
	g.delete()
	g.awaitGone()
	for _, a := range apps {
		g.awaitReleaseEvent("Normal InstallSucceeded", a.Name)
		g.awaitReleaseEvent("Normal UninstallSucceeded", a.Name)
	}
}

// checkUnsaid looks for secrets, plain and in base64, in the status, the events and the log.
func (g *appGroup) checkUnsaid(secrets ...string) {
	g.t.Helper()
	status, err := json.Marshal(g.get().Status)
	harness.Must(g.t, err)
	log, err := os.ReadFile(g.Dir.Log("controller"))
	harness.Must(g.t, err)
	for place, text := range map[string]string{"status": string(status), "events": strings.Join(g.events(), "\n"), "log": string(log)} {
		for line := range strings.Lines(text) {
			if slices.ContainsFunc(secrets, func(secret string) bool {
				return strings.Contains(line, secret) || strings.Contains(line, base64.StdEncoding.EncodeToString([]byte(secret)))
			}) {
				g.t.Errorf("a secret is in the %s: %s", place, line)
			}
		}
	}
}

func TestGroupNeverQuotesValues(t *testing.T) {
	t.Parallel()
	const secret = "hunter2!in-the-values"
	for name, c := range map[string]struct{ file, content, verdict, words string }{
		"a template": {"templates/bad.yaml", `{{ fail (print "refused " .Values.db.password) }}`, orkestrav1.ReasonPlanFailed, "refused [value]"},
		"a schema":   {"values.schema.json", `{"properties": {"db": {"properties": {"password": {"pattern": "^x"}}}}}`, orkestrav1.ReasonPlanFailed, "db.password"},
		"the API server": {
			"templates/bad.yaml", `{apiVersion: v1, kind: ConfigMap, metadata: {name: bad, labels: {key: {{ quote .Values.db.password }}}}}`,
			orkestrav1.ReasonWorkflowFailed, "[value]",
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := parallelGroup(t)
			g.publish(markerChart("telltale", "1.0.0").with(c.file, c.content))
			g.apply(app("a").chart("telltale", "").values(fmt.Sprintf("db: {password: %q}", secret)))
			g.checkSays(g.awaitVerdict("False "+c.verdict), c.words)
			if c.verdict == orkestrav1.ReasonWorkflowFailed {
				g.await(orkestrav1.ConditionReverse, "True Succeeded")
				g.awaitReleaseEvent("Warning InstallFailed", "a")
			}
			g.checkUnsaid(secret)
		})
	}
}

// helm runs the real command line in the test's namespace.
func (g *appGroup) helm(program string, args ...string) []byte {
	g.t.Helper()
	home := g.t.TempDir()
	cmd := exec.CommandContext(g.t.Context(), program, append(args, "--namespace", g.ns, "--kubeconfig", g.Dir.Kubeconfig())...)
	cmd.Env, cmd.Stderr = []string{"HOME=" + home}, g.t.Output()
	output, err := cmd.Output()
	harness.Must(g.t, err)
	return output
}

func TestGroupReleasesShowInHelm(t *testing.T) {
	program, err := exec.LookPath(cmp.Or(os.Getenv("HELM"), "helm"))
	if err != nil {
		t.Skipf("this test needs Helm's command line, on PATH or in $HELM: %v", err)
	}
	g := parallelGroup(t)
	rows := func(args ...string) (rows []string) {
		var table []struct {
			Name, Chart, Status string
			Revision            json.Number
		}
		harness.Must(t, json.Unmarshal(g.helm(program, append(args, "--output=json")...), &table))
		for _, row := range table {
			rows = append(rows, strings.TrimSpace(fmt.Sprint(row.Name, " ", row.Revision, " ", row.Chart, " ", row.Status)))
		}
		return rows
	}
	b := app("b").chart("app", "1.0.0")
	g.rollOut(app("a"), b)
	g.publish(g.appChart("1.1.0"))
	g.rollBack(app("a").broken(), b)
	checkEqual(g, "helm list", []string{"a 3 app-1.0.0 deployed", "b 1 app-1.0.0 deployed"}, rows("list"))
	checkEqual(g, "helm history", []string{"1 app-1.0.0 superseded", "2 app-1.1.0 failed", "3 app-1.0.0 deployed"}, rows("history", "a"))

	// Helm can act on them too, and the next rollout undoes that.
	archive := filepath.Join(t.TempDir(), "app.tgz")
	harness.Must(t, os.WriteFile(archive, g.archive(g.appChart("1.0.0")), 0o600))
	g.helm(program, "upgrade", "b", archive, "--set=extra=true")
	g.helm(program, "uninstall", "a")
	g.checkMarkers("b=1.0.0", "b-extra=extra")
	g.rollOut(app("a"), b)
	g.checkMarkers("a=1.1.0", "b=1.0.0")
}
