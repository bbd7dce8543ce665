package queue

import (
	"cmp"
	"slices"
	"time"
)

// Runtime is what is known of how long a gang's pods will run.
type Runtime struct {
	// Ends is unset for a server.
	Ends bool
	// Declared is the run time that its owner gave, if any. Binding is set if the
	// owner agreed to its being evicted after that, where nothing else would end it.
	Declared time.Duration
	Binding  bool
	// Deadline is when its owner will end it, whenever it starts, if that is so.
	Deadline time.Time
	// Likeness is equal for gangs whose run times say something of each other's.
	Likeness string
}

// source is where a run time comes from.
type source uint8

const (
	unknown source = iota
	estimated
	declared
)

// runtimeOf returns how long pods of a gang are expected to run if they start now.
func (q *Queue) runtimeOf(g *gang) (time.Duration, source) {
	r := g.Runtime
	if end := r.declaredEnd(q.now); end.After(q.now) {
		return end.Sub(q.now), declared
	}
	if longest := g.precedents.longest; r.Ends && longest > 0 {
		return longest, estimated
	}
	return 0, unknown
}

func (r Runtime) declaredEnd(start time.Time) time.Time {
	if r.Declared == 0 {
		return r.Deadline
	}
	return sooner(r.Deadline, start.Add(r.Declared))
}

// leastGuess is how much longer work is guessed to run when it has only just started.
const leastGuess = time.Minute

// expectedEnd returns when a gang's pods are expected to have left, or the zero time for a server.
func (q *Queue) expectedEnd(g *gang) (end time.Time, known bool) {
	if end := g.Runtime.declaredEnd(g.lastStart); end.After(q.now) {
		return end, true
	}
	if !g.Runtime.Ends {
		return time.Time{}, false
	}
	if end := g.lastStart.Add(g.precedents.longest); end.After(q.now) {
		return end, true
	}
	// Work that has run long tends to run as long again.
	return q.now.Add(max(q.now.Sub(g.lastStart), leastGuess)), false
}

// The queue remembers the last runsKept run times of each of kindsKept kinds of gang.
const runsKept, kindsKept = 8, 8192

// precedents are the run times of like gangs.
type precedents struct {
	runs    []run
	longest time.Duration
}

// run is the longest time that a pod of one gang took.
type run struct {
	gang int
	took time.Duration
}

// precedentsOf returns the ones that all gangs of a likeness share. A gang with no likeness shares with none.
func (q *Queue) precedentsOf(likeness string) *precedents {
	found, _ := q.history.Get(likeness)
	p, known := found.(*precedents)
	if !known {
		if p = new(precedents); likeness != "" {
			q.history.Add(likeness, p)
		}
	}
	return p
}

// add takes only pods that have finished. One that failed says little of how long its work takes.
func (p *precedents) add(r run) {
	if i := slices.IndexFunc(p.runs, func(other run) bool { return other.gang == r.gang }); i >= 0 {
		p.runs[i].took = max(p.runs[i].took, r.took)
	} else {
		p.runs = append(p.runs[max(len(p.runs)-runsKept+1, 0):], r)
	}
	p.longest = slices.MaxFunc(p.runs, func(a, b run) int { return cmp.Compare(a.took, b.took) }).took
}
