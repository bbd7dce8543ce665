package e2e

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"coppice.dev/coppice/internal/sandbox/chartserver"
	"coppice.dev/coppice/manifests"
	orkestrav1 "coppice.dev/coppice/pkg/apis/orkestra/v1alpha1"
	"coppice.dev/coppice/pkg/client/clientset/versioned"
	"coppice.dev/coppice/test/harness"
)

// groupsConfig returns the sandbox's flag for a configuration with these keys of applicationGroups.
func groupsConfig(t *testing.T, keys string) string {
	path := filepath.Join(t.TempDir(), "config.yaml")
	harness.Must(t, os.WriteFile(path, []byte(operatorConfigHeader+"runtimeClientConnection: {qps: 1000, burst: 2000}\napplicationGroups: {"+keys+"}"), 0o600))
	return "--config=" + path
}

// wideRights returns those of some rights that one of Coppice's ServiceAccounts has.
func (g *appGroup) wideRights(account string) (held []string) {
	g.t.Helper()
	for right, attributes := range map[string]authorizationv1.ResourceAttributes{
		"everything":      {Verb: "*", Group: "*", Resource: "*"},
		"bind roles":      {Verb: "create", Group: rbacv1.GroupName, Resource: "clusterrolebindings"},
		"run Deployments": {Verb: "create", Group: "apps", Resource: "deployments", Namespace: g.ns},
		"read records":    {Verb: "get", Resource: "secrets", Namespace: g.ns},
		"be Helm":         {Verb: "impersonate", Resource: "serviceaccounts", Namespace: manifests.Namespace, Name: "coppice-helm"},
		"be any account":  {Verb: "impersonate", Resource: "serviceaccounts", Namespace: g.ns, Name: "default"},
	} {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: "system:serviceaccount:" + manifests.Namespace + ":" + account, ResourceAttributes: &attributes,
		}}
		review, err := g.Kube.AuthorizationV1().SubjectAccessReviews().Create(g.t.Context(), review, metav1.CreateOptions{})
		if harness.Must(g.t, err); review.Status.Allowed {
			held = append(held, right)
		}
	}
	return held
}

func TestGroupRightsAreHelmsAlone(t *testing.T) {
	g := parallelGroup(t)
	checkEqual(g, "the controller's rights", []string{"be Helm"}, g.wideRights("coppice-controller"))
	g.checkSays(fmt.Sprint(g.wideRights("coppice-helm")), "everything")
}

func TestGroupChartsCannotReachOut(t *testing.T) {
	g := parallelGroup(t)
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		fmt.Fprint(w, "{}")
	}))
	t.Cleanup(server.Close)
	file := filepath.Join(t.TempDir(), "schema.json")
	harness.Must(t, os.WriteFile(file, []byte("{}"), 0o600))

	// Either schema would pass if it were followed.
	for i, target := range []string{server.URL + "/schema.json", "file://" + file} {
		schema, version := fmt.Sprintf(`{"$ref": %q}`, target), fmt.Sprintf("1.0.%d", i)
		g.publish(markerChart("direct", version).with("values.schema.json", schema))
		g.failCheck("schema", app("a").chart("direct", version))
		g.publish(markerChart("nested", version).withSubchart("inner", chartFiles{"Chart.yaml": "{apiVersion: v2, name: inner, version: 1.0.0}", "values.schema.json": schema}))
		g.failCheck("schema", app("a").chart("nested", version))
	}
	checkEqual(g, "the requests for the schema", 0, requests.Load())

	g.publish(markerChart("resolver", "1.0.0").with("templates/marker.yaml", strings.Replace(markerTemplate, ".Values.note", `getHostByName "localhost"`, 1)))
	g.rollOut(app("a").chart("resolver", ""))
	g.checkMarkers("a=1.0.0")
}

// TestGroupsOnANarrowedController has one cluster with every key set.
func TestGroupsOnANarrowedController(t *testing.T) {
	t.Parallel()
	tests := map[string]func(*appGroup){
		"Helm runs as the named account":         testImpersonation,
		"sources are limited":                    testSourceLimits,
		"an archive may be too large":            testArchiveLimit,
		"failures stay without remediation":      testFailuresStay,
		"authors stay in their namespaces":       testAuthorsNamespaces,
		"claims are kept with a tenant's rights": testTenantsClaims,
	}
	servers, urls := map[string]*chartserver.Server{}, []string{}
	for name := range tests {
		servers[name] = serveCharts(t, chartserver.Options{})
		urls = append(urls, fmt.Sprintf("%q, %q", servers[name].RepositoryURL(), servers[name].RegistryURL()))
	}
	c := harness.Private(t, "--without=scheduler,kube-scheduler", groupsConfig(t, `enabled: true, disableRemediation: true, serviceAccountName: deployer,
  secretNamespaces: [kube-public], maxChartSize: 64Ki, cacheSize: 64Ki, repositories: [`+strings.Join(urls, ", ")+"]"))
	for name, test := range tests {
		t.Run(name, func(t *testing.T) { test(newAppGroup(t, c, servers[name])) })
	}
}

