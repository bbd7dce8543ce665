package e2e

import (
	"net/http"
	"strings"
	"testing"

	"coppice.dev/coppice/internal/katalog/oncop"
)

// checkPlain asks the plain port.
func (p *katalogProcess) checkPlain(token string, want int, text string, routes ...string) {
	p.k.t.Helper()
	for _, route := range routes {
		if status, body, err := p.fetchFrom(p.url, route, token); status != want || !strings.Contains(string(body), text) {
			p.k.t.Errorf("%s answers %d in the clear, want %d and %q: %v %.300s", route, status, want, text, err, body)
		}
	}
}

func (p *katalogProcess) advice() string {
	return "https:// on port " + p.tlsURL[strings.LastIndex(p.tlsURL, ":")+1:]
}

var (
	katalogOpenRoutes    = []string{"/katalog", "/katalog/app", "/katalog/app/health"}
	katalogGuardedRoutes = []string{"/katalog/raw", "/katalog/app/enriched", "/katalog/app/cr", "/katalog/app/cr/$NS/a", "/katalog/app/cr/$NS/a/events"}
)

func TestKatalogTakesTokensOverTLSAlone(t *testing.T) {
	k := newKatalogTest(t, "App")
	p := k.runApp("")
	k.put("App", "a", "{}")
	k.awaitReady("apps/a")
	p.checkPlain("", http.StatusOK, "healthy", katalogOpenRoutes...)
	p.checkPlain(katalogToken, http.StatusForbidden, p.advice(), katalogOpenRoutes...)
	for _, token := range []string{"", katalogToken, k.Config.BearerToken} {
		p.checkPlain(token, http.StatusForbidden, p.advice(), katalogGuardedRoutes...)
	}
	p.checkAnswers(katalogToken, http.StatusOK, katalogGuardedRoutes...)

	p.stop()
	p = k.launch(katalogLaunch{file: p.how.file, certificate: map[string][]byte{}})
	p.checkPlain("", http.StatusOK, "healthy", "/katalog")
	p.checkPlain(katalogToken, http.StatusForbidden, "server.webhooks.serverCertDir", katalogGuardedRoutes...)
}

func TestKatalogStandbyVerifiesTheLeader(t *testing.T) {
	k := newKatalogTest(t, "App")
	how := katalogLaunch{
		file:   k.katalog("app: {crdFile: app.yaml}"),
		config: "leaderElection: {enabled: true, resourceNamespace: $NS, retryPeriod: 200ms}",
	}
	k.launch(how).expect("/katalog/app/health", "{state: healthy}")
	how.certificate = newKatalogCertificate()
	standby := k.launch(how)

	standby.checkPlain("", http.StatusOK, `"isKonductor":true`, katalogOpenRoutes...)
	standby.checkPlain(katalogToken, http.StatusForbidden, standby.advice(), katalogOpenRoutes...)
	if standby.operator("app").Leader {
		t.Error("a token was passed to a leader whose certificate is another authority's")
	}
	standby.awaitLog("unknown authority")
}

func TestKatalogRoutesShowAChildOnlyToItsReaders(t *testing.T) {
	k := newKatalogTest(t, "App")
	p := k.runApp(`
operatorBox: {onReconcile: {services: [{port: 80}], deployments: [{image: example.invalid/app, replicas: 0}]}}`)
	k.put("App", "a", "{}")
	k.expect("deployments/a-deployment", "status: {observedGeneration: 1}")
	p.expect("/katalog/app/cr/$NS/a", "children: {services: {a-svc: {}}, deployments: {a-deployment: {status: {observedGeneration: 1}}}}")

	p.token = k.reader("some", "Role", `{apiGroups: [$GROUP, ""], resources: [apps, services], verbs: [get]}`)
	var reply oncop.Resource
	p.read("/katalog/app/cr/$NS/a", &reply)
	if child := reply.Children["deployments"]["a-deployment"]; child.Status != nil || !strings.Contains(child.StatusWithheld, "may not get deployments") {
		t.Errorf("a caller who may not get it is shown %+v", child)
	}
	if child := reply.Children["services"]["a-svc"]; child.Status == nil {
		t.Errorf("a caller who may get it is shown %+v", child)
	}
}
