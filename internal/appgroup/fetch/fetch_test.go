package fetch

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"

	"coppice.dev/coppice/internal/sandbox/chartserver"
)

func TestVersionsResolve(t *testing.T) {
	forBothKinds(t, func(t *testing.T, url urlOf) {
		server := start(t, chartserver.Options{}, "v1", "1.10.0", "1.2.0", "1.2.1+a", "1.2.1+b", "v2.0.0", "3.0.0-rc.1")
		for asked, want := range map[string]string{
			"": "v2.0.0", "*": "v2.0.0", "2.0.0": "v2.0.0", "v2": "v2.0.0", "v1": "v1", "^1": "1.10.0", "1.2.0": "1.2.0",
			"~1.2": "1.2.1+b", "1.2.1+a": "1.2.1+a", ">=3.0.0-0": "3.0.0-rc.1",
		} {
			t.Run(asked, func(t *testing.T) {
				wantChart(t, newFetcher(), Request{URL: url(server) + "/", Name: "web", Version: asked}, want, pack(t, "web", want))
			})
		}
	})
}

func TestEachFetchSeesTheRepositoryAsItIs(t *testing.T) {
	forBothKinds(t, func(t *testing.T, url urlOf) {
		server, f := start(t, chartserver.Options{}, "1.0.0"), newFetcher()
		request := Request{URL: url(server), Name: "web"}
		wantChart(t, f, request, "1.0.0", pack(t, "web", "1.0.0"))
		for _, archive := range [][]byte{pack(t, "web", "1.1.0"), pack(t, "web", "1.1.0", "replaced: true")} {
			publish(t, server, archive)
			wantChart(t, f, request, "1.1.0", archive)
		}
		server.Withdraw("web", "1.1.0")
		wantChart(t, f, request, "1.0.0", pack(t, "web", "1.0.0"))
		server.Close()
		wantFailure(t, f, request, "refused the connection")
	})
}

func TestAPinHoldsWhenTheTagMoves(t *testing.T) {
	server, archive := start(t, chartserver.Options{}), pack(t, "web", "1.0.0")
	pin := "@" + publish(t, server, archive)
	publish(t, server, pack(t, "web", "1.0.0", "replaced: true"))
	at := func(version string) Request { return Request{URL: server.RegistryURL(), Name: "web", Version: version} }
	wantChart(t, newFetcher(), at(pin), "1.0.0", archive)
	wantChart(t, newFetcher(), at("1.0.0"+pin), "1.0.0", archive)
	wantFailure(t, newFetcher(), at("2.0.0"+pin), `that of version "1.0.0"`)
	wantFailure(t, newFetcher(), at("@"+digest.FromBytes(archive).String()), "the manifest's digest")
}

func TestFailuresNameTheCure(t *testing.T) {
	forBothKinds(t, func(t *testing.T, url urlOf) {
		server := start(t, chartserver.Options{}, "1.0.0", "1.1.0")
		server.Tamper("web", "1.0.0")
		for name, c := range map[string]struct {
			options              Options
			chart, version, want string
		}{
			"no chart":        {chart: "db", want: "no such chart"},
			"no chart, exact": {chart: "db", version: "1.0.0", want: "no such chart"},
			"none in range":   {chart: "web", version: "^2", want: "such as 1.1.0, 1.0.0"},
			"no such version": {chart: "web", version: "2.0.0", want: "such as 1.1.0, 1.0.0"},
			"tampered":        {chart: "web", version: "1.0.0", want: "does not match its digest"},
			"dots in name":    {chart: "../charts/web", want: "not a chart's name"},
			"too large":       {options: Options{MaxChartBytes: 64}, chart: "web", want: "applicationGroups.maxChartSize"},
			"not allowed":     {options: Options{Repositories: []string{url(server) + "/a"}}, chart: "web", want: "applicationGroups.repositories"},
		} {
			t.Run(name, func(t *testing.T) {
				wantFailure(t, New(c.options), Request{URL: url(server), Name: c.chart, Version: c.version}, c.want)
			})
		}
	})
}

