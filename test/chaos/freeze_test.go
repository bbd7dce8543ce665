package chaos

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"coppice.dev/coppice/test/chaos/proxy"
	"coppice.dev/coppice/test/harness"
)

// freezeLeader stops a leader in the middle of its work, until its lease has run out and a while longer.
func (s *strike) freezeLeader(ctx context.Context, name string) error {
	s.awaitWork(ctx, name)()
	return s.freeze(ctx, s.programs[name].leader(), func() {
		s.lasts += lease
		s.last(ctx)
	})
}

// freeze stops a replica for as long as meanwhile takes, which must outlast its lease.
// It fails if the replica changes anything afterwards, before it leads again.
func (r *round) freeze(ctx context.Context, frozen replica, meanwhile func()) error {
	var pid int
	if err := persist(ctx, func() (err error) {
		if pid, err = r.Dir.PID(frozen.name); err != nil {
			return err
		}
		return syscall.Kill(pid, syscall.SIGSTOP)
	}); err != nil {
		return err
	}
	meanwhile()

	var mu sync.Mutex
	var late []string
	thawed := time.Now()
	defer frozen.proxy.Inject(proxy.When(isChange, func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		// Another fault may have killed it, and its successor may lead.
		if time.Since(frozen.proxy.Renewed()) > lease {
			mu.Lock()
			late = append(late, req.Method+" "+req.URL.Path)
			mu.Unlock()
		}
		next.ServeHTTP(w, req)
	}))()
	if err := syscall.Kill(pid, syscall.SIGCONT); err != nil && !errors.Is(err, syscall.ESRCH) {
		return err
	}
	err := persist(ctx, func() error {
		// One that was standing by just goes on asking for the lease.
		if now, err := r.Dir.PID(frozen.name); err == nil && now == pid && frozen.proxy.Asked().Before(thawed.Add(renewDeadline)) && frozen.proxy.Renewed().Before(thawed) {
			return fmt.Errorf("%s has not ended", frozen.name)
		}
		return nil
	})
	mu.Lock()
	defer mu.Unlock()
	if len(late) > 0 {
		return fmt.Errorf("%s wrote after its lease had lapsed: %s", frozen.name, strings.Join(late, ", "))
	}
	return err
}

// isChange leaves out the writes that only ask, which a standby's webhooks make too.
func isChange(r *http.Request) bool {
	return proxy.IsWrite(r) && !r.URL.Query().Has("dryRun") && !strings.HasSuffix(r.URL.Path, "reviews")
}

// leaderIsFrozen has a leader wake with work in hand that its standby has done since.
func leaderIsFrozen(name string, work func(*http.Request) bool) func(*testing.T, *round) {
	return func(t *testing.T, r *round) {
		leader, _ := r.pair(t, name)
		awaitRetries, lift := r.refuse(t, leader, work, 6)
		harness.Must(t, r.apply(t.Context(), workload{shape: everything, Name: "large", Size: len(hosts)}))
		awaitRetries()
		harness.Must(t, r.freeze(t.Context(), leader, func() {
			lift()
			r.awaitReady(t, "large", len(hosts))
		}))
	}
}