// grantDeployer lets the account "deployer" do as it likes in the test's namespace.
func (g *appGroup) grantDeployer() {
	g.t.Helper()
	_, err := g.Kube.RbacV1().RoleBindings(g.ns).Create(g.t.Context(), &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "deployer"},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: g.ns, Name: "deployer"}},
	}, metav1.CreateOptions{})
	harness.Must(g.t, err)
}

func (g *appGroup) createDeployer() {
	g.t.Helper()
	_, err := g.Kube.CoreV1().ServiceAccounts(g.ns).Create(g.t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "deployer"}}, metav1.CreateOptions{})
	harness.Must(g.t, err)
}

func (g *appGroup) admitDeployer() {
	g.t.Helper()
	g.grantDeployer()
	g.createDeployer()
}

func testImpersonation(g *appGroup) {
	absent := g.ns + "-absent"
	g.failCheck("deployer", app("a").release("targetNamespace: "+absent))
	if _, err := g.Kube.CoreV1().Namespaces().Get(g.t.Context(), absent, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		g.t.Errorf("looking for a namespace that nobody may create: %v", err)
	}
	// The API server would let an account that does not exist use this binding.
	g.grantDeployer()
	g.failCheck("deployer", app("a"))
	g.checkReleases()
	g.createDeployer()
	g.awaitSuccess()
	g.checkMarkers("a=1.0.0")

	g.publish(markerChart("greedy", "1.0.0").with("templates/outside.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: outside, namespace: default}}"))
	g.apply(app("a"), app("b").chart("greedy", ""))
	g.checkSays(g.awaitVerdict("False WorkflowFailed"), "forbidden", g.ns+":deployer")
	g.publish(markerChart("curious", "1.0.0").with("templates/peek.yaml", `# {{ lookup "v1" "ServiceAccount" "default" "default" }}`))
	g.failCheck(g.ns+":deployer", app("a"), app("b").chart("curious", ""))
}

// author returns the group as seen by a user who may write groups, and nothing else.
func (g *appGroup) author() *appGroup {
	g.t.Helper()
	for _, args := range [][]string{
		{"clusterrole", g.name, "--verb=get,create,patch", "--resource=applicationgroups"},
		{"clusterrolebinding", g.name, "--clusterrole=" + g.name, "--user=" + g.name},
	} {
		g.kubectl(append([]string{"create"}, args...)...)
	}
	g.awaitRight(metav1.NamespaceDefault, "create", "applicationgroups")
	config := rest.CopyConfig(g.Config)
	config.Impersonate.UserName = g.name
	author := g.in(g.ns)
	author.Cluster = &harness.Cluster{Coppice: versioned.NewForConfigOrDie(config)}
	return author
}

// allow gives the author one more right, to an object written as RESOURCE/NAME.
func (g *appGroup) allow(namespace, verb, object string) {
	g.t.Helper()
	resource, name, _ := strings.Cut(object, "/")
	role := g.name + "-" + verb
	for _, args := range [][]string{
		{"role", role, "--verb=" + verb, "--resource=" + resource, "--resource-name=" + name},
		{"rolebinding", role, "--role=" + role, "--user=" + g.name},
	} {
		g.in(namespace).kubectl(append([]string{"create"}, args...)...)
	}
	g.awaitRight(namespace, verb, object)
}

func (g *appGroup) awaitRight(namespace, verb, object string) {
	g.t.Helper()
	g.Eventually(g.t, "the author may "+verb+" "+object, func() error {
		_, err := g.Kubectl(g.t, "auth", "can-i", verb, object, "--as="+g.name, "--namespace="+namespace)
		return err
	})
}

func TestGroupAuthorsNeedTheRightsThatTheyUse(t *testing.T) {
	g := parallelGroup(t)
	author, secret := g.author(), g.storeSecret(metav1.NamespaceDefault, "", nil)
	submit := func() error { return author.submit(g.build(app("a").secret(secret)), metav1.DryRunAll) }
	wantRefusal(t, submit(), "spec.applications[0].spec.chart.authSecretRef "+secret.Name, "spec coppice-helm")
	g.allow(manifests.Namespace, "impersonate", "serviceaccounts/coppice-helm")
	g.allow(metav1.NamespaceDefault, "get", "secrets/"+secret.Name)
	harness.Must(t, submit())
}

