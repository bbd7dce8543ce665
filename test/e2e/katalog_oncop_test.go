package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

func TestKatalogONCOPWithinAProcess(t *testing.T) {
	k := newKatalogTest(t, "App", "Store")
	shared := k.another("$SHARED")
	k.run(`
store:
  crdFile: store.yaml
  workers: 2
  operatorBox:
    status: {fields: [{path: address, value: "{{ .metadata.name }}:{{ .spec.port }}"}]}
app:
  crdFile: app.yaml
  resync: 1h
  operatorBox:
    cross:
    - {crd: store, selector: {name: "{{ .spec.store }}"}}
    - {crd: store, as: common, selector: {namespace: $SHARED, matchLabels: {tier: gold}}}
    - {crd: store, as: operator}
    onReconcile:
      configMaps:
      - data: {address: "{{ .cross.store.status.address }}", port: "{{ .cross.store.spec.port }}"}
        when: [{field: cross.store.found, equals: "true"}]
    status:
      fields:
      - {path: found, value: "{{ .cross.store.found }}"}
      - {path: common, value: "{{ .cross.common.namespace }}/{{ .cross.common.name }}"}
      - {path: operator, value: "{{ .cross.operator.metrics.workers }} {{ .cross.operator.health.state }}"}`)
	shared.put("Store", "main", "{port: 1}")
	k.put("App", "a", "{store: main}")
	k.awaitReady("apps/a")
	k.check("apps/a", `status: {found: "false", common: /}`)
	k.checkAbsent("configmaps/a-config")

	k.put("Store", "main", "{port: 80}")
	k.expect("configmaps/a-config", `data: {address: "main:80", port: "80"}`)
	k.put("Store", "main", "{port: 81}")
	k.expect("configmaps/a-config", `data: {address: "main:81"}`)
	for _, name := range []string{"second", "first"} {
		shared.apply("{apiVersion: $GROUP/v1, kind: Store, metadata: {name: " + name + ", labels: {tier: gold}}}")
		k.expect("apps/a", "status: {common: $SHARED/"+name+", operator: 2 healthy}")
	}
	k.remove("stores/main")
	k.awaitGone("configmaps/a-config")
}

func TestKatalogONCOPBetweenTwoProcesses(t *testing.T) {
	k := newKatalogTest(t, "App")
	far := katalogTestIn(t, cluster, "Quota")
	remote := far.run(`
quota:
  crdFile: quota.yaml
  workers: 4
  operatorBox:
    status: {fields: [{path: left, value: "{{ .spec.gpus }}"}]}`)
	far.put("Quota", "main", "{gpus: 8}")
	far.awaitReady("quotas/main")

	k.define("$FAR", far.ns)
	k.define("$SOURCE", "host: "+remote.tlsURL+", cacheFor: 100ms")
	p := k.launch(katalogLaunch{
		env: []string{"SHARED=" + katalogToken, "DELEGATED=" + far.reader("peer", "Role", "{apiGroups: [$GROUP], resources: [quotas], verbs: [get]}")},
		file: k.katalog(`
app:
  crdFile: app.yaml
  resync: 200ms
  operatorBox:
    cross:
    - {crd: quota, selector: {name: "{{ .spec.quota }}", namespace: $FAR}, source: {$SOURCE, token: $DELEGATED}}
    - {crd: quota, as: log, selector: {name: main, namespace: $FAR}, source: {$SOURCE, protocol: events, auth: {token: "${SHARED}"}}}
    - {crd: quota, as: health, source: {host: "` + remote.url + `", cacheFor: 100ms, type: health}}
    - {crd: quota, as: load, source: {$SOURCE, type: metrics}}
    - {crd: quota, as: info, source: {$SOURCE, type: info}}
    - {crd: quota, as: whole, source: {endpoint: "` + remote.tlsURL + `/katalog/quota/cr", token: $SHARED, cacheFor: 100ms}}
    autoscale:
      interval: 100ms
      cooldown: 100ms
      conditions: {when: [{field: cross.load.metrics.workersIdlePercent, gte: 0}]}
      do: {workers: 5}
    onReconcile:
      configMaps:
      - {name: limit, data: {gpus: "{{ .cross.quota.status.left }}"}}
      - {name: granted, when: [{field: cross.quota.found, equals: "true"}]}
      - {name: local, data: {note: "{{ .spec.note }}"}}
    status:
      fields:
      - {path: quota, value: "{{ .cross.quota.found }} {{ .cross.quota.spec.gpus }}"}
      - {path: others, value: "{{ .cross.health.state }} {{ .cross.load.metrics.workers }} {{ .cross.info.name }} {{ .cross.whole.crd }}"}
      - {path: events, value: "{{ notEmpty .cross.log.events }}"}`),
	})
	k.put("App", "a", "{quota: main}")
	k.expect("apps/a", `status: {quota: true 8, others: healthy 4 quota quota, events: "true"}`)
	p.expect("/katalog/app", "workers: {current: 5}")

	// A miss is an answer, and prunes.
	k.put("App", "a", "{quota: absent}")
	k.awaitGone("configmaps/granted")
	k.put("App", "a", "{quota: main}")
	far.put("Quota", "main", "{gpus: 16}")
	k.expect("configmaps/limit", `data: {gpus: "16"}`)
	k.get("configmaps/granted")

	// An outage is none, and must undo nothing.
	remote.stop()
	k.awaitEvent("a", "CrossUnavailable", "")
	k.expect("apps/a", `status: {quota: "false "}`)
	k.put("App", "a", "{quota: main, note: still served}")
	k.expect("configmaps/local", "data: {note: still served}")
	k.check("configmaps/limit", `data: {gpus: "16"}`)
	k.check("configmaps/granted", "{}")
	p.expect("/katalog/app", "{workers: {current: 3}, state: healthy}")
}

