package gang

import (
	"cmp"
	"container/heap"
	"slices"
	"time"

	corehelpers "k8s.io/component-helpers/scheduling/corev1"

	"coppice.dev/coppice/pkg/topology"
)

const (
	// After a plan fails, retries rest for a multiple of the time that it took, so that
	// they cannot crowd out gangs that fit. They rest only once that adds up to
	// restOverdraft, so a short queue gets freed room strictly in its order.
	restFactor      = 8
	burstRestFactor = 32
	restOverdraft   = 200 * time.Millisecond
	maxRest         = 5 * time.Second

	// noticeTime allows for the moment between room being freed and its retries being queued.
	noticeTime = 100 * time.Millisecond
	// maxPassing is how long retries may keep one of a lesser class from its turn.
	maxPassing = 2 * time.Second

	// The rate at which gangs behind the first in a line have their messages brought up to date.
	refreshRate, refreshBurst = 5, 50
)

// A line is the waiting gangs that ask for the same, most pressing first. If the first
// does not fit, none does, so only the first is retried, and only it preempts or claims.
type line struct {
	wish  string
	gangs []*gang
}

// ahead returns the first gang that waits with this wish, if that comes before g.
func (q *queue) ahead(g *gang, wish string) *gang {
	if l := q.lines[wish]; l != nil && l.gangs[0] != g && l.gangs[0].compare(g.place) < 0 {
		return l.gangs[0]
	}
	return nil
}

// wait puts a gang that did not fit in the line for its wish or, with none, in one of its own.
func (q *queue) wait(g *gang, wish string, why verdict) {
	if wish == "" {
		wish = g.key.String()
	}
	if g.line == nil || g.line.wish != wish {
		q.leaveLine(g)
		if q.lines[wish] == nil {
			q.lines[wish] = &line{wish: wish}
		}
		g.line = q.lines[wish]
		at, _ := slices.BinarySearchFunc(g.line.gangs, g, func(a, b *gang) int { return a.compare(b.place) })
		g.line.gangs = slices.Insert(g.line.gangs, at, g)
	}
	if g.line.gangs[0] == g && g.why != why {
		q.refresh(g.line.gangs[1:])
	}
	g.why, g.refreshAt, q.keenest = why, time.Time{}, min(q.keenest, g.wakeOn)
	q.asleep.Insert(g.line)
	q.report(g, why)
}

// refresh has each gang planned again in a while, only to learn its reason.
func (q *queue) refresh(gangs []*gang) {
	now := time.Now()
	for _, g := range gangs {
		if g.refreshAt.IsZero() {
			g.refreshAt = now.Add(q.refreshes.ReserveN(now, 1).DelayFrom(now))
			q.remind(g, g.refreshAt)
		}
	}
}

// keepsItsPlace puts back in line a gang that fits, but was planned only to learn its
// reason. The room is for the first, whose retry may be resting.
func (q *queue) keepsItsPlace(g *gang, wishOf func() string) bool {
	if g.refreshAt.IsZero() || g.hold != nil {
		return false
	}
	wish := wishOf()
	first := q.ahead(g, wish)
	if first == nil {
		return false
	}
	q.wait(g, wish, g.why)
	q.retry(first)
	return true
}

// leaveLine ends a gang's wait. If it was first, the next may fit where it did, or may preempt.
func (q *queue) leaveLine(g *gang) {
	l := g.line
	if l == nil {
		return
	}
	q.retries.remove(g)
	at := slices.Index(l.gangs, g)
	g.line, l.gangs = nil, slices.Delete(l.gangs, at, at+1)
	if len(l.gangs) == 0 {
		delete(q.lines, l.wish)
		q.asleep.Delete(l)
	} else if at == 0 {
		q.retry(l.gangs[0])
	}
}

// wake queues a retry for each line that a change may have helped. Within a class, those
// left from an earlier round go first, or constant change would starve the last.
func (q *queue) wake() {
	// Every binding is an event, and few gangs care.
	if q.untried != noStimulus && q.untried >= q.keenest {
		// Room often comes in pieces. Those close together are one round, or whose turn
		// it happened to be would get the room before an older gang that was just tried.
		if q.retries.Len() == 0 || time.Since(q.roundBegan) > noticeTime {
			q.rounds, q.roundBegan = q.rounds+1, time.Now()
		}
		q.keenest = nodesChanged
		for l := range q.asleep {
			if first := l.gangs[0]; first.wakeOn <= q.untried {
				q.asleep.Delete(l)
				q.retry(first)
			} else {
				q.keenest = min(q.keenest, first.wakeOn)
			}
		}
	}
	q.untried = noStimulus
}

func (q *queue) retry(g *gang) {
	if !q.retries.has(g) {
		g.round, g.since = q.rounds, time.Now()
		heap.Push(&q.retries, g)
	}
}

// mostPressing returns the first of the due gangs and the retries. A retry does not rest
// if that would let a lesser gang or pod take room that was free by the time it was ready.
// Room freed later does not count, or constant change would hold it back for ever.
func (q *queue) mostPressing() *gang {
	due, again := q.due.first(), q.retries.first()
	if again == nil || due != nil && due.compare(again.place) < 0 {
		return due
	}
	owed := again.since.Add(-noticeTime)
	urgent := due != nil && again.class(due.place) < 0 && owed.Before(due.since) ||
		q.loner != nil && again.priority > corehelpers.PodPriority(q.loner.Pod) && owed.Before(q.loner.Timestamp)
	if wait := time.Until(q.restUntil) - restOverdraft; wait > 0 && !urgent {
		q.alarm.Reset(wait)
		return due
	}
	return again
}

// shareTurn follows a retry that failed. Under constant change, those of the highest class
// are queued again before they have all been tried, and no other would ever be first. So once
// they have been passing the earliest retry for long, each that fails makes the earliest due.
func (q *queue) shareTurn(failed *gang) {
	var earliest *gang
	for _, g := range q.retries.gangs {
		if earliest == nil || cmp.Or(cmp.Compare(g.round, earliest.round), g.compare(earliest.place)) < 0 {
			earliest = g
		}
	}
	switch {
	case earliest == nil || failed.class(earliest.place) >= 0:
		q.passingSince = time.Time{}
	case q.passingSince.IsZero():
		q.passingSince = time.Now()
	case min(time.Since(q.passingSince), time.Since(earliest.since)) > maxPassing:
		q.makeDue(earliest)
	}
}

func (q *queue) rest(spent time.Duration) {
	now, pause := time.Now(), restFactor*spent
	if q.reporter.burst.remaining() > 0 {
		pause = burstRestFactor * spent
	}
	q.restUntil = now.Add(min(max(q.restUntil.Sub(now), 0)+pause, maxRest))
}

// stimulus is a kind of change. Each wakes the gangs that the ones before it do.
type stimulus int

const (
	noStimulus stimulus = iota
	anyEvent
	roomFreed
	nodesChanged
)

func stimulusOf(change topology.Change) stimulus {
	if change == topology.Reshaped {
		return nodesChanged
	}
	return roomFreed
}