func testAuthorsNamespaces(g *appGroup) {
	author := g.author()
	g.allow(g.ns, "impersonate", "serviceaccounts/deployer")
	harness.Must(g.t, author.submit(g.build(app("a")), metav1.DryRunAll))
	wantRefusal(g.t, author.submit(g.build(app("a").release("targetNamespace: kube-public")), metav1.DryRunAll),
		"spec.applications[0].spec.release.targetNamespace kube-public")
}

func testTenantsClaims(g *appGroup) {
	g.admitDeployer()
	g.publish(g.dataChart())
	g.rollOut(store("a").values("claim: data"))
	claims := g.claims()
	g.rollOut(app("other"))
	g.checkKeptObjects("data")
	g.rollOut(store("b").values("claim: data"))
	g.checkKeptObjects()
	g.checkClaims(claims)
}

func testSourceLimits(g *appGroup) {
	g.admitDeployer()
	other := serveCharts(g.t, chartserver.Options{})
	for _, url := range []string{other.RepositoryURL(), other.RegistryURL(), g.charts.RepositoryURL() + "-more", g.charts.RepositoryURL() + "/../more"} {
		wantRefusal(g.t, g.submit(g.build(app("a").from(url))), "spec.applications[0].spec.chart.url")
	}
	login := map[string][]byte{"username": []byte("reader"), "password": []byte("unasked")}
	wantRefusal(g.t, g.submit(g.build(app("a").secret(g.storeSecret(metav1.NamespaceDefault, "", login)))),
		"spec.applications[0].spec.chart.authSecretRef.namespace secretNamespaces")
	g.rollOut(app("a").secret(g.storeSecret(metav1.NamespacePublic, "", login)))
	g.checkMarkers("a=1.0.0")
}

func testArchiveLimit(g *appGroup) {
	g.admitDeployer()
	// Random text packs to about 17 bytes a piece.
	padded := func(name string, kib int) chartFiles {
		var noise strings.Builder
		for range kib * 1024 / 17 {
			noise.WriteString(rand.Text())
		}
		return markerChart(name, "1.0.0").with("noise.txt", noise.String())
	}
	// These two do not fit in the cache together.
	g.publish(padded("first", 45))
	g.publish(padded("second", 45))
	a, b := app("a").chart("first", ""), app("b").chart("second", "")
	g.rollOut(a, b)

	g.publish(padded("huge", 100))
	for _, source := range chartSources {
		g.failToPull("maxChartSize", a.note("two"), b.chart("huge", "").from(source(g.charts)))
	}
	g.checkHistory("a", "1 deployed")
	g.checkHistory("b", "1 deployed")
}

// With no rollback of the group to follow, this also shows what a release's own options leave.
func testFailuresStay(g *appGroup) {
	g.admitDeployer()
	fail := func(apps ...appBuilder) {
		g.t.Helper()
		g.apply(apps...)
		g.awaitVerdict("False WorkflowFailed")
		awaitEqual(g.workspace, "the rollout ends", g.get().Generation, func() int64 { return g.get().Status.ObservedGeneration })
	}
	base, a := app("base"), app("a").after("base")
	fail(base, a.broken().release("install: {remediation: {remediateLastFailure: true}}"))
	g.checkMarkers("base=1.0.0")
	fail(base, a.broken())
	g.checkHistory("a", "1 failed")
	g.rollOut(base, a.note("one"))

	base, a = base.note("two"), a.note("two").values("extra: true").broken()
	for _, c := range []struct {
		upgrade string
		want    []string
	}{
		{"cleanupOnFail: true", []string{"a=two"}},
		{"remediation: {remediateLastFailure: true}", []string{"a=one"}},
		{"remediation: {retries: 1}", []string{"a=one"}},
		{"remediation: {retries: 1, remediateLastFailure: false}", []string{"a=two", "a-extra=extra"}},
		{"remediation: {remediateLastFailure: true, strategy: uninstall}", nil},
	} {
		fail(base, a.release("upgrade: {"+c.upgrade+"}"))
		checkEqual(g, "what is left with "+c.upgrade, append(c.want, "base=two"), g.markers())
	}
	checkEqual(g, "the rollback's condition", "", stateOfCondition(g.get().Status.Conditions, orkestrav1.ConditionRollback))
}
