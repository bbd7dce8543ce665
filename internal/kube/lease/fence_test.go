package lease

import (
	"context"
	"encoding/pem"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// willingLock accepts every write unless it is down.
type willingLock struct {
	resourcelock.Interface
	down bool
}

func (*willingLock) Identity() string { return "me" }

func (l *willingLock) Update(context.Context, resourcelock.LeaderElectionRecord) error {
	if l.down {
		return errors.New("down")
	}
	return nil
}

// term is a fence on a clock of its own, with an elector that would give up after 12 seconds.
type term struct {
	Fence
	time   time.Time
	server willingLock
	lock   resourcelock.Interface
	lapses int
}

func newTerm() *term {
	t := &term{time: time.Unix(1e9, 0)}
	t.now = func() time.Time { return t.time }
	t.lock = t.Follow(leaderelection.LeaderElectionConfig{Lock: &t.server, RenewDeadline: 10 * time.Second, RetryPeriod: 2 * time.Second}).Lock
	t.AfterLapse(func() { t.lapses++ })
	return t
}

func (t *term) after(d time.Duration) *term { t.time = t.time.Add(d); return t }
func (t *term) renew() *term                { return t.write("me", 15) }
func (t *term) down() *term                 { t.server.down = true; return t }

func (t *term) write(holder string, seconds int) *term {
	_ = t.lock.Update(context.Background(), resourcelock.LeaderElectionRecord{HolderIdentity: holder, LeaseDurationSeconds: seconds, RenewTime: metav1.NewTime(t.time)})
	return t
}

func TestWhenAFenceCloses(t *testing.T) {
	const s = time.Second
	for name, tc := range map[string]struct {
		term   *term
		closed bool
		lapses int
	}{
		"a standby":                              {newTerm().after(time.Hour), false, 0},
		"renewed in time":                        {newTerm().renew().after(11 * s).renew().after(11 * s), false, 0},
		"frozen":                                 {newTerm().renew().after(13 * s), true, 1},
		"renewals fail":                          {newTerm().renew().down().after(7 * s).renew().after(7 * s), true, 1},
		"the lease is free again after a freeze": {newTerm().renew().after(time.Hour).renew(), true, 1},
		"a standby counts from the whole second": {newTerm().after(s*9/10).write("me", 11).after(10*s + s/2), true, 1},
		"released":                               {newTerm().renew().write("", 1), true, 0},
	} {
		if closed := tc.term.check() != nil; closed != tc.closed || tc.term.lapses != tc.lapses {
			t.Errorf("%s: closed is %t after %d lapses, want %t and %d", name, closed, tc.term.lapses, tc.closed, tc.lapses)
		}
	}
}

func TestClientsShareAConnectionThatALapseSilences(t *testing.T) {
	var requests, connections atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	server.EnableHTTP2 = true
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.StartTLS()
	defer server.Close()

	var frozenFor atomic.Int64
	term := newTerm().renew()
	term.now = func() time.Time { return term.time.Add(time.Duration(frozenFor.Load())) }
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	config, err := term.Guard(&rest.Config{Host: server.URL, TLSClientConfig: rest.TLSClientConfig{CAData: ca}})
	if err != nil {
		t.Fatal(err)
	}
	post := func() error {
		client, err := rest.HTTPClientFor(rest.CopyConfig(config))
		if err != nil {
			t.Fatal(err)
		}
		response, err := client.Post(server.URL, "", nil)
		if err == nil {
			response.Body.Close()
		}
		return err
	}
	if err := errors.Join(post(), post()); err != nil || connections.Load() != 1 {
		t.Fatalf("two clients made %d connections, and got %v", connections.Load(), err)
	}
	frozenFor.Store(int64(time.Minute))
	if first, second := post(), post(); first == nil || second == nil || requests.Load() != 2 {
		t.Errorf("after the lapse they got %v and %v, and the server has had %d requests", first, second, requests.Load())
	}
}