func TestBrokenRepositories(t *testing.T) {
	const link = `urls: ["web.tgz?sig=SECRET"]`
	for name, c := range map[string]struct {
		handler http.HandlerFunc
		want    string
	}{
		"no index":        {status(404), "no index.yaml"},
		"server error":    {status(503), "503 Service Unavailable"},
		"unasked 304":     {status(304), "304 Not Modified"},
		"a web page":      {body([]byte("<html>SECRET</html>")), "not a chart repository's index"},
		"huge index":      {func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "999999999") }, "128 MiB"},
		"cut short":       {func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "9") }, "broke off"},
		"hangs up":        {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, "connection to 127.0.0.1 failed"},
		"redirect loop":   {http.RedirectHandler("/a?SECRET", http.StatusFound).ServeHTTP, "redirects too often"},
		"no URL":          {repository("urls: []", nil), "no https, http or oci URL"},
		"other scheme":    {repository(`urls: ["s3://example.invalid/web.tgz"]`, nil), "no https, http or oci URL"},
		"password in URL": {repository(`urls: ["https://user:SECRET@example.invalid/web.tgz"]`, nil), "credentials in it"},
		"no archive":      {repository(link, status(404)), "archive is missing"},
		"not an archive":  {repository(link, body([]byte("SECRET"))), "not a chart archive"},
		"another chart":   {repository(link, body(pack(t, "db", "1.0.0"))), `holds the chart "db"`},
		"size not given":  {repository(link, body(make([]byte, 2<<20))), "larger than 1Mi"},
	} {
		t.Run(name, func(t *testing.T) {
			wantFailure(t, newFetcher(), Request{URL: serve(t, c.handler) + "?sig=SECRET", Name: "web"}, c.want)
		})
	}
}

func TestBrokenRegistries(t *testing.T) {
	manifest := func(content, announced string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", fmt.Sprint(len(content)))
			w.Header().Set("Docker-Content-Digest", digest.FromString(announced).String())
			fmt.Fprint(w, content)
		}
	}
	badLayer := `{"layers": [{"mediaType": "` + chartMediaType + `", "digest": "../SECRET"}]}`
	for name, c := range map[string]struct {
		handler       http.HandlerFunc
		version, want string
	}{
		"server error":     {status(500), "*", "500 Internal Server Error"},
		"forbidden":        {status(403), "1.0.0", "check authSecretRef"},
		"a web page":       {body([]byte("SECRET")), "*", "not that of an OCI registry"},
		"only other tags":  {body([]byte(`{"tags": ["latest", "20240101"]}`)), "*", "no semantic versions"},
		"not a chart":      {manifest("{}", "{}"), "1.0.0", "not a Helm chart"},
		"bad layer digest": {manifest(badLayer, badLayer), "1.0.0", "not a Helm chart"},
		"altered manifest": {manifest("{}", "other"), "1.0.0", "does not match its digest"},
		"not the pin":      {manifest("{}", "{}"), "@" + digest.FromString("other").String(), "does not match its digest"},
		"huge manifest":    {manifest(strings.Repeat(" ", 5<<20), ""), "1.0.0", "4 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			url := strings.Replace(serve(t, c.handler), "http", "oci", 1)
			wantFailure(t, newFetcher(), Request{URL: url, Name: "web", Version: c.version}, c.want)
		})
	}
}

func TestAnIndexMayPointIntoARegistry(t *testing.T) {
	server, archive := start(t, chartserver.Options{}, "1.0.0"), pack(t, "web", "1.0.0")
	listedWith := func(d digest.Digest) Request {
		fields := fmt.Sprintf("urls: [%q], digest: %q", server.RegistryURL()+"/web:1.0.0", d.Encoded())
		return Request{URL: serve(t, repository(fields, nil)), Name: "web"}
	}
	wantChart(t, newFetcher(), listedWith(digest.FromBytes(archive)), "1.0.0", archive)
	wantFailure(t, newFetcher(), listedWith(digest.FromString("other")), "does not match its digest")
}

func TestRelativeLinksKeepThePathAndTheQuery(t *testing.T) {
	archive := pack(t, "web", "1.0.0")
	var seen journal
	handler := repository("urls: [files/web.tgz]", body(archive))
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		seen.add(r.RequestURI)
		handler(w, r)
	})
	wantChart(t, newFetcher(), Request{URL: url + "/a%2Fb?sig=1", Name: "web"}, "1.0.0", archive)
	if want := "/a%2Fb/index.yaml?sig=1 /a%2Fb/files/web.tgz?sig=1"; seen.String() != want {
		t.Errorf("got requests %s, want %s", &seen, want)
	}
}

func TestRemoteHostsAreReachedByHTTPSThroughTheProxy(t *testing.T) {
	for _, url := range []string{"https://example.invalid", "oci://example.invalid"} {
		wantFailure(t, newFetcher(), Request{URL: url, Name: "web"}, "the proxy answered 502 Bad Gateway for example.invalid:443")
	}
}
