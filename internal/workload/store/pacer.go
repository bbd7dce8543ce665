package store

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"coppice.dev/coppice/internal/manager/operator"
)

const (
	shortestHold = time.Second
	holdPerPeer  = 50 * time.Millisecond
	longestHold  = 30 * time.Second
)

// A Pacer delays the status of objects that are on their way somewhere, in the
// hope of writing only where they arrive. The more objects of one set have been on the
// move together, the longer each waits: their writes compete with their own pods'.
// The zero value is ready to use.
type Pacer struct {
	mu      sync.Mutex
	waiting map[types.NamespacedName]waiter
	// rushes holds the sets that have an object waiting.
	rushes map[types.NamespacedName]*rush
}

// rush is an unbroken period in which some object of a set has been waiting.
type rush struct{ joined, waiting int }

type waiter struct {
	since time.Time
	set   types.NamespacedName
}

// StatusUpdate is a freshly computed status.
type StatusUpdate struct {
	Object types.NamespacedName
	// Set names the set that the object is part of.
	Set string
	// Changed is false if the object has this status already.
	Changed bool
	// Interim is true if the object has not yet arrived where it is heading.
	Interim bool
	Write   func() error
}

// Publish writes an update now, or never if nothing changed, or says when to ask again.
func (p *Pacer) Publish(update StatusUpdate, now time.Time) (operator.Result, error) {
	if update.Changed && update.Interim {
		if wait := p.hold(update.Object, update.Set, now); wait > 0 {
			return operator.Result{RequeueAfter: wait}, nil
		}
	}
	p.Release(update.Object)
	if !update.Changed {
		return operator.Result{}, nil
	}
	return operator.Result{}, update.Write()
}

// hold starts or continues an object's wait, and returns what is left of it.
func (p *Pacer) hold(object types.NamespacedName, set string, now time.Time) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.waiting == nil {
		p.waiting, p.rushes = map[types.NamespacedName]waiter{}, map[types.NamespacedName]*rush{}
	}
	h, ok := p.waiting[object]
	if !ok {
		h = waiter{now, types.NamespacedName{Namespace: object.Namespace, Name: set}}
		p.waiting[object] = h
		if p.rushes[h.set] == nil {
			p.rushes[h.set] = &rush{}
		}
		p.rushes[h.set].joined++
		p.rushes[h.set].waiting++
	}
	limit := min(shortestHold+holdPerPeer*time.Duration(p.rushes[h.set].joined-1), longestHold)
	return max(limit-now.Sub(h.since), 0)
}

// Release ends the wait of an object that is gone.
func (p *Pacer) Release(object types.NamespacedName) {
	p.mu.Lock()
	defer p.mu.Unlock()
	h, ok := p.waiting[object]
	if !ok {
		return
	}
	delete(p.waiting, object)
	if p.rushes[h.set].waiting--; p.rushes[h.set].waiting == 0 {
		delete(p.rushes, h.set)
	}
}
