package e2e

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"coppice.dev/coppice/internal/workload/settest"
	grovev1 "coppice.dev/coppice/pkg/apis/grove/v1alpha1"
	"coppice.dev/coppice/test/harness"
)

// grant gives a group a role in a namespace, and waits until it applies to a resource.
func grant(t *testing.T, ns, group, verb, resource string, role ...string) {
	t.Helper()
	w := &workspace{Cluster: cluster, t: t, ns: ns}
	w.kubectl(append([]string{"create", "rolebinding", group, "--group", group}, role...)...)
	w.Eventually(t, "the role applies", func() error {
		_, err := w.Kubectl(t, "auth", "can-i", verb, resource, "--namespace", ns, "--as", "someone", "--as-group", group)
		return err
	})
}

// restoreWebhooks undoes BypassWebhooks.
func (w *workspace) restoreWebhooks() {
	w.t.Helper()
	w.kubectl("label", "namespace", w.ns, "test.coppice.dev/no-webhooks-")
	awaitEqual(w, "the webhooks see the namespace", true, func() bool {
		_, err := newApplicant(w.t, w.Cluster, w.ns).apply("PodCliqueSet", "probe", "template: {terminationDelay: 0s, cliques: [{name: a, spec: {POD}}]}", metav1.DryRunAll)
		return err != nil && strings.Contains(err.Error(), "admission webhook")
	})
}

func applicantIn(t *testing.T, ns string, groups ...string) *applicant {
	a, config := &applicant{t: t, ns: ns}, rest.CopyConfig(cluster.Config)
	config.WarningHandler, config.Impersonate = a, rest.ImpersonationConfig{UserName: "tenant", Groups: groups}
	a.client = dynamic.NewForConfigOrDie(config)
	return a
}

func TestASetReadsOnlyWhatItsAuthorMay(t *testing.T) {
	t.Parallel()
	ns, other := cluster.Namespace(t), &workspace{Cluster: cluster, t: t, ns: cluster.Namespace(t)}
	grant(t, ns, "editors", "create", "podcliquesets", "--clusterrole=edit")
	other.kubectl("create", "role", "reader", "--verb=get", "--resource=resourceclaimtemplates", "--resource-name=open")
	grant(t, other.ns, "readers", "get", "resourceclaimtemplates/open", "--role=reader")
	editor, reader := applicantIn(t, ns, "editors"), applicantIn(t, ns, "editors", "readers")
	template := func(name, namespace, delay string) string {
		return strings.ReplaceAll("terminationDelay: "+delay+"\nSHARE\ncliques: [{name: a, SHARE, spec: {POD}}]\npodCliqueScalingGroups: [{name: g, cliqueNames: [a], SHARE}]",
			"SHARE", "resourceSharing: [{name: "+name+", namespace: "+namespace+", scope: PerReplica}]")
	}
	everyLevel := []string{
		"resourceSharing[0].namespace may not get", "cliques[0].resourceSharing[0].namespace may not get", "podCliqueScalingGroups[0].resourceSharing[0].namespace may not get",
	}

	_, err := editor.applySet(template("open", other.ns, "1h"))
	wantRefusal(t, err, everyLevel...)
	_, err = reader.applySet(template("closed", other.ns, "1h"))
	wantRefusal(t, err, everyLevel...)
	_, err = editor.applySet(template("closed", ns, "1h"), metav1.DryRunAll)
	wantRefusal(t, err)

	// A reference that was admitted does not keep others from editing the set.
	_, err = reader.applySet(template("open", other.ns, "1h"))
	wantRefusal(t, err)
	w := &workspace{Cluster: cluster, t: t, ns: ns}
	w.awaitAvailable("s")
	_, err = editor.applySet(template("open", other.ns, "2h"))
	wantRefusal(t, err)

	// Only a set that got in invalid can gain a reference later.
	w.BypassWebhooks(t, ns)
	_, err = editor.applySet(strings.Replace(template("closed", other.ns, "1h"), "POD", "minAvailable: 5, POD", 1))
	wantRefusal(t, err)
	w.restoreWebhooks()
	_, err = editor.applySet(template("closed", other.ns, "1h"))
	wantRefusal(t, err, everyLevel...)
}