// serveKatalogReplies stands in for a peer that misbehaves, and returns its URL.
func serveKatalogReplies(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestKatalogONCOPLimitsItsRequests(t *testing.T) {
	k := newKatalogTest(t, "App")
	var plain, redirected atomic.Int64
	k.define("$PEER", serveKatalogReplies(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.EscapedPath() {
		case "/peers/plain":
			plain.Add(1)
			fmt.Fprint(w, `{"word": "hello"}`)
		case "/peers/large":
			fmt.Fprintf(w, `{"word": "large", "padding": %q}`, strings.Repeat("x", 1<<20))
		case "/peers/silent":
			<-r.Context().Done()
		case "/peers/garbled":
			fmt.Fprint(w, "<html>")
		case "/peers/moved":
			http.Redirect(w, r, "/elsewhere", http.StatusFound)
		case "/elsewhere":
			redirected.Add(1)
		default:
			fmt.Fprintf(w, `{"word": %q}`, r.RequestURI)
		}
	}))
	k.runApp(`
workers: 4
operatorBox:
  cross: [{crd: peer, source: {endpoint: "$PEER/peers/{{ .spec.peer }}", cacheFor: 1h}}]
  status:
    fields: [{path: heard, value: "{{ .cross.peer.found }}:{{ .cross.peer.word }}"}]`)
	unreadable := []string{"silent", "large", "garbled", "moved"}
	for _, name := range unreadable {
		k.put("App", name, "{peer: "+name+"}")
	}
	for i := range 6 {
		k.put("App", fmt.Sprint("n", i), "{peer: plain}")
	}
	k.put("App", "odd", `{peer: "a/b?c#d"}`)

	for i := range 6 {
		k.expect(fmt.Sprint("apps/n", i), `status: {heard: "true:hello"}`)
	}
	k.expect("apps/odd", `status: {heard: "true:/peers/a%2Fb%3Fc%23d"}`)
	for _, name := range unreadable {
		k.expect("apps/"+name, `status: {heard: "false:"}`)
		k.awaitEvent(name, "CrossUnavailable", "")
	}
	if plain.Load() != 1 || redirected.Load() != 0 {
		t.Errorf("six readers made %d requests, and %d redirects were followed; want 1 and 0", plain.Load(), redirected.Load())
	}
}
