package proxy

import (
	"context"
	"net/http"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// watches is the state of a proxy's watches, under its lock.
type watches struct {
	open map[*http.Request]context.CancelFunc
	// expired has the paths whose next resumption is refused.
	expired      map[string]bool
	stalledUntil time.Time
}

// CutWatches breaks every open watch. With expire, none can resume, so the client has to list again.
func (p *Proxy) CutWatches(expire bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.watches.expired = map[string]bool{}
	for r, cancel := range p.watches.open {
		p.watches.expired[r.URL.Path] = expire
		cancel()
	}
}

// StallWatches holds back events for a while, so that the client's caches fall behind.
func (p *Proxy) StallWatches(d time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.watches.stalledUntil = time.Now().Add(d)
}

func (p *Proxy) serveWatch(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	p.mu.Lock()
	expired := p.watches.expired[r.URL.Path] && r.URL.Query().Get("sendInitialEvents") != "true"
	delete(p.watches.expired, r.URL.Path)
	p.watches.open[r] = cancel
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.watches.open, r)
	}()

	if expired {
		refuse(w, http.StatusGone, metav1.StatusReasonExpired)
		return
	}
	p.upstream.ServeHTTP(&stallingWriter{w, p, ctx.Done()}, r.WithContext(ctx))
}

type stallingWriter struct {
	http.ResponseWriter
	proxy *Proxy
	cut   <-chan struct{}
}

// Unwrap lets the reverse proxy flush.
func (w *stallingWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *stallingWriter) Write(data []byte) (int, error) {
	w.proxy.mu.Lock()
	pause := time.Until(w.proxy.watches.stalledUntil)
	w.proxy.mu.Unlock()
	select {
	case <-time.After(pause):
		return w.ResponseWriter.Write(data)
	case <-w.cut:
		return 0, context.Canceled
	}
}