func TestSetsWhoseNamesCouldClashAreRefused(t *testing.T) {
	t.Parallel()
	const (
		plain   = "template: {cliques: [{name: c, spec: {POD}}]}"
		grouped = "template: {cliques: [{name: c, spec: {POD}}], podCliqueScalingGroups: [{name: x, cliqueNames: [c]}]}"
	)
	a := newApplicant(t, cluster, cluster.Namespace(t))
	for _, step := range []struct {
		name, spec string
		want       []string
	}{
		{"a", grouped, nil},
		{"a-0-x", plain, []string{"metadata.name PodCliqueSet a could also make the PodGang a-0-x-0"}},
		{"a-0-y", plain, nil},
		{"b-9-x", plain, nil},
		{"b", grouped, []string{"podCliqueScalingGroups[0].name PodCliqueSet b-9-x could also make the PodGang b-9-x-0"}},
		{"b", plain, nil},
		{"c", "template: {resourceSharing: [{name: c-0-gpu, scope: PerReplica}], cliques: [{name: c, resourceSharing: [{name: gpu, scope: PerReplica}], spec: {POD}}]}",
			[]string{"cliques[0].resourceSharing[0].name ResourceClaim c-0-c-0-gpu"}},
	} {
		_, err := a.apply("PodCliqueSet", step.name, step.spec)
		wantRefusal(t, err, step.want...)
	}
}

func TestStoredSetsMayNotGrowIntoEachOther(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, cluster, harness.Layout{{1}})
	w.BypassWebhooks(t, w.ns)
	w.create(settest.Set("a", settest.Clique("c", 1)).Group("x", 1, 1, "", "c"))
	w.create(settest.Set("a-0-x", settest.Clique("d", 1)))
	w.create(settest.Set("a-2-x", settest.Clique("d", 1)))
	w.awaitPods("a-0-x-0-c-0", "a-0-x-0-d-0", "a-2-x-0-d-0")

	w.scale("pcsg/a-0-x", 2)
	w.awaitError("a", "PodGang a-0-x-0 exists but does not belong to this set, since PodCliqueSet a-0-x")
	w.scale("pcsg/a-0-x", 1)
	w.awaitError("a", "")

	w.restoreWebhooks()
	for _, args := range [][]string{
		{"scale", "pcsg/a-0-x", "--replicas=2"},
		{"scale", "pcs/a", "--replicas=3"},
		{"patch", "pcs/a", "--type=merge", `--patch={"spec":{"replicas":3}}`},
	} {
		if output, err := w.Kubectl(t, append(args, "--namespace", w.ns)...); err == nil || !strings.Contains(output, "could also make the PodGang") {
			t.Errorf("%q got: %s", args, output)
		}
	}
	w.scale("pcs/a", 2)
	w.release("a", "v2", "c")
	w.awaitUpdated("a")
}

func TestWhatIsIgnoredGetsAWarning(t *testing.T) {
	t.Parallel()
	for kind, c := range map[string]struct {
		spec string
		want []string
	}{
		"PodCliqueSet": {`template:
  resourceClaimTemplates: [{name: gpu, templateSpec: {spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}}}}]
  cliques:
  - name: a
    labels: {app.kubernetes.io/name: mine}
    annotations: {grove.io/auto-mnnvl: disabled}
    spec: {podSpec: {containers: [{name: main, image: example.invalid/model, env: [{name: ` + grovev1.EnvSetIndex + `, value: "7"}]}]}}`,
			[]string{"resourceClaimTemplates[0]", "labels[app.kubernetes.io/name]", "annotations[grove.io/auto-mnnvl]", "containers[0].env[0]"}},
		"PodClique":             {"{POD, startsAfter: [b], autoScalingConfig: {maxReplicas: 2}}", []string{"startsAfter", "autoScalingConfig"}},
		"PodCliqueScalingGroup": {"{replicas: 1, cliqueNames: [a]}", []string{"cliqueNames"}},
		"ClusterTopologyBinding": {"{levels: [{domain: rack, key: example.com/rack}], schedulerTopologyBindings: [{schedulerName: kai, topologyReference: t}]}",
			[]string{"schedulerTopologyBindings"}},
	} {
		a := newApplicant(t, cluster, metav1.NamespaceDefault)
		_, err := a.apply(kind, "ignored", c.spec, metav1.DryRunAll)
		harness.Must(t, err)
		for _, field := range c.want {
			if !strings.Contains(strings.Join(a.warnings, "\n"), field+": is ignored") {
				t.Errorf("%s: no warning is about %s: %q", kind, field, a.warnings)
			}
		}
	}
}
