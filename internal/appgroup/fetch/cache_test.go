package fetch

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"coppice.dev/coppice/internal/sandbox/chartserver"
)

func TestAnArchiveIsDownloadedOnceIfItFits(t *testing.T) {
	forBothKinds(t, func(t *testing.T, url urlOf) {
		for cacheBytes, want := range map[int64]string{1 << 20: "GET", 0: "GET GET"} {
			var seen journal
			watched := front(t, url(start(t, chartserver.Options{}, "1.0.0")), func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if isArchive(r) && r.Method == http.MethodGet {
					seen.add(r.Method)
				}
				next.ServeHTTP(w, r)
			})
			f := New(Options{CacheBytes: cacheBytes})
			for range 2 {
				wantChart(t, f, Request{URL: watched, Name: "web"}, "1.0.0", pack(t, "web", "1.0.0"))
			}
			if seen.String() != want {
				t.Errorf("with a cache of %d bytes: got %q, want %q", cacheBytes, &seen, want)
			}
		}
	})
}

func TestAnIndexIsRevalidated(t *testing.T) {
	then := time.Unix(1e9, 0).UTC().Format(http.TimeFormat)
	for name, c := range map[string]struct {
		header map[string]string
		want   string
	}{
		"by tag":                   {map[string]string{"ETag": `"1"`, "Last-Modified": then}, `"1"`},
		"by date":                  {map[string]string{"Last-Modified": then}, then},
		"not by too recent a date": {map[string]string{"Last-Modified": then, "Date": then}, ""},
		"by downloading it":        {nil, ""},
	} {
		t.Run(name, func(t *testing.T) {
			var seen journal
			archive := pack(t, "web", "1.0.0")
			url := serve(t, func(w http.ResponseWriter, r *http.Request) {
				if condition := r.Header.Get("If-None-Match") + r.Header.Get("If-Modified-Since"); condition != "" {
					seen.add(condition)
					w.WriteHeader(http.StatusNotModified)
					return
				}
				for key, value := range c.header {
					w.Header().Set(key, value)
				}
				repository("urls: [web.tgz]", body(archive))(w, r)
			})
			f := newFetcher()
			for range 2 {
				wantChart(t, f, Request{URL: url, Name: "web"}, "1.0.0", archive)
			}
			if seen.String() != c.want {
				t.Errorf("got conditions %q, want %q", &seen, c.want)
			}
		})
	}
}

type weight int64

func (w weight) size() int64 { return int64(w) }

func TestTheCacheDropsTheLeastRecentlyUsed(t *testing.T) {
	c := newCache(10)
	c.put(cacheKey{name: "used"}, weight(4))
	c.put(cacheKey{name: "used"}, weight(3))
	c.put(cacheKey{name: "idle"}, weight(4))
	cached[weight](c, cacheKey{name: "used"})
	c.put(cacheKey{name: "new"}, weight(5))
	c.put(cacheKey{name: "huge"}, weight(11))
	var kept []string
	for _, name := range []string{"used", "idle", "new", "huge"} {
		if _, ok := cached[weight](c, cacheKey{name: name}); ok {
			kept = append(kept, name)
		}
	}
	if got := strings.Join(kept, " "); got != "used new" || c.size != 8 {
		t.Errorf("kept %q in %d bytes, want \"used new\" in 8", got, c.size)
	}
}
