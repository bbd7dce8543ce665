package fetch

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"coppice.dev/coppice/internal/sandbox/chartserver"
)

func (fs *flights[K, V]) waiters() (n int) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	for _, f := range fs.current {
		n += f.waiters
	}
	return n
}

func TestAWideGroupSharesOneRequestForTheIndex(t *testing.T) {
	const width = 30
	server, f := start(t, chartserver.Options{}), newFetcher()
	var seen journal
	url := front(t, server.RepositoryURL(), func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if !isArchive(r) {
			seen.add(r.URL.Path)
			allJoined := func(context.Context) (bool, error) { return f.indexes.waiters() == width, nil }
			if err := wait.PollUntilContextTimeout(r.Context(), time.Millisecond, time.Minute, true, allJoined); err != nil {
				t.Error(err)
			}
		}
		next.ServeHTTP(w, r)
	})
	var group sync.WaitGroup
	for i := range width {
		name := fmt.Sprint("chart", i)
		archive := pack(t, name, "1.0.0")
		publish(t, server, archive)
		group.Go(func() { wantChart(t, f, Request{URL: url, Name: name}, "1.0.0", archive) })
	}
	group.Wait()
	if seen.String() != "/charts/index.yaml" {
		t.Errorf("got requests %s, want one", &seen)
	}
}

func TestASharedCallOutlivesItsStarterUntilItTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var fs flights[string, int]
		hang := func(ctx context.Context) (int, error) {
			<-ctx.Done()
			return 0, ctx.Err()
		}
		began := time.Now()
		starter, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		go func() { _, _ = fs.share(starter, "key", hang) }()
		synctest.Wait()
		if _, err := fs.share(t.Context(), "key", nil); !errors.Is(err, errTimeout) || time.Since(began) != flightTimeout {
			t.Errorf("got %v after %s, want a timeout after %s", err, time.Since(began), flightTimeout)
		}
		if len(fs.current) > 0 {
			t.Error("the flight was not forgotten")
		}
	})
}

func TestCancellingEndsTheRequest(t *testing.T) {
	for _, scheme := range []string{"http", "oci"} {
		ctx, cancel := context.WithCancel(t.Context())
		ended := make(chan struct{})
		url := serve(t, func(_ http.ResponseWriter, r *http.Request) {
			cancel()
			<-r.Context().Done()
			close(ended)
		})
		if _, err := newFetcher().Fetch(ctx, Request{URL: strings.Replace(url, "http", scheme, 1), Name: "web"}); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v, want a cancellation", scheme, err)
		}
		<-ended
	}
}

func TestNoConnectionOutlivesAFetch(t *testing.T) {
	archive := pack(t, "web", "1.0.0")
	var open sync.WaitGroup
	server := httptest.NewUnstartedServer(repository("urls: [web.tgz]", body(archive)))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			open.Add(1)
		case http.StateClosed:
			open.Done()
		}
	}
	server.Start()
	defer server.Close()
	wantChart(t, newFetcher(), Request{URL: server.URL, Name: "web"}, "1.0.0", archive)
	open.Wait()
}
