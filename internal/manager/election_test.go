package manager

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	configv1 "coppice.dev/coppice/pkg/apis/config/v1alpha1"
)

// grudgingServer holds one lease, and lets it be created and released but never renewed.
type grudgingServer struct {
	onRelease func()

	mu          sync.Mutex
	lease       []byte
	contentType string
}

func (s *grudgingServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.Method != http.MethodGet {
		var lease coordinationv1.Lease
		body, err := io.ReadAll(r.Body)
		if err == nil {
			err = runtime.DecodeInto(scheme.Codecs.UniversalDeserializer(), body, &lease)
		}
		released := ptr.Deref(lease.Spec.HolderIdentity, "") == ""
		if err != nil || r.Method == http.MethodPut && !released {
			http.Error(w, "no renewals", http.StatusInternalServerError)
			return
		}
		if released {
			s.onRelease()
		}
		s.lease, s.contentType = body, r.Header.Get("Content-Type")
	}
	if s.lease == nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", s.contentType)
	_, _ = w.Write(s.lease)
}

func TestALeaderThatCannotRenewStopsWorkBeforeItLetsGo(t *testing.T) {
	var stopped, released atomic.Bool
	server := httptest.NewServer(&grudgingServer{onRelease: func() {
		released.Store(true)
		if !stopped.Load() {
			t.Error("the lease was released while work went on")
		}
	}})
	defer server.Close()

	e := &election{server: &rest.Config{Host: server.URL, QPS: -1}, config: configv1.LeaderElectionConfiguration{
		Enabled: true, ResourceLock: "leases", ResourceNamespace: "ns", ResourceName: "lock",
		LeaseDuration: metav1.Duration{Duration: time.Minute},
		RenewDeadline: metav1.Duration{Duration: time.Second},
		RetryPeriod:   metav1.Duration{Duration: 400 * time.Millisecond},
	}}
	err := e.lead(t.Context(), func(ctx context.Context) error {
		<-ctx.Done()
		stopped.Store(true)
		return nil
	})
	if err == nil || !released.Load() {
		t.Errorf("lead returned %v and released is %t, want an error and a release", err, released.Load())
	}
}
