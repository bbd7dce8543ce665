package queue

import (
	"math"

	"coppice.dev/coppice/internal/scheduler/placement"
	"coppice.dev/coppice/pkg/podgang"
)

// Offer returns what a gang in line is planned with, for trying out changes to it.
// Occupancy is all that it could have if nothing outranked it.
func (q *Queue) Offer(key podgang.Key) (_ Query, _ placement.Occupancy, inLine bool) {
	g := q.gangs[key]
	if g == nil || !g.inLine() {
		return Query{}, placement.Occupancy{}, false
	}
	mighty := &gang{Gang: Gang{Key: key, Base: g.Base, Priority: math.MaxInt32, Preempts: true}}
	occupancy, _ := q.candidates(mighty)
	return Query{Key: key, Reserved: q.keptFrom(offer{gang: g, backfill: true})}, occupancy, true
}
