package report

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

const (
	shortestHold = time.Second
	holdPerPeer  = 50 * time.Millisecond
	longestHold  = time.Minute
)

// A Pacer delays the status of objects that are on their way somewhere, in the
// hope of writing only where they arrive. The more objects of one set are waiting,
// the longer each waits, since they compete with their own pods for the API server.
// The zero value is ready to use.
type Pacer struct {
	mu      sync.Mutex
	waiting map[types.NamespacedName]hold
	// peers counts the waiting objects of each set.
	peers map[types.NamespacedName]int
}

type hold struct {
	since time.Time
	set   types.NamespacedName
}

// Hold is called when an object of the named set has an outdated status. It returns
// how long to wait before asking again, or 0 if it is time to write.
func (p *Pacer) Hold(object types.NamespacedName, set string, now time.Time) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.waiting == nil {
		p.waiting, p.peers = map[types.NamespacedName]hold{}, map[types.NamespacedName]int{}
	}
	h, ok := p.waiting[object]
	if !ok {
		h = hold{now, types.NamespacedName{Namespace: object.Namespace, Name: set}}
		p.waiting[object] = h
		p.peers[h.set]++
	}
	limit := min(shortestHold+holdPerPeer*time.Duration(p.peers[h.set]-1), longestHold)
	return max(limit-now.Sub(h.since), 0)
}

// Release ends the wait of an object whose status is current, or that is gone.
func (p *Pacer) Release(object types.NamespacedName) {
	p.mu.Lock()
	defer p.mu.Unlock()
	h, ok := p.waiting[object]
	if !ok {
		return
	}
	delete(p.waiting, object)
	if p.peers[h.set]--; p.peers[h.set] == 0 {
		delete(p.peers, h.set)
	}
}
